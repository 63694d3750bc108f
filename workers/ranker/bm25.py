"""Okapi BM25. rank-bm25 owns the statistics; its scores are served as a sparse product, not by its scan."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from rank_bm25 import BM25Okapi
from scipy import sparse

from shared.bundle import Array
from shared.chat import Message, words
from workers.vocabulary import Vocabulary

_QUERY_WORDS = 60


def latest_words(messages: Sequence[Message]) -> list[str]:
    """A context for the word-level models: the end of the conversation so far."""
    return [word for message in messages[-_QUERY_WORDS:] for word in words(message.text)][-_QUERY_WORDS:]


class Bm25:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays
        self._vocabulary = Vocabulary(arrays["terms"])
        shape = len(self._vocabulary), int(arrays["size"].item())
        self._weights = sparse.csr_array((arrays["weights"], arrays["documents"], arrays["starts"]), shape)

    @classmethod
    def of(cls, documents: Sequence[Sequence[str]]) -> Self:
        okapi = BM25Okapi([document or [""] for document in documents])
        rows = {term: row for row, term in enumerate(okapi.idf)}
        entries = [(rows[term], n, count) for n, found in enumerate(okapi.doc_freqs) for term, count in found.items()]
        term, document, count = np.array(entries).T
        length = 1 - okapi.b + okapi.b * np.array(okapi.doc_len)[document] / okapi.avgdl
        weight = np.array(list(okapi.idf.values()))[term] * count * (okapi.k1 + 1) / (count + okapi.k1 * length)
        matrix = sparse.csr_array((weight.astype(np.float32), (term, document)), (len(rows), len(documents)))
        return cls(
            {
                "terms": Vocabulary.of(rows).hashes,
                "size": np.array([len(documents)]),
                "weights": matrix.data,
                "documents": matrix.indices,
                "starts": matrix.indptr,
            }
        )

    def scores(self, query: Sequence[str]) -> Array:
        """One for each document."""
        scores: Array = self._weights[self._vocabulary.ids(query)].sum(axis=0)
        return scores
