"""Choosing suggestions by consensus (minimum Bayes risk).

The likeliest single reply is often one agent's odd wording. Better is the reply that overlaps most with all
that the agent might say; and each further pick covers what the earlier ones miss, so the picks differ.
"""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from shared.bundle import Array
from shared.chat import words
from workers.vocabulary import ngrams, term_hash

_LONGEST_NGRAM = 4
_SAME_THING = 0.6
"""An overlap above which one reply only rewords another."""


class Phrases:
    """The hashed word n-grams of every template, as rows of one flat array."""

    def __init__(self, hashes: Array, starts: Array) -> None:
        self.hashes, self.starts = hashes, starts
        self._rows = np.split(hashes, starts[1:-1])
        self._sizes = np.diff(starts).astype(np.float32)

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        rows = [
            sorted({term_hash(gram) for n in range(1, _LONGEST_NGRAM + 1) for gram in ngrams(said, n)})
            for said in map(words, texts)
        ]
        hashes = np.array([value for row in rows for value in row], dtype=np.uint32)
        return cls(hashes, np.cumsum([0, *map(len, rows)]))

    def overlaps(self, chosen: Array) -> Array:
        """For each two of the chosen templates, the n-grams that they share, as a share of the longer's."""
        sizes = self._sizes[chosen]
        hashes = np.concatenate([self._rows[row] for row in chosen.tolist()], dtype=np.int64)
        entries = np.sort(hashes << 16 | np.repeat(np.arange(len(chosen)), sizes.astype(np.intp)))
        hashes, owners = entries >> 16, entries & 0xFFFF
        repeats = hashes[1:] == hashes[:-1]
        # Only an n-gram that several templates have needs a column, and those are few.
        opens = np.append(repeats, False) & ~np.append(False, repeats)
        shared = opens | np.append(False, repeats)
        has = np.zeros((len(chosen), opens.sum()), dtype=np.float32)
        has[owners[shared], opens.cumsum()[shared] - 1] = 1
        overlaps: Array = has @ has.T / np.maximum.outer(sizes, sizes)
        np.fill_diagonal(overlaps, 1)
        return overlaps


def choose(overlaps: Array, chances: Array, appeal: Array) -> Iterator[int]:
    """Greedily, the candidate that adds most to the expected best overlap with the agent's reply.

    `chances` are the candidates' of being that reply, and `appeal` discounts each one's gain; 0 rules it out.
    """
    covered, available = np.zeros_like(chances), appeal > 0
    while available.any():
        gains = np.maximum(overlaps - covered, 0) @ chances * appeal
        best = int(np.where(available, gains, -1).argmax())
        yield best
        covered = np.maximum(covered, overlaps[best])
        available &= overlaps[best] < _SAME_THING
