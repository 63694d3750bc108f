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
        """An unknown price is NaN. After changing either array, call `recount`."""
        self._tree, self.prices, self.available = tree, prices, available
        self.recount()

    def recount(self) -> None:
        priced = ~np.isnan(self.prices)
        known = self.prices[priced]
        self._edges = np.unique(np.quantile(known, np.linspace(0, 1, _BANDS + 1)[1:-1])) if len(known) else known
        bands = np.where(priced, self._edges.searchsorted(self.prices), _BANDS)
        # Counts of available leaves by band, running over the parents of leaves; the last band is of the unpriced.
        self._blocks = np.unique(self._tree.bounds[-(self._tree.branching ** (self._tree.depth - 1)) :, [0, -1]])
        block = np.repeat(np.arange(1, len(self._blocks)), np.diff(self._blocks))
        counts = np.bincount(block * (_BANDS + 1) + bands, self.available, len(self._blocks) * (_BANDS + 1))
        self._running = counts.reshape(-1, _BANDS + 1).cumsum(axis=0, dtype=np.float32)
        self._is_full = bool(self.available.all())

    def of_leaves(self, leaves: Array, budget: Range | None) -> Array:
        """Zero for what cannot be sold, and else how well the price fits."""
        if budget is None:
            available: Array = self.available[leaves]
            return available
        prices = self.prices[leaves]
        fit = np.where(np.isnan(prices), _UNPRICED, np.where(within(prices, budget), 1, _OVER_BUDGET))
        weighed: Array = fit * self.available[leaves]
        return weighed

    def of_nodes(self, bounds: Array, budget: Range | None) -> Array | float:
        """The same as a mean over each run between `bounds`, which are those of inner nodes."""
        if budget is None and self._is_full:
            return 1.0
        fit = np.ones(_BANDS + 1, dtype=np.float32)
        if budget:
            low, high = self._edges.searchsorted([budget.low, np.inf if budget.high is None else budget.high])
            fit[:low], fit[high + 1 :], fit[-1] = _OVER_BUDGET, _OVER_BUDGET, _UNPRICED
        means: Array = np.diff(self._running[self._blocks.searchsorted(bounds)], axis=-2) @ fit / np.diff(bounds)
        return means


def within(prices: Array, budget: Range) -> Array:
    return (prices >= budget.low) & (prices <= (np.inf if budget.high is None else budget.high))
