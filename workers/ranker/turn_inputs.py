"""What the turn model reads of a message, the same in training and in serving."""

import math
import re
from collections.abc import Sequence
from typing import Self

import numpy as np

from shared.bundle import Array
from shared.chat import Message, Role
from shared.placeholders import Kind
from workers.arrays import unit

WINDOW = 16
"""The latest messages, which the LSTM steps through. The issue type stands for all that came before."""

ECHO_WIDTH = 128
"""The part of a message's own vector by which a reply is compared with the messages before it."""

START, CUSTOMER, AGENT = range(3)
"""Speakers. Every window opens with a START step, so that an empty conversation has a state too."""

_HABITS = [
    re.compile(habit) for habit in (r"^[A-Z]", r"^[^A-Z]*$", r"\.$", r"!$", r"\?$", "!", ",", r"\bi\b", "'", "’", "  ")
]
_SIGNS = [kind.placeholder for kind in (Kind.NAME, Kind.AGENT_NAME, Kind.AMOUNT, Kind.LINK)]
STYLE_WIDTH = 1 + len(_HABITS) + len(_SIGNS)


class Inputs:
    """A text as its whitened vector, and the habits of typing that an uncased encoder does not see."""

    def __init__(self, mean: Array, whitening: Array) -> None:
        self.mean, self.whitening = mean, whitening

    @classmethod
    def fit(cls, vectors: Array) -> Self:
        """Damp the largest principal components, which would drown the detail, then turn back to the old axes.

        There each component is spread over all the axes, so dropout never removes one whole.
        """
        mean = vectors.mean(axis=0, dtype=np.float32)
        centered = vectors - mean
        variances, axes = np.linalg.eigh(centered.T @ centered / len(vectors))
        return cls(mean, axes / np.sqrt(variances + variances.mean() + 1e-9) @ axes.T)

    def whitened(self, vectors: Array) -> Array:
        turned: Array = (vectors - self.mean) @ self.whitening
        return turned

    def of(self, texts: Sequence[str], vectors: Array) -> Array:
        meaning = unit(self.whitened(vectors)) * (math.sqrt(len(self.mean)) / 2)
        return np.hstack([meaning, styles(texts)])


def speakers(window: Sequence[Message]) -> list[int]:
    return [START, *(CUSTOMER if message.role is Role.CUSTOMER else AGENT for message in window)]


def styles(texts: Sequence[str]) -> Array:
    return 2 * np.array([_style(text) for text in texts], dtype=np.float32).reshape(-1, STYLE_WIDTH)


def _style(text: str) -> list[float]:
    habits = (habit.search(text) is not None for habit in _HABITS)
    return [math.log1p(len(text.split())) / 2, *habits, *(sign in text for sign in _SIGNS)]
