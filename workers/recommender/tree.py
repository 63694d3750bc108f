"""The balanced clustering tree of section 3.3.1, and descents through the policies at its nodes."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shared.bundle import Array

NEVER = -1e9
"""The logit of a slot that holds no leaf. It is finite, so that it has a gradient of zero and not NaN."""
_GOLDEN = (5**0.5 - 1) / 2


class Tree:
    """A shape alone. Leaves are numbered from left to right, so every node is a run of them.

    Inner nodes are numbered as in a heap: the children of `node` are `node * branching + 1` and on.
    """

    def __init__(self, size: int, depth: int) -> None:
        """Too few leaves for `depth` make a shallower tree."""
        while depth > 1 and _branching(size, depth) ** (depth - 1) >= size:
            depth -= 1
        self.size, self.depth, self.branching = size, depth, _branching(size, depth)
        self._widths = self.branching ** np.arange(depth)
        self._firsts = np.cumsum(self._widths) - self._widths
        slots = np.arange(self.branching + 1)
        *upper, last = (np.arange(width)[:, None] for width in self._widths)
        bounds = [(nodes * self.branching + slots) * size // (len(nodes) * self.branching) for nodes in upper]
        bounds.append(np.minimum(last * size // len(last) + slots, (last + 1) * size // len(last)))
        self.bounds: Array = np.concatenate(bounds).astype(np.int32)
        """For each inner node, the first leaf of each child, and the end of the last."""

    def paths(self, leaves: Array) -> tuple[Array, Array]:
        """For each leaf and level, the node on the way there and the choice that it makes."""
        ranks = ((leaves[..., None].astype(np.int64) + 1) * self._widths - 1) // self.size
        nodes = self._firsts + ranks
        last = leaves - self.bounds[nodes[..., -1], 0]
        return nodes, np.concatenate([ranks[..., 1:] % self.branching, last[..., None]], axis=-1)

    def totals(self, values: Array) -> Array:
        """For each inner node and child, the sum of its leaves' values."""
        running = np.cumsum(values, axis=0, dtype=np.float64)
        return np.diff(np.concatenate([np.zeros_like(running[:1]), running])[self.bounds], axis=1)

    def biases(self, weights: Array) -> Array:
        """Logits that give each leaf a probability in proportion to its weight."""
        totals = self.totals(weights)
        return np.log(totals, out=np.full_like(totals, NEVER), where=totals > 0).astype(np.float32)

    def cluster(self, vectors: Array) -> Array:
        """The row that belongs at each leaf: each node sorts its rows along their first principal component."""
        order = np.arange(self.size)
        for start, end in self.bounds[: self._firsts[-1], [0, -1]].tolist():
            centred = vectors[order[start:end]]
            centred -= centred.mean(axis=0)
            component = np.linalg.eigh(centred.T @ centred)[1][:, -1]
            order[start:end] = order[start:end][np.argsort(centred @ component, kind="stable")]
        return order


def _branching(size: int, depth: int) -> int:
    """C = ⌈n^(1/d)⌉, without a rounding error."""
    return next(count for count in itertools.count(max(1, int(size ** (1 / depth)))) if count**depth >= size)


Guide = Callable[[Array, Array, bool], Array]
"""From nodes, their children's log-probabilities and whether those are leaves, to scores to prune by."""


class Beam(NamedTuple):
    leaves: Array
    """From left to right."""
    log_probabilities: Array
    scores: Array
    stands_for: Array
    """The logarithm of how many such leaves each stands for."""
    visited: int
    """Policies evaluated."""


class TreePolicy:
    """A linear policy at each inner node, over the output of a trunk that all share (Eq. 4 to 7)."""

    def __init__(self, tree: Tree, weights: Array, biases: Array) -> None:
        self.tree = tree
        self._weights = weights.reshape(len(biases), tree.branching, -1)
        self._biases = biases

    def sample(self, hidden: Array, rng: np.random.Generator) -> int:
        """One leaf, with the probability of Eq. 7, in O(d·C)."""
        node = parent = choice = 0
        for noise in rng.gumbel(size=(self.tree.depth, self.tree.branching)):
            noise += self._weights[node] @ hidden + self._biases[node]
            parent, choice = node, int(noise.argmax())
            node = node * self.tree.branching + 1 + choice
        return int(self.tree.bounds[parent, choice])

    def path_log_probabilities(self, hidden: Array, leaves: Array) -> Array:
        """For each leaf and level, that of the choice which leads to the leaf."""
        nodes, choices = self.tree.paths(leaves)
        return np.take_along_axis(self._log_softmax(nodes, hidden), choices[..., None], axis=-1)[..., 0]

    def beam(self, hidden: Array, children: int, guide: Guide | None = None, samples: bool = False) -> Beam:
        """The leaves under the best nodes, scoring about `children` on each level. A score of -inf bars a node.

        With `samples`, nodes are kept by priority sampling: every heavy one, and a few light ones that stand for the
        rest. The draws are a fixed function of the node, so the same state always gets the same beam.
        """
        tree, visited, width = self.tree, 0, -(-children // self.tree.branching)
        nodes, totals, stands_for = np.zeros(1, dtype=np.int64), np.zeros(1, np.float32), np.zeros(1, np.float32)
        for _ in range(tree.depth - 1):
            visited += len(nodes)
            totals = totals[:, None] + self._log_softmax(nodes, hidden)
            below = (nodes[:, None] * tree.branching + 1 + np.arange(tree.branching)).ravel()
            kept, stands_for = np.arange(len(below)), stands_for.repeat(tree.branching)
            if len(below) > width:
                scores = (guide(nodes, totals, False) if guide else totals).ravel() + stands_for
                priorities = scores - np.log(below * _GOLDEN % 1) if samples else scores
                order = np.argpartition(priorities, -width - 1)
                kept, threshold = np.sort(order[-width:]), priorities[order[-width - 1]]
                if samples and threshold > -np.inf:
                    stands_for = stands_for + np.maximum(threshold - scores, 0, dtype=np.float32)
            nodes, totals, stands_for = below[kept], totals.ravel()[kept], stands_for[kept]
        totals = totals[:, None] + self._log_softmax(nodes, hidden)
        scores, bounds = guide(nodes, totals, True) if guide else totals, tree.bounds[nodes]
        real = (bounds[:, :-1] < bounds[:, 1:]) & (scores > -np.inf)
        stands_for = stands_for.repeat(real.sum(axis=1))
        return Beam(bounds[:, :-1][real], totals[real], scores[real], stands_for, visited + len(nodes))

    def _log_softmax(self, nodes: Array, hidden: Array) -> Array:
        logits = self._weights[nodes] @ hidden + self._biases[nodes]
        logits -= logits.max(axis=-1, keepdims=True)
        normalized: Array = logits - np.log(np.exp(logits).sum(axis=-1, keepdims=True))
        return normalized
