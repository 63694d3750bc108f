"""What can be sold now and at what price: exactly for a leaf, and by bands of price for an inner node."""

import numpy as np

from shared.bundle import Array
from shared.shopping.prices import Range
from workers.recommender.tree import Tree

_BANDS = 16
_OVER_BUDGET = 1e-4
_UNPRICED = 0.05


class Stock:
    def __init__(self, tree: Tree, prices: Array, available: Array) -> None:
        """An unknown price is NaN."""
        self.prices, self._available = prices, available
        self._blocks = np.unique(tree.bounds[-(tree.branching ** (tree.depth - 1)) :, [0, -1]])
        self._sort()
        self._count()

    def change(self, leaves: Array, prices: Array, available: Array) -> None:
        is_repriced = not np.array_equal(self.prices[leaves], prices, equal_nan=True)
        self.prices[leaves], self._available[leaves] = prices, available
        if is_repriced:
            self._sort()
        self._count()

    def priced(self, budget: Range) -> Array:
        """The leaves whose price is within it."""
        return self._by_price[slice(*self._ranks(budget))]

    def of_leaves(self, leaves: Array, budget: Range | None) -> Array:
        """Zero for what cannot be sold, and else how well the price fits."""
        if budget is None:
            available: Array = self._available[leaves]
            return available
        prices = self.prices[leaves]
        fit = np.where(np.isnan(prices), _UNPRICED, np.where(within(prices, budget), 1, _OVER_BUDGET))
        weighed: Array = fit * self._available[leaves]
        return weighed

    def of_nodes(self, bounds: Array, budget: Range | None) -> Array | float:
        """About the same, as a mean over each run between `bounds`, which are those of inner nodes."""
        if budget is None and self._is_full:
            return 1.0
        fit = np.ones(_BANDS + 1, dtype=np.float32)
        if budget:
            inside = np.diff(self._edges.clip(*self._ranks(budget))) / np.maximum(np.diff(self._edges), 1)
            fit[:-1], fit[-1] = np.maximum(inside, _OVER_BUDGET), _UNPRICED
        means: Array = np.diff(self._running[self._blocks.searchsorted(bounds)], axis=-2) @ fit / np.diff(bounds)
        return means

    def share_left(self, bounds: Array, rejected: Array) -> Array | float:
        """Of each of those runs' available leaves, the share that is not rejected."""
        if not len(rejected):
            return 1.0
        gone = np.diff(np.sort(rejected[self._available[rejected]]).searchsorted(bounds))
        available = np.rint(self.of_nodes(bounds, None) * np.diff(bounds))
        shares: Array = 1 - gone / np.maximum(available, 1)
        return shares

    def _ranks(self, budget: Range) -> tuple[int, int]:
        end = self._sorted.searchsorted(np.inf if budget.high is None else budget.high, side="right")
        return int(self._sorted.searchsorted(budget.low)), int(end)

    def _sort(self) -> None:
        self._by_price: Array = np.argsort(self.prices)[: np.count_nonzero(~np.isnan(self.prices))].astype(np.int32)
        self._sorted = self.prices[self._by_price]
        self._edges = np.arange(_BANDS + 1) * len(self._sorted) // _BANDS
        self._bands = np.full(len(self.prices), _BANDS, dtype=np.int8)
        self._bands[self._by_price] = np.arange(_BANDS).repeat(np.diff(self._edges))

    def _count(self) -> None:
        """The available leaves by band, running over the parents of leaves. The last band is of the unpriced."""
        block = np.repeat(np.arange(1, len(self._blocks)), np.diff(self._blocks))
        counts = np.bincount(block * (_BANDS + 1) + self._bands, self._available, len(self._blocks) * (_BANDS + 1))
        self._running = counts.reshape(-1, _BANDS + 1).cumsum(axis=0, dtype=np.float32)
        self._is_full = bool(self._available.all())


def within(prices: Array, budget: Range) -> Array:
    return (prices >= budget.low) & (prices <= (np.inf if budget.high is None else budget.high))
