"""What a user's purchases say about the next one: items bought by the same people, and items described alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from shared.bundle import Array
from shared.shopping import HISTORY

_NEIGHBOURS = 100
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
class Taste:
    history: Array
    """Leaves of the trained tree, as are `related`. Both are sorted."""
    related: Array
    relatedness: Array
    profile: Array
    """A weight for each option."""

    def relatedness_of(self, leaves: Array) -> Array:
        return _look_up(self.related, self.relatedness, leaves)

    def has_bought(self, leaves: Array) -> Array:
        return _look_up(self.history, np.ones(len(self.history)), leaves) > 0


class Tastes:
    def __init__(self, neighbours: sparse.csr_array, options: sparse.csr_array) -> None:
        self.neighbours, self._options = neighbours, options
        counts = np.bincount(options.indices, minlength=options.shape[1])
        self._rarity = np.square(np.log((options.shape[0] + 1) / (counts + 1)), dtype=np.float32)
        self.lengths = self.lengths_of(options)

    def lengths_of(self, options: sparse.csr_array) -> Array:
        """Of items' idf-weighted vectors."""
        lengths: Array = np.sqrt(options @ self._rarity + 1)
        return lengths

    def of(self, history: Array) -> Taste:
        """`profile` is such that its product with an item, over the item's length, is a sum of cosines."""
        near, cosines, _ = rows_of(self.neighbours, history)
        related, places = np.unique(near, return_inverse=True)
        options, _, owners = rows_of(self._options, history)
        profile = np.zeros(len(self._rarity), dtype=np.float32)
        np.add.at(profile, options, self._rarity[options] / self.lengths[history][owners])
        return Taste(np.sort(history), related, np.bincount(places, cosines, len(related)), profile)


def rows_of(matrix: sparse.csr_array, rows: Array) -> tuple[Array, Array, Array]:
    """Their entries' columns, values, and places in `rows`. For a few rows it is quicker than SciPy's indexing."""
    starts = matrix.indptr[rows]
    lengths = matrix.indptr[rows + 1] - starts
    owners = np.repeat(np.arange(len(rows)), lengths)
    entries = np.arange(len(owners)) + (starts - np.cumsum(lengths) + lengths)[owners]
    return matrix.indices[entries], matrix.data[entries], owners


def _look_up(keys: Array, values: Array, wanted: Array) -> Array:
    if not len(keys):
        return np.zeros(len(wanted))
    places = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    found: Array = values[places] * (keys[places] == wanted)
    return found
