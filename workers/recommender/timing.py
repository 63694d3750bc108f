"""What a turn spent in the actor's trees."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Descents:
    seconds: float = 0
    visited: int = 0
    """Nodes whose policy was evaluated."""

    @contextmanager
    def timed(self) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - began
