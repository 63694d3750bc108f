"""Training the multi-instance SVM, one class against the rest."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from shared.bundle import Array, pack
from shared.chat import Anonymized, Chat
from shared.progress import progress
from workers.classifier.calibration import fit_sharpness
from workers.classifier.mi_svm import PART, Config, bag_scores, instances, turn_words
from workers.encoder import Encoder
from workers.vocabulary import Vocabulary, inverse_frequency, recurring

_MAX_WORDS = 30_000
_MAX_ROUNDS = 50


def train(chats: Sequence[Chat], encoder: Encoder) -> dict[str, bytes]:
    """The paper does not name its word embeddings. These are the encoder's vectors of single words."""
    documents = [said for chat in chats for said in turn_words(chat.messages)]
    counts = recurring(documents, 2, _MAX_WORDS) or {"": 0}
    vectors = encoder.encode_corpus([Anonymized(word) for word in counts], "Embedding words").astype(np.float32)
    embeddings = (vectors - vectors.mean(axis=0)) * inverse_frequency(counts.values(), len(documents))[:, None]
    vocabulary = Vocabulary.of(counts)
    bags = [instances(chat.messages, vocabulary, embeddings) for chat in chats]
    types, labels = np.unique([str(chat.issue_type) for chat in chats], return_inverse=True)

    def among(rows: Array) -> list[Array]:
        return [bags[row] for row in np.flatnonzero(rows)]

    def fit(rows: Array) -> tuple[Array, Array]:
        svms = [
            fit_class(among(rows & (labels == label)), np.concatenate(among(rows & (labels != label))))
            for label in progress(range(len(types)), "Fitting SVMs", "types")
        ]
        return np.hstack([svm.coef_.T for svm in svms]), np.hstack([svm.intercept_ for svm in svms])

    sharpness = fit_sharpness(lambda out: bag_scores(among(out), *fit(~out)), labels, np.arange(len(chats)), 100)
    weights, bias = fit(np.ones(len(chats), dtype=bool))
    config = Config(types.tolist(), sharpness)
    return pack(PART, config, words=vocabulary.hashes, embeddings=embeddings, weights=weights, bias=bias)


def fit_class(positive_bags: Sequence[Array], negatives: Array) -> LinearSVC:
    """MI-SVM: start from each positive bag's centroid, then let its best instance (its witness) stand for it.

    Repeat until the witnesses are a set that was already tried, which also ends a cycle.
    """
    labels = np.repeat([1, 0], [len(positive_bags), len(negatives)])
    positives = [bag.mean(axis=0) for bag in positive_bags]
    tried = {(0,) * len(positives)} if all(len(bag) == 1 for bag in positive_bags) else set()
    for _ in range(_MAX_ROUNDS):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(dual=True, tol=0.01, random_state=0).fit(np.vstack([positives, negatives]), labels)
        witnesses = tuple(int((bag @ svm.coef_[0]).argmax()) for bag in positive_bags)
        if witnesses in tried:
            break
        tried.add(witnesses)
        positives = [bag[witness] for bag, witness in zip(positive_bags, witnesses, strict=True)]
    return svm
