"""Storing chunks on this machine."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterable
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import cache

import msgspec

from ingest.backfill.chunks import Chunk, store_chunk
from shared.errors import UnavailableError
from shared.logs import configure_logging
from shared.settings import Settings
from workers.installation import Installation

_WITHOUT_HELP = 8
"""So many chunks take less time than starting other processes does."""
_MOST_PROCESSES = 8
_DIED = "a process of this backfill was killed; run it again to go on"


class LocalCrew:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._processes = min(cores, _MOST_PROCESSES)
        self.capacity = 4 * self._processes
        self._pool: ProcessPoolExecutor | None = None
        self._futures: list[Future[None]] = []
        self._submitted = 0

    def submit(self, chunk: Chunk) -> None:
        self._submitted += 1
        if self._submitted <= _WITHOUT_HELP or self._processes == 1:
            store(chunk, self._installation)
            return
        # Spawned, as a forked process would share this one's database connections.
        self._pool = self._pool or ProcessPoolExecutor(self._processes, multiprocessing.get_context("spawn"), _start)
        try:
            self._futures.append(self._pool.submit(_store, self._installation.settings, msgspec.msgpack.encode(chunk)))
        except BrokenProcessPool:
            raise UnavailableError(_DIED) from None

    def watch(self, unfinished: Iterable[Chunk]) -> None:
        for future in [future for future in self._futures if future.done()]:
            if error := future.exception():
                raise UnavailableError(_DIED) if isinstance(error, BrokenProcessPool) else error
            self._futures.remove(future)

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


def store(chunk: Chunk, installation: Installation) -> None:
    store_chunk(chunk, installation.current_anonymizer(), installation.database, installation.keys)


def _start() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which then ends this process.
    configure_logging(logging.WARNING)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A pool's processes would wait for ever for a parent that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


_installation = cache(Installation)


def _store(settings: Settings, chunk: bytes) -> None:
    store(msgspec.msgpack.decode(chunk, type=Chunk), _installation(settings))
