"""The encoder on a CPU: its int8 graph, through ONNX Runtime."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from shared.bundle import Array
from workers.encoder.onnx_runtime import Graph

_BATCH_TOKENS = 512


class CpuNetwork:
    def __init__(self, graph: bytes) -> None:
        self._graph = Graph(graph)

    def __call__(self, ids: Sequence[list[int]]) -> Array:
        return np.concatenate([self._graph(ids=batch, mask=np.ones_like(batch)) for batch in _equal_lengths(ids)])


def _equal_lengths(ids: Sequence[list[int]]) -> Iterator[Array]:
    """Batches with no padding: it would cost time, and make a text's vector depend on its neighbours."""
    for length, same in itertools.groupby(ids, key=len):
        rows, size = np.array(list(same), dtype=np.int64), max(1, _BATCH_TOKENS // length)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))
