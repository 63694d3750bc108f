"""What a turn could do, given its belief, and the figures by which the actor and the critic judge that."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from shared.bundle import Array
from shared.shopping import CATEGORY, KEYWORD, TURNS, Dialog
from workers.arrays import softmax
from workers.recommender.candidates import Candidates
from workers.recommender.drafts import MOST_DRAFTS, Draft, draft
from workers.recommender.glossary import Glossary

SUMMARY = 13
TRAITS = 7
LIST_AT = 0.45
"""The entropy rule lists once the list holds this much of the belief."""

_UNLIKE = np.log(2e-4)
"""A list stops short of items that fit the clues this much worse than its first."""


@dataclass(frozen=True)
class Outlook:
    best: Array
    """The places of the items to list."""
    drafts: Sequence[Draft]
    summary: Array
    """First, the chance that the list has the item."""
    traits: Array
    """A row for each draft, padded. First, its gain."""

    @classmethod
    def of(cls, candidates: Candidates, log_priors: Array, dialog: Dialog, top_k: int, glossary: Glossary) -> Self:
        summary, traits = np.zeros(SUMMARY, np.float32), np.zeros((MOST_DRAFTS, TRAITS), np.float32)
        if not len(log_priors):
            return cls(candidates.places, (), summary, traits)
        scores = log_priors + candidates.log_likelihoods
        belief, order = softmax(scores + candidates.stands_for), np.argsort(-scores)
        ranked, turns_left = (belief * np.exp(-candidates.stands_for))[order], TURNS - 1 - dialog.turn
        drafts = draft(candidates, belief, dialog.clues, glossary) if turns_left else []
        for row, found in zip(traits, drafts, strict=False):
            row[:] = _traits(found, order, ranked, top_k)
        summary[:] = (
            ranked[:top_k].sum(),
            ranked[: 2 * top_k].sum(),
            ranked[: 5 * top_k].sum(),
            ranked[0],
            (np.log(top_k) + belief[order] @ np.log(ranked + 1e-30)) / 3,
            ranked.sum(),
            turns_left / TURNS,
            turns_left == 1,
            np.log(top_k / 10),
            len(dialog.rejected) / top_k / 3,
            sum(clue.unsure for clue in dialog.clues) / 2,
            *traits[:, :2].max(axis=0),
        )
        best = order[:top_k]
        best = best[candidates.log_likelihoods[best] >= candidates.log_likelihoods[best[0]] + _UNLIKE]
        return cls(candidates.places[best], drafts, summary, traits)


def _traits(found: Draft, order: Array, ranked: Array, top_k: int) -> tuple[float, ...]:
    cells = found.cells[order].astype(np.uint8)
    by_cell = np.argsort(cells, kind="stable")
    ranks = np.arange(len(cells)) - cells[by_cell].searchsorted(np.arange(cells.max() + 1))[cells[by_cell]]
    return (
        found.gain / 3,
        ranked[by_cell[ranks < top_k]].sum(),  # The chance that a list after its answer has the item.
        ranked[by_cell[ranks < 3 * top_k]].sum(),
        ranked[cells == 0].sum(),
        found.asked.facet == KEYWORD,
        found.asked.facet == CATEGORY,
        len(found.asked.labels) / 5,
    )
