"""The default classifier: logistic regression on a chat's words and on its messages' vectors."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from shared.bundle import Array, Bundle, unpack
from shared.chat import Anonymized, Message, Role, words
from shared.replies import Issue
from workers.arrays import softmax, unit
from workers.classifier import Verdict
from workers.encoder import Encoder
from workers.encoder.cache import TextCache
from workers.vocabulary import Vocabulary, ngrams

PART = "classifier"

_FIRST_MESSAGES, _LAST_MESSAGES = 16, 48
_VECTOR_WEIGHT = 0.5


class Config(Struct):
    types: list[str]
    subtypes: list[tuple[str, str | None]]
    """Each with its type. Empty if no chat had a subtype."""
    sharpness: float


def terms(text: str) -> set[str]:
    said = words(text)
    return {*said, *ngrams(said, 2)}


def readable(messages: Sequence[Message]) -> list[Message]:
    """Of a very long chat, its beginning and its end."""
    return [*messages[:_FIRST_MESSAGES], *messages[_FIRST_MESSAGES:][-_LAST_MESSAGES:]]


class Features:
    """A chat as sparse tf-idf and three dense vectors: the customer's opening, the mean of all, and what stands out."""

    def __init__(self, encoder: Encoder, vocabulary: Vocabulary, idf: Array, mean: Array) -> None:
        self._encoder, self._idf, self._mean = encoder, idf, mean
        self._terms: TextCache[tuple[Array, int]] = TextCache(
            lambda texts: ((vocabulary.ids(terms(text)), len(text.split())) for text in texts), 20_000
        )

    def of(self, conversations: Sequence[Sequence[Message]]) -> list[tuple[Array, Array, Array]]:
        """For each conversation: its terms' ids, their weights, and its dense features."""
        chats = [readable(messages) for messages in conversations]
        texts: list[Anonymized] = [message.text for messages in chats for message in messages]
        vectors, parsed = self._encoder.encode(texts) - self._mean, self._terms.get(texts)
        features, start = [], 0
        for messages in chats:
            end = start + len(messages)
            term_ids, lengths = zip(*parsed[start:end], strict=True)
            ids, counts = np.unique(np.concatenate(term_ids), return_counts=True)
            weights = unit((1 + np.log(counts, dtype=np.float32)) * self._idf[ids])
            said = vectors[start:end]
            pooled = unit(
                np.vstack([_pooling(messages, np.array(lengths)) @ said, said.max(axis=0) + said.min(axis=0)])
            )
            features.append((ids, weights, _VECTOR_WEIGHT * pooled.ravel()))
            start = end
        return features


class LinearClassifier:
    def __init__(self, bundle: Bundle, encoder: Encoder) -> None:
        self._config, arrays = unpack(bundle, PART, Config)
        self._features = Features(encoder, Vocabulary(arrays["terms"]), arrays["idf"], arrays["mean"])
        self._sparse, self._dense = np.split(arrays["weights"], [len(arrays["terms"])])
        self._bias = arrays["bias"]
        self._membership = membership(self._config.types, self._config.subtypes)

    def classify(self, conversations: Sequence[Sequence[Message]]) -> list[Verdict]:
        rows = self._features.of(conversations)
        width = len(self._dense)  # A model from 0.1.0 has no weights for the third vector.
        scores = np.array([weights @ self._sparse[ids] + dense[:width] @ self._dense for ids, weights, dense in rows])
        scores += self._bias
        chances = softmax(self._config.sharpness * type_scores(scores, self._membership))
        return [self._verdict(*row) for row in zip(chances, scores[:, chances.shape[1] :], strict=True)]

    def _verdict(self, chances: Array, subtype_scores: Array) -> Verdict:
        best, subtype = int(chances.argmax()), None
        if self._config.subtypes:
            _, subtype = self._config.subtypes[np.where(self._membership[:, best], subtype_scores, -np.inf).argmax()]
        issue = Issue(type=self._config.types[best], subtype=subtype, confidence=float(chances[best]))
        return Verdict(issue, chances.tolist())


def membership(types: Sequence[str], subtypes: Sequence[tuple[str, str | None]]) -> Array:
    """Whether each subtype (a row) belongs to each type."""
    return np.array([[owner == name for name in types] for owner, _ in subtypes], bool).reshape(-1, len(types))


def type_scores(scores: Array, members: Array) -> Array:
    """Average the evidence of the types' columns with that of the subtypes' columns, which follow them."""
    direct, of_subtypes = np.split(scores, [members.shape[1]], axis=1)
    return (direct + np.log(softmax(of_subtypes) @ members + 1e-12)) / 2 if len(members) else direct


def _pooling(messages: Sequence[Message], lengths: Array) -> Array:
    """Two rows of weights for the messages. A longer message counts for more, up to a point."""
    by_customer = np.array([message.role is Role.CUSTOMER for message in messages])
    opening = by_customer * np.minimum(lengths, 12) / (1 + by_customer.cumsum())
    return np.array([opening, np.minimum(lengths, 20)], dtype=np.float32)
