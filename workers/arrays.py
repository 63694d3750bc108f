"""A few functions on arrays. SciPy has most, but a worker starts faster without SciPy."""

import numpy as np

from shared.bundle import Array


def softmax(scores: Array) -> Array:
    """Along the last axis."""
    powers = np.exp(scores.astype(np.float64) - scores.max(axis=-1, keepdims=True))
    shares: Array = powers / powers.sum(axis=-1, keepdims=True)
    return shares


def sigmoid(logits: Array) -> Array:
    """In double precision, so that near-certain candidates do not tie."""
    chances: Array = np.exp(-np.logaddexp(0, -logits.astype(np.float64)))
    return chances


def top(scores: Array, count: int) -> Array:
    """The places of the highest scores, best first."""
    best = np.argpartition(scores, -count)[-count:] if count < len(scores) else np.arange(len(scores))
    ordered: Array = best[np.argsort(-scores[best], kind="stable")]
    return ordered


def unit(vectors: Array) -> Array:
    """Along the last axis. A zero vector stays zero."""
    scaled: Array = vectors / (np.sqrt(np.square(vectors).sum(axis=-1, keepdims=True)) + 1e-9)
    return scaled
