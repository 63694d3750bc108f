"""Finding a library's best replies for a context without scoring them all (an inverted file)."""

import numpy as np

from shared.bundle import Array
from workers.arrays import top

SCANNED = 6_000
"""Replies that a search scores. A library of this size is one cluster, and its search is exact."""

_CLUSTER_SIZE = 250


def cluster(vectors: Array) -> Array:
    """A cluster's number for each reply, by k-means."""
    if len(vectors) <= 2 * SCANNED:
        return np.zeros(len(vectors), dtype=np.int32)
    from sklearn.cluster import MiniBatchKMeans

    means = MiniBatchKMeans(len(vectors) // _CLUSTER_SIZE, init="random", n_init=1, batch_size=4096, random_state=0)
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[:100_000]]
    means.fit(sample.astype(np.float32))
    parts = np.array_split(vectors, len(vectors) // 20_000 + 1)
    return np.concatenate([means.predict(part.astype(np.float32)) for part in parts]).astype(np.int32)


class Index:
    def __init__(self, vectors: Array, prior: Array, clusters: Array) -> None:
        """A reply's score is its vector's product with a context's, plus its prior. `clusters` is sorted."""
        self._vectors, self._prior = vectors, prior
        self._starts = np.flatnonzero(np.diff(clusters, prepend=-2, append=-2))
        self._sizes = np.diff(self._starts)
        if len(vectors) > 2 * SCANNED:
            # By Jensen's inequality, these give a lower bound of the log of each cluster's share of the chances.
            weights = np.split(np.exp(prior), self._starts[1:-1])
            members = np.split(vectors, self._starts[1:-1])
            self._centroids = np.array([w @ rows / w.sum() for w, rows in zip(weights, members, strict=True)])
            self._masses = np.log([w.sum() for w in weights], dtype=np.float32)

    def search(self, contexts: Array, count: int) -> list[tuple[Array, Array]]:
        """For each context: the rows of its best replies in order, and their scores."""
        if len(self._vectors) > 2 * SCANNED:
            return [self._probe(context, count) for context in contexts]
        found = [(top(scores, count), scores) for scores in contexts @ self._vectors.T + self._prior]
        return [(rows, scores[rows]) for rows, scores in found]

    def _probe(self, context: Array, count: int) -> tuple[Array, Array]:
        order = np.argsort(-(self._centroids @ context + self._masses))
        chosen = order[: 1 + np.searchsorted(self._sizes[order].cumsum(), SCANNED)].tolist()
        parts = [slice(self._starts[number], self._starts[number + 1]) for number in chosen]
        rows = np.concatenate([np.arange(part.start, part.stop) for part in parts])
        scores = np.concatenate([self._vectors[part] @ context for part in parts]) + self._prior[rows]
        best = top(scores, count)
        return rows[best], scores[best]
