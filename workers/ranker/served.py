"""The library as it is served: the mined replies with the supervisors' decisions applied, ready to be searched."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from shared.bundle import Array
from shared.chat import Anonymized
from workers.ranker.consensus import phrases_of
from workers.ranker.curation import Curation
from workers.ranker.index import Index
from workers.ranker.library import Template

_COUNT_OF_AN_ADDED_REPLY = 3
"""Someone chose it, so it starts ahead of what an agent wrote once."""


class Shortlist(NamedTuple):
    """The likeliest replies to one context."""

    offered: list[Template]
    vectors: Array
    scores: Array
    phrases: list[Array]
    """These two go on past the offered replies, with any that the agent may say but that may not be suggested."""


class ServedLibrary:
    def __init__(
        self,
        mined: Sequence[Template],
        arrays: Mapping[str, Array],
        curation: Curation,
        embed: Callable[[Sequence[Anonymized]], Array],
    ) -> None:
        """`arrays` are the mined replies', in the order of their clusters. `embed` gives an added reply its vector."""
        served = curation.apply(mined)
        # Among a few approved replies the best would always look sure. Confidence needs all that agents say.
        self._unreviewed = ServedLibrary(mined, arrays, Curation(), embed) if curation.approved_only and mined else None
        self.templates = [template for _, template in served]
        places = np.array([place for place, _ in served if place is not None], dtype=np.int64)
        added = [template.text for template in self.templates[len(places) :]]
        phrases, starts = [phrases_of(text) for text in added], arrays["phrase_starts"]
        self._hashes = np.concatenate([arrays["phrases"], *phrases]) if added else arrays["phrases"]
        starts = np.append(starts, starts[-1] + np.cumsum([len(row) for row in phrases], dtype=np.int64))
        rows = np.append(places, len(mined) + np.arange(len(added)))
        self._extents = np.stack([starts[rows], starts[rows + 1]], axis=1)

        self._vectors = np.empty((len(served), arrays["replies"].shape[1]), dtype=np.float32)
        for part in np.array_split(np.arange(len(places)), 32):  # At once, it would take a second copy.
            self._vectors[part] = arrays["replies"][places[part]]
        if added:
            self._vectors[len(places) :] = embed(added)
        # The towers learn how much likelier a reply is in this context than anywhere, so its count is the prior.
        counts = [*(mined[place].count for place in places.tolist()), *[_COUNT_OF_AN_ADDED_REPLY] * len(added)]
        prior = np.log(np.array(counts, dtype=np.float32))
        clusters = arrays.get("clusters", np.zeros(len(mined), dtype=np.int32))[places]
        # Each added reply is a cluster of its own, so that none hides behind the mean of the others.
        self._index = Index(self._vectors, prior, np.append(clusters, len(mined) + np.arange(len(added))))

    def shortlists(self, contexts: Array, count: int) -> list[Shortlist]:
        own = [
            Shortlist([self.templates[row] for row in rows.tolist()], self._vectors[rows], scores, self._phrases(rows))
            for rows, scores in self._index.search(contexts, count)
        ]
        if not self._unreviewed:
            return own
        return [
            Shortlist(ours.offered, ours.vectors, np.append(ours.scores, rest.scores), ours.phrases + rest.phrases)
            for ours, rest in zip(own, self._unreviewed.shortlists(contexts, count), strict=True)
        ]

    def _phrases(self, rows: Array) -> list[Array]:
        return [self._hashes[start:stop] for start, stop in self._extents[rows].tolist()]
