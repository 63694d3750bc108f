"""Who stores a backfill's chunks: `backfill` workers if the broker has any, else this machine's cores."""

import time
from collections.abc import Iterable
from contextlib import ExitStack, closing

from ingest.backfill import run_backfill
from ingest.backfill.chunks import Chunk
from ingest.records import RawChat
from shared.progress import announce
from shared.store.backfills import Backfills, Counts
from workers.backfill.local import LocalCrew
from workers.installation import Installation

_PATIENCE_SECONDS = 30
"""After this, a chunk that was sent to the workers is stored here as well. Whichever copy comes first counts."""


def backfill(chats: Iterable[RawChat], installation: Installation) -> Counts:
    with ExitStack() as stack:
        crew: LocalCrew | _WorkersFirst = stack.enter_context(closing(local := LocalCrew(installation)))
        if installation.settings.broker_url:
            crew = stack.enter_context(closing(_WorkersFirst(installation, local)))
        return run_backfill(chats, crew, Backfills(installation.database))


class _WorkersFirst:
    def __init__(self, installation: Installation, local: LocalCrew) -> None:
        from workers.backfill.tasks import Dispatcher

        self._dispatcher, self._local = Dispatcher(installation), local
        self._sent_at: dict[int, float] = {}
        self._had_workers = True

    @property
    def capacity(self) -> int:
        return 4 * self._workers() or self._local.capacity

    def submit(self, chunk: Chunk) -> None:
        if self._workers() and self._dispatcher.send(chunk):
            self._sent_at[chunk.first] = time.monotonic()
        else:
            self._local.submit(chunk)

    def watch(self, unfinished: Iterable[Chunk]) -> None:
        sent = [chunk for chunk in unfinished if chunk.first in self._sent_at]
        self._sent_at = {chunk.first: self._sent_at[chunk.first] for chunk in sent}
        for chunk in sent:
            if not self._workers() or time.monotonic() - self._sent_at[chunk.first] > _PATIENCE_SECONDS:
                del self._sent_at[chunk.first]
                self._local.submit(chunk)
        self._local.watch(unfinished)

    def close(self) -> None:
        self._dispatcher.close()

    def _workers(self) -> int:
        if not (count := self._dispatcher.workers()) and self._had_workers:
            announce("No backfill worker can be reached, so this machine's cores stand in until one can")
        self._had_workers = bool(count)
        return count
