"""Whether two replies say the same thing."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from shared.bundle import Array
from shared.chat import Anonymized
from workers.arrays import unit
from workers.encoder import Encoder
from workers.ranker.turn_inputs import Inputs

_SAME_MEANING = 0.4
"""The cosine, after whitening, from which a suggestion counts as saying what the agent said."""


class Meanings:
    def __init__(self, encoder: Encoder, inputs: Inputs) -> None:
        self._encoder, self._inputs = encoder, inputs

    @classmethod
    def of_corpus(cls, encoder: Encoder, texts: Sequence[Anonymized]) -> Self:
        """What all of a corpus's texts have in common then counts for nothing."""
        return cls(encoder, Inputs.fit(encoder.encode_corpus(texts, "Encoding replies")))

    def of(self, texts: Sequence[Anonymized]) -> Array:
        """Unit vectors."""
        return unit(self._inputs.whitened(self._encoder.encode(texts)))

    def same(self, first: Sequence[Anonymized], second: Sequence[Anonymized]) -> Array:
        """For each pair."""
        alike: Array = np.einsum("ij,ij->i", self.of(first), self.of(second)) >= _SAME_MEANING
        return alike
