"""Measures of a model's confidence, whatever the model."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

Table = dict[str, dict[str, float]]
"""Figures by method, then by measure."""

THRESHOLDS = tuple(step / 100 for step in range(100))
WORST_MISSES = 10

_BINS = 10
_Z = 1.96


@dataclass(frozen=True)
class Point:
    """How a model does at one threshold."""

    cases: int
    answered: int
    right: int

    @classmethod
    def of(cls, outcomes: Iterable[bool | None]) -> Self:
        """For each case, whether the answer was right, or None if there was none."""
        found = list(outcomes)
        return cls(len(found), len(found) - found.count(None), found.count(True))

    @property
    def coverage(self) -> float:
        return self.answered / self.cases

    @property
    def precision(self) -> float:
        """NaN if nothing was answered."""
        return self.right / self.answered if self.answered else math.nan

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval of the precision, which stays wide when a few answers are all right."""
        if not self.answered:
            return 0, 1
        middle, total = self.right + _Z**2 / 2, self.answered + _Z**2
        reach = _Z * math.sqrt(self.right * (1 - self.precision) + _Z**2 / 4)
        return max((middle - reach) / total, 0), min((middle + reach) / total, 1)


Curve = dict[float, Point]
"""For each of `THRESHOLDS`."""


def curve_of(cases: Sequence[Sequence[tuple[float, bool]]]) -> Curve:
    """A case lists its answers' confidences and outcomes; the first answer that reaches a threshold is given."""
    return {
        threshold: Point.of(
            next((right for confidence, right in answers if confidence >= threshold), None) for answers in cases
        )
        for threshold in THRESHOLDS
    }


def calibration_error(answers: Sequence[tuple[float, bool]]) -> float:
    """The gap between confidence and accuracy in each of ten equal bins, weighted by the answers in it."""
    confidences, rights = np.array(answers, dtype=float).T
    bins = np.minimum(confidences * _BINS, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, confidences - rights)).sum() / len(answers))
