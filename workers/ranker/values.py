"""What a draft's names and numbers say of it, whichever model has scored its words."""

from collections.abc import Sequence

import numpy as np

from shared.bundle import Array
from shared.chat import Values

_ODDS_OF_THE_CHATS_OWN = 10
"""A reply that was written for another chat seldom has this one's values."""
_MOST_FOR_ANOTHERS = 0.02


def weigh_values(chances: Array, values: Sequence[Values]) -> Array:
    """With no `values`, nothing is known of any draft."""
    whose = np.array(values or Values.UNKNOWN)
    raised = _ODDS_OF_THE_CHATS_OWN * chances / (1 + (_ODDS_OF_THE_CHATS_OWN - 1) * chances)
    kept = np.where(whose == Values.ANOTHERS, _MOST_FOR_ANOTHERS * chances, chances)
    return np.where(whose == Values.THIS_CHATS, raised, kept)
