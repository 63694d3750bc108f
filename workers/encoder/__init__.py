"""Text into vectors, each text once: int8 through ONNX Runtime on a CPU, half precision through torch on CUDA."""

import ctypes.util
import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from tokenizers import Tokenizer

from shared.bundle import Array, Bundle
from shared.chat import Anonymized
from shared.placeholders import PLACEHOLDER
from shared.progress import progress
from workers.encoder.cache import TextCache
from workers.encoder.onnx_runtime import Graph

TOKENIZER = "encoder/tokenizer.json"
GRAPH = "encoder/int8.onnx"
CONFIG = "encoder/config.json"
WEIGHTS = "encoder/weights.safetensors"

MAX_TOKENS = 128
_CACHED_TEXTS = 50_000
_CPU_BATCH_TOKENS = 512
_PROGRESS_STEP = 2048

Network = Callable[[Sequence[list[int]]], Array]
"""From token ids, shortest text first, to unit vectors."""


class Encoder:
    def __init__(self, bundle: Bundle, network: Network | None = None) -> None:
        self._tokenizer = Tokenizer.from_buffer(bundle[TOKENIZER])
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._network = network or _best_network(bundle)
        self._cache = TextCache(self._compute, _CACHED_TEXTS)
        self.width = len(self._compute([Anonymized("warm up")])[0])

    def encode(self, texts: Sequence[Anonymized]) -> Array:
        """A row for each text, in half precision: that halves the cache, and what stages send each other."""
        return np.array(self._cache.get(texts), dtype=np.float16).reshape(len(texts), self.width)

    def encode_corpus(self, texts: Sequence[Anonymized], title: str) -> Array:
        """The same for many texts, with progress."""
        vectors = np.empty((len(texts), self.width), dtype=np.float16)
        for start in progress(range(0, len(texts), _PROGRESS_STEP), title, "batches"):
            vectors[start : start + _PROGRESS_STEP] = self.encode(texts[start : start + _PROGRESS_STEP])
        return vectors

    def remember(self, texts: Sequence[Anonymized], vectors: bytes) -> None:
        """Take vectors that another process made with the same encoder."""
        self._cache.put(texts, (row.copy() for row in np.frombuffer(vectors, np.float16).reshape(-1, self.width)))

    def _compute(self, texts: Sequence[Anonymized]) -> list[Array]:
        ids = [self._tokenizer.encode(_plain(text)).ids or [0] for text in texts]
        order = np.argsort([len(tokens) for tokens in ids])
        vectors = self._network([ids[place] for place in order])
        return [vectors[place].astype(np.float16) for place in np.argsort(order)]


def _plain(text: str) -> str:
    """Placeholders as the words that the encoder knows, and no more text than it will read."""
    return PLACEHOLDER.sub(lambda found: found[1].replace("_", " ").lower(), text[: MAX_TOKENS * 10])


def _best_network(bundle: Bundle) -> Network:
    # Importing torch takes seconds and hundreds of megabytes, so first look for the driver.
    if ctypes.util.find_library("cuda"):
        import torch

        if torch.cuda.is_available():
            from workers.encoder.module import TorchNetwork

            return TorchNetwork(bundle[CONFIG], bundle[WEIGHTS], torch.device("cuda"))
    graph = Graph(bundle[GRAPH])
    return lambda ids: np.concatenate([graph(ids=batch, mask=np.ones_like(batch)) for batch in _equal_lengths(ids)])


def _equal_lengths(ids: Sequence[list[int]]) -> Iterator[Array]:
    """Batches with no padding: it would cost time, and make a text's vector depend on its neighbours."""
    for length, same in itertools.groupby(ids, key=len):
        rows, size = np.array(list(same), dtype=np.int64), max(1, _CPU_BATCH_TOKENS // length)
        yield from (rows[start : start + size] for start in range(0, len(rows), size))
