"""The paper's classifier: a multi-instance SVM (Andrews et al., 2003). A chat is a bag, and a turn an instance."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from shared.bundle import Array, Bundle, unpack
from shared.chat import Message, merged, turns, words
from shared.replies import Issue
from workers.arrays import softmax, unit
from workers.classifier import Verdict
from workers.vocabulary import Vocabulary

PART = "mi_svm"


class Config(Struct):
    types: list[str]
    sharpness: float


def turn_words(messages: Sequence[Message]) -> list[list[str]]:
    return [words(merged(turn).text) for _, turn in turns(messages)]


def instances(messages: Sequence[Message], vocabulary: Vocabulary, embeddings: Array) -> Array:
    """A unit vector for each turn: the sum of its words' embeddings, which are already weighted by idf."""
    return unit(np.array([embeddings[vocabulary.ids(said)].sum(axis=0) for said in turn_words(messages)]))


def bag_scores(bags: Sequence[Array], weights: Array, bias: Array) -> Array:
    """A bag's margin for a class is that of its most positive instance."""
    return np.array([(bag @ weights + bias).max(axis=0) for bag in bags])


class MultiInstanceSvm:
    def __init__(self, bundle: Bundle) -> None:
        self._config, self._arrays = unpack(bundle, PART, Config)
        self._vocabulary = Vocabulary(self._arrays["words"])

    def classify(self, conversations: Sequence[Sequence[Message]]) -> list[Verdict]:
        bags = [instances(messages, self._vocabulary, self._arrays["embeddings"]) for messages in conversations]
        margins = bag_scores(bags, self._arrays["weights"], self._arrays["bias"])
        return [
            Verdict(Issue(type=self._config.types[row.argmax()], confidence=float(row.max())), row.tolist())
            for row in softmax(self._config.sharpness * margins)
        ]
