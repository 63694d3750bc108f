"""Terms as numbers. A vocabulary holds hashes, so a model's files spell none of a chat's words."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from shared.bundle import Array


def term_hash(term: str) -> int:
    return zlib.crc32(term.encode())


def ngrams(words: Sequence[str], length: int) -> list[str]:
    return [" ".join(words[start : start + length]) for start in range(len(words) - length + 1)]


def recurring(documents: Iterable[Iterable[str]], at_least: int, limit: int) -> dict[str, int]:
    """The commonest terms that occur in `at_least` documents, each with the number that it occurs in."""
    counts = Counter(term for document in documents for term in set(document))
    common = sorted((term for term, count in counts.items() if count >= at_least), key=lambda t: (-counts[t], t))
    return {term: counts[term] for term in common[:limit]}


def inverse_frequency(counts: Iterable[int], documents: int) -> Array:
    return np.array([1 + math.log((1 + documents) / (1 + count)) for count in counts], dtype=np.float32)


class Vocabulary:
    def __init__(self, hashes: Array) -> None:
        self.hashes = hashes
        self._ids = {value: place for place, value in enumerate(hashes.tolist())}

    @classmethod
    def of(cls, terms: Iterable[str]) -> Self:
        return cls(np.array([term_hash(term) for term in terms], dtype=np.uint32))

    def __len__(self) -> int:
        return len(self.hashes)

    def place(self, term: str) -> int:
        """-1 for an unknown term."""
        return self._ids.get(term_hash(term), -1)

    def ids(self, terms: Iterable[str]) -> Array:
        """Unknown terms are left out."""
        found = (self._ids.get(term_hash(term)) for term in terms)
        return np.array([place for place in found if place is not None], dtype=np.int32)
