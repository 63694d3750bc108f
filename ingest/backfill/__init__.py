"""Chats from files. One process reads them and hands them out in chunks; the database says which are done."""

import time
from collections.abc import Iterable
from typing import Protocol

from ingest.backfill.chunks import Chunk, in_chunks
from ingest.records import RawChat
from shared.store.backfills import Backfills, Counts

_POLL_SECONDS = 0.05


class Crew(Protocol):
    """Whoever stores the chunks."""

    @property
    def capacity(self) -> int:
        """How many chunks may be unfinished at once."""

    def submit(self, chunk: Chunk) -> None: ...

    def watch(self, unfinished: Iterable[Chunk]) -> None:
        """Raise if storing has failed, and submit again what may have been lost."""


def run_backfill(chats: Iterable[RawChat], crew: Crew, backfills: Backfills) -> Counts:
    """Return once all is stored. Memory is bounded by the crew's capacity, whatever the size of the input."""
    total = Counts()
    unfinished: dict[int, Chunk] = {}

    def wait_until(at_most: int) -> None:
        while len(unfinished) > at_most:
            done = backfills.finished(backfill, unfinished)
            for first, counts in done.items():
                del unfinished[first]
                total.add(counts)
            crew.watch(unfinished.values())
            time.sleep(0 if done else _POLL_SECONDS)

    with backfills.running() as backfill:
        try:
            for chunk in in_chunks(backfill, chats):
                wait_until(crew.capacity - 1)
                unfinished[chunk.first] = chunk
                crew.submit(chunk)
        except Exception:
            wait_until(0)  # A file that breaks off loses nothing that was handed out before.
            raise
        wait_until(0)
    return total
