"""Fitting texts into a fixed set of shapes, since a CUDA graph runs only the shape that it was captured with.

Texts come as token ids, shortest text first.
"""

import itertools
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shared.bundle import Array
from workers.encoder import MAX_TOKENS

PADDING = -1

_ROWS = (1, 2, 4, 8, 16, 32, 64, 128, 256)
_LENGTHS = (16, 24, 32, 48, 64, 96, MAX_TOKENS)
_BATCH_TOKENS = 8192
_REPLAY_TOKENS = 3000
"""What one more batch costs, as the number of tokens that a small encoder reads in the same time."""


class Shape(NamedTuple):
    rows: int
    length: int

    @property
    def tokens(self) -> int:
        return self.rows * self.length


SHAPES = [shape for shape in map(Shape._make, itertools.product(_ROWS, _LENGTHS)) if shape.tokens <= _BATCH_TOKENS]
_MOST_ROWS = {length: max(shape.rows for shape in SHAPES if shape.length == length) for length in _LENGTHS}


def shape_of(batch: Sequence[list[int]]) -> Shape:
    """The smallest that holds one of `batches`, or any part of one."""
    return Shape(_round_up(len(batch), _ROWS), _round_up(len(batch[-1]), _LENGTHS))


def batches(ids: Sequence[list[int]]) -> list[Sequence[list[int]]]:
    """Consecutive runs of `ids`, each of which fits one of `SHAPES`."""
    found: list[Sequence[list[int]]] = []
    end = len(ids)
    while end:
        start = max(0, end - _MOST_ROWS[_round_up(len(ids[end - 1]), _LENGTHS)])
        found[:0] = _without_waste(ids[start:end])
        end = start
    return found


def padded(batch: Sequence[list[int]], shape: Shape) -> Array:
    """A spare row gets one token, so that its attention has something to attend to."""
    lengths = np.zeros(shape.rows, dtype=np.int64)
    lengths[: len(batch)] = [len(tokens) for tokens in batch]
    grid = np.full(shape, PADDING, dtype=np.int64)
    grid[:, 0] = 0
    grid[np.arange(shape.length) < lengths[:, None]] = np.fromiter(itertools.chain.from_iterable(batch), np.int64)
    return grid


def _without_waste(batch: Sequence[list[int]]) -> list[Sequence[list[int]]]:
    """Set the longest texts apart, if padding the others to their length would cost more than another batch."""
    if shape_of(batch).tokens <= _REPLAY_TOKENS:
        return [batch]
    cuts = {bisect_right(batch, length, key=len) for length in _LENGTHS} - {0, len(batch)}
    plans = [[batch], *([batch[:cut], batch[cut:]] for cut in cuts)]
    return min(plans, key=lambda plan: sum(shape_of(part).tokens + _REPLAY_TOKENS for part in plan))


def _round_up(size: int, steps: Sequence[int]) -> int:
    return steps[bisect_left(steps, size)]
