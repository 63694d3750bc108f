"""Training the default classifier."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from shared.bundle import Array, pack
from shared.chat import Chat, Message, spoken
from shared.progress import progress
from workers.classifier import opening
from workers.classifier.calibration import fit_sharpness
from workers.classifier.linear import PART, Config, Features, membership, readable, terms, type_scores
from workers.encoder import Encoder
from workers.vocabulary import Vocabulary, inverse_frequency, recurring

_MAX_TERMS = 100_000
_REGULARIZATION = 60
_FEW_ROWS = 6000
"""Up to here, least squares errs in other places than logistic regression does, and their sum beats both."""
_RIDGE, _RIDGE_WEIGHT = 0.3, 8
_UNSEEN = -30.0
"""The score of a class that no training row has."""


def train(chats: Sequence[Chat], encoder: Encoder) -> dict[str, bytes]:
    """Every chat has an issue type. It is learned whole and by its opening, as live traffic asks about both."""
    dialogs = [spoken(chat.messages) for chat in chats]
    views = [
        (n, messages[:end]) for n, messages in enumerate(dialogs) for end in {len(opening(messages)), len(messages)}
    ]
    owners = np.array([n for n, _ in views])
    types = sorted({str(chat.issue_type) for chat in chats})
    labelled = [(str(chat.issue_type), chat.sub_issue_type) for chat in chats]
    subtypes = sorted(set(labelled), key=str) if any(subtype for _, subtype in labelled) else []
    type_labels = np.array([types.index(name) for name, _ in labelled])[owners]
    heads = [(type_labels, len(types))]
    if subtypes:
        heads.append((np.array([subtypes.index(pair) for pair in labelled])[owners], len(subtypes)))

    counts = recurring((set().union(*(terms(m.text) for m in messages)) for messages in dialogs), 2, _MAX_TERMS)
    vocabulary, idf = Vocabulary.of(counts), inverse_frequency(counts.values(), len(chats))
    sample = [message.text for messages in dialogs[:1000] for message in readable(messages)]
    mean = encoder.encode_corpus(sample, "Encoding messages").mean(axis=0, dtype=np.float32)
    matrix = _matrix(Features(encoder, vocabulary, idf, mean), [view for _, view in views], len(vocabulary))

    def fit(rows: Array) -> tuple[Array, Array]:
        fitted = [_fit(matrix[rows], labels[rows], count) for labels, count in progress(heads, "Fitting", "heads")]
        weights, bias = np.hstack([weights for weights, _ in fitted]), np.hstack([bias for _, bias in fitted])
        if len(views) <= _FEW_ROWS:
            targets = np.hstack([np.eye(count, dtype=np.float32)[labels[rows]] for labels, count in heads])
            weights += _RIDGE_WEIGHT * _ridge(matrix[rows], targets, len(vocabulary))
        return weights, bias

    def scores_for(held_out: Array) -> Array:
        weights, bias = fit(~held_out)
        return type_scores(matrix[held_out] @ weights + bias, membership(types, subtypes))

    config = Config(types, subtypes, fit_sharpness(scores_for, type_labels, owners, enough=1000))
    weights, bias = fit(np.ones(len(views), dtype=bool))
    return pack(PART, config, terms=vocabulary.hashes, idf=idf, mean=mean, weights=weights, bias=bias)


def _matrix(features: Features, views: Sequence[Sequence[Message]], term_count: int) -> sparse.csr_array:
    steps = progress(range(0, len(views), 256), "Reading chats", "batches")
    ids, weights, dense = zip(*(row for at in steps for row in features.of(views[at : at + 256])), strict=True)
    starts = np.cumsum([0, *map(len, ids)])
    tf_idf = sparse.csr_array((np.concatenate(weights), np.concatenate(ids), starts), (len(views), term_count))
    return sparse.hstack([tf_idf, sparse.csr_array(np.array(dense))], format="csr", dtype=np.float32)


def _ridge(matrix: sparse.csr_array, targets: Array, term_count: int) -> Array:
    """Solved in the dual, as there are fewer rows than features."""
    tf_idf, dense = matrix[:, :term_count], matrix[:, term_count:].toarray()
    gram = (tf_idf @ tf_idf.T).toarray() + dense @ dense.T + _RIDGE * np.eye(len(dense), dtype=np.float32)
    weights: Array = matrix.T @ np.linalg.solve(gram, targets)
    return weights


def _fit(matrix: sparse.csr_array, labels: Array, count: int) -> tuple[Array, Array]:
    """Weights and biases with a column for each of `count` classes."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        warnings.filterwarnings("ignore", "The number of unique classes")
        model = LogisticRegression(C=_REGULARIZATION, max_iter=200).fit(matrix, labels)
    weights, bias = np.zeros((matrix.shape[1], count), np.float32), np.full(count, _UNSEEN, np.float32)
    bias[model.classes_] = 0
    fitted = model.classes_[-len(model.coef_) :]  # Of two classes, scikit-learn scores only the second.
    weights[:, fitted], bias[fitted] = model.coef_.T, model.intercept_
    return weights, bias
