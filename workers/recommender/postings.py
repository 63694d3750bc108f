"""Which leaves have each term, so that any node's share of a term is two binary searches."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from shared.bundle import Array


class Postings:
    def __init__(self, memberships: sparse.csr_array, weights: Array) -> None:
        """Both have a row for each leaf. A share is of the leaves' `weights`."""
        by_term = memberships.tocsc()
        self._starts, self._leaves = by_term.indptr, by_term.indices.astype(np.int32, copy=False)
        self._held = np.concatenate([[0], np.cumsum(by_term.data * weights[self._leaves], dtype=np.float64)])
        self._all = np.concatenate([[0], np.cumsum(weights, dtype=np.float64)])
        self.total = float(self._all[-1])

    def leaves(self, term: int) -> Array:
        """A term that is newer than these postings has none."""
        start, end = self._span(term)
        leaves: Array = self._leaves[start:end]
        return leaves

    def weight(self, term: int) -> float:
        start, end = self._span(term)
        return float(self._held[end] - self._held[start])

    def shares(self, terms: Sequence[int], bounds: Array) -> Array:
        """For each term, its share of each run of leaves between neighbouring `bounds`. Of one leaf, that is exact."""
        places = np.empty((len(terms), *bounds.shape), dtype=np.intp)
        for row, term in zip(places, terms, strict=True):
            start, end = self._span(term)
            np.add(self._leaves[start:end].searchsorted(bounds), start, out=row)
        held, whole = self._held[places], self._all[bounds]
        shares = (held[..., 1:] - held[..., :-1]) / np.maximum(whole[..., 1:] - whole[..., :-1], 1e-9)
        capped: Array = np.minimum(shares, 1, dtype=np.float32)
        return capped

    def dense(self, terms: Sequence[int]) -> Array:
        """The same for every single leaf: what a scan needs."""
        shares = np.zeros((len(terms), 1, len(self._all) - 1), dtype=np.float32)
        for row, term in zip(shares, terms, strict=True):
            start, end = self._span(term)
            leaves = self._leaves[start:end]
            row[0, leaves] = np.diff(self._held[start : end + 1]) / (self._all[leaves + 1] - self._all[leaves])
        return np.minimum(shares, 1, out=shares)

    def _span(self, term: int) -> list[int]:
        span: list[int] = self._starts[term : term + 2].tolist()
        return span if len(span) == 2 else [0, 0]


def single_leaves(leaves: Array) -> Array:
    """The bounds of runs of one leaf each."""
    return (leaves[:, None] + np.arange(2)).astype(np.int32)
