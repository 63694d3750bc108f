"""What a user's purchases say about the next one: items bought by the same people, and items described alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy import sparse

from shared.bundle import Array
from shared.shopping import HISTORY
from workers.arrays import top

_NEIGHBOURS = 100
_SECOND_STEP = 64
_REMEMBERED = 256
_ROWS_AT_ONCE = 4096


def purchase_matrix(histories: Sequence[Sequence[int]], items: int) -> sparse.csr_array:
    """Users by items."""
    columns = np.array([item for history in histories for item in history[-HISTORY:]], dtype=np.int32)
    starts = np.cumsum([0, *(min(len(history), HISTORY) for history in histories)], dtype=np.int32)
    return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), (len(histories), items))


def neighbours_of(purchases: sparse.csr_array) -> sparse.csr_array:
    """For each item, the cosines of the items most bought with it. A user who buys much says less about each."""
    weighed = sparse.diags_array((purchases.sum(axis=1) + 1) ** -0.25) @ purchases
    by_item = sparse.csr_array((weighed @ sparse.diags_array((weighed.power(2).sum(axis=0) + 1) ** -0.5)).T)
    by_user, blocks = sparse.csr_array(by_item.T), []
    for start in range(0, by_item.shape[0], _ROWS_AT_ONCE):
        block = (by_item[start : start + _ROWS_AT_ONCE] @ by_user).tocoo()
        order = np.lexsort((-block.data, block.row))
        rows, columns, cosines = block.row[order], block.col[order], block.data[order]
        kept = (np.arange(len(rows)) - rows.searchsorted(rows) <= _NEIGHBOURS) & (columns != rows + start)
        blocks.append(sparse.csr_array((cosines[kept], (rows[kept], columns[kept])), block.shape, dtype=np.float32))
    return sparse.vstack(blocks, format="csr")


@dataclass(frozen=True)
class Scores:
    """For a few leaves of the trained tree, in their order. All others score zero."""

    leaves: Array
    values: Array

    @classmethod
    def summed(cls, leaves: Array, values: Array) -> Self:
        distinct, places = np.unique(leaves, return_inverse=True)
        return cls(distinct, np.bincount(places, values, len(distinct)))

    def of(self, leaves: Array) -> Array:
        if not len(self.leaves):
            return np.zeros(len(leaves))
        places = np.minimum(self.leaves.searchsorted(leaves), len(self.leaves) - 1)
        found: Array = self.values[places] * (self.leaves[places] == leaves)
        return found

    def best(self, count: int) -> Self:
        places = np.sort(top(self.values, count))
        return type(self)(self.leaves[places], self.values[places])


@dataclass(frozen=True)
class Taste:
    bought: Scores
    related: Scores
    """Bought with those."""
    remote: Scores
    """Bought with the most related."""
    profile: Array
    """A weight for each option. Its product with an item, over the item's length, is a sum of cosines."""


class Tastes:
    def __init__(self, neighbours: sparse.csr_array, options: sparse.csr_array) -> None:
        self._neighbours, self._options = neighbours, options
        counts = np.bincount(options.indices, minlength=options.shape[1])
        self._rarity = np.square(np.log((options.shape[0] + 1) / (counts + 1)), dtype=np.float32)
        self.lengths = self.lengths_of(options)
        self.of = lru_cache(_REMEMBERED)(self._of)

    def lengths_of(self, options: sparse.csr_array) -> Array:
        """Of items' idf-weighted vectors."""
        lengths: Array = np.sqrt(options @ self._rarity + 1)
        return lengths

    def _of(self, history: tuple[int, ...]) -> Taste:
        bought = Scores.summed(np.array(history, dtype=np.int32), np.ones(len(history)))
        related = self._spread(bought)
        options, _, owners = rows_of(self._options, bought.leaves)
        profile = np.zeros(len(self._rarity), dtype=np.float32)
        np.add.at(profile, options, self._rarity[options] / self.lengths[bought.leaves][owners])
        return Taste(bought, related, self._spread(related.best(_SECOND_STEP)), profile)

    def _spread(self, scores: Scores) -> Scores:
        near, cosines, owners = rows_of(self._neighbours, scores.leaves)
        return Scores.summed(near, cosines * scores.values[owners])


def rows_of(matrix: sparse.csr_array, rows: Array) -> tuple[Array, Array, Array]:
    """Their entries' columns, values, and places in `rows`. For a few rows it is quicker than SciPy's indexing."""
    starts = matrix.indptr[rows]
    lengths = matrix.indptr[rows + 1] - starts
    owners = np.repeat(np.arange(len(rows)), lengths)
    entries = np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]
    return matrix.indices[entries], matrix.data[entries], owners
