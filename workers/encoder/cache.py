"""Work on a text, done once however many requests repeat the text."""

from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from typing import Generic, TypeVar

from shared.chat import Anonymized

V = TypeVar("V")

_LONGEST_KEY = 2000


class TextCache(Generic[V]):
    """A least-recently-used cache that computes all of a call's misses in one batch."""

    def __init__(self, compute: Callable[[Sequence[Anonymized]], Iterable[V]], size: int) -> None:
        self._compute = compute
        self._size = size
        self._values: OrderedDict[Anonymized, V] = OrderedDict()

    def get(self, texts: Sequence[Anonymized]) -> list[V]:
        found = {text: self._values[text] for text in texts if text in self._values}
        if missing := [text for text in dict.fromkeys(texts) if text not in found]:
            found.update(zip(missing, self._compute(missing), strict=True))
        self.put(found, found.values())
        return [found[text] for text in texts]

    def put(self, texts: Iterable[Anonymized], values: Iterable[V]) -> None:
        for text, value in zip(texts, values, strict=True):
            if len(text) <= _LONGEST_KEY:  # Else a few huge messages would decide the cache's memory.
                self._values[text] = value
                self._values.move_to_end(text)
        while len(self._values) > self._size:
            self._values.popitem(last=False)
