"""Choosing suggestions by consensus (minimum Bayes risk).

The likeliest single reply is often one agent's odd wording. Better is the reply that overlaps most with all
that the agent might say; and each further pick covers what the earlier ones miss, so the picks differ.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from shared.bundle import Array
from shared.chat import words
from workers.vocabulary import ngrams, term_hash

_LONGEST_NGRAM = 4
_SAME_WORDS = 0.6
"""An overlap above which one reply only rewords another."""


def phrases_of(text: str) -> Array:
    """Its hashed word n-grams."""
    said = words(text)
    hashes = {term_hash(gram) for n in range(1, _LONGEST_NGRAM + 1) for gram in ngrams(said, n)}
    return np.array(sorted(hashes), dtype=np.uint32)


def worth(phrases: Sequence[Array]) -> Array:
    """Of foreseeing each reply. One of under four words, and so of under ten n-grams, saves little typing."""
    return np.array([1 if len(row) >= 10 else 0.25 for row in phrases], dtype=np.float32)


def overlaps(phrases: Sequence[Array]) -> Array:
    """For each two replies, the n-grams that they share, as a share of the longer's."""
    sizes = np.array([len(row) for row in phrases])
    entries = np.sort(np.concatenate(phrases, dtype=np.int64) << 16 | np.repeat(np.arange(len(phrases)), sizes))
    hashes, owners = entries >> 16, entries & 0xFFFF
    repeats = hashes[1:] == hashes[:-1]
    # Only an n-gram that several replies have needs a column, and those are few.
    opens = np.append(repeats, False) & ~np.append(False, repeats)
    shared = opens | np.append(False, repeats)
    has = np.zeros((len(phrases), opens.sum()), dtype=np.float32)
    has[owners[shared], opens.cumsum()[shared] - 1] = 1
    found: Array = has @ has.T / np.maximum.outer(sizes, sizes).astype(np.float32)
    np.fill_diagonal(found, 1)
    return found


def choose(overlaps: Array, alike: Array, chances: Array, appeal: Array) -> Iterator[int]:
    """Greedily, the candidate that adds most to the expected best overlap with the agent's reply.

    `overlaps` has a row for each candidate, and a column for each reply that has a chance, the candidates first.
    Of two that are `alike`, only one is chosen. `appeal` discounts each one's gain; 0 rules it out.
    """
    covered, available = np.zeros_like(chances), appeal > 0
    while available.any():
        gains = np.maximum(overlaps - covered, 0) @ chances * appeal
        best = int(np.where(available, gains, -1).argmax())
        yield best
        covered = np.maximum(covered, overlaps[best])
        available &= (overlaps[best, : len(available)] < _SAME_WORDS) & ~alike[best]
