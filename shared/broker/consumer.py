"""The batching consumer: one thread talks to RabbitMQ, another runs the stages.

A stage that blocked the connection's thread would miss heartbeats, and its work would be done again.
"""

import os
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from shared import metrics
from shared.broker.connection import BROKER_ERRORS, connect, disconnect
from shared.broker.envelope import Delivery, Outgoing
from shared.broker.link import Link, Result
from shared.errors import UnavailableError
from shared.jobs import BATCH_SIZE, Stage
from shared.logs import log

Handler = Callable[[Stage, Sequence[Delivery]], Sequence[Outgoing]]
"""One result for each delivery. If it raises `UnavailableError`, the batch is tried again."""

_RETRY_SECONDS = 1
_CHORE_SECONDS = 2
_STOP_SECONDS = 8


class BatchConsumer:
    def __init__(self, url: str, stages: Collection[Stage], handler: Handler, chore: Callable[[], None]) -> None:
        """`chore` runs every few seconds, between batches and on the handler's thread."""
        self._url, self._stages, self._handler, self._chore = url, stages, handler, chore
        self._link: Link | None = None
        self._waiting: list[Delivery] = []
        self._changed = threading.Condition()
        self._done: deque[tuple[Link, list[Result]]] = deque()
        self._wakeup, self._waker = socket.socketpair()
        self._wakeup.setblocking(False)
        self._stopping = threading.Event()
        self._io = threading.Thread(target=_vital, args=[self._talk], name="broker", daemon=True)
        self._work = threading.Thread(target=_vital, args=[self._serve], name="stages", daemon=True)

    def start(self) -> None:
        self._io.start()
        self._work.start()

    def request_stop(self) -> None:
        """Take no more deliveries, and finish those in hand."""
        self._stopping.set()
        self._waker.send(b".")

    def stop(self) -> None:
        """What is still unfinished after a few seconds goes back to its queue."""
        self.request_stop()
        deadline = time.monotonic() + _STOP_SECONDS
        self._io.join(_STOP_SECONDS)
        self._use(None)
        self._work.join(max(0, deadline - time.monotonic()))

    def _talk(self) -> None:
        while not self._stopping.is_set():
            connection = None
            try:
                connection = connect(self._url)
                self._converse(Link(connection, self._stages))
            except BROKER_ERRORS as error:
                metrics.RECONNECTS.inc()
                log.warning("broker_unavailable", error=type(error).__name__, cause=str(error))
            finally:
                self._use(None)
                if connection:
                    disconnect(connection)
            self._stopping.wait(_RETRY_SECONDS)

    def _converse(self, link: Link) -> None:
        self._use(link)
        log.info("consuming", roles=list(self._stages))
        while True:
            if stopping := self._stopping.is_set():
                link.stop_consuming()
            with suppress(BlockingIOError):
                self._wakeup.recv(4096)
            batches = [self._done.popleft() for _ in range(len(self._done))]
            if arrived := link.exchange(result for owner, batch in batches if owner is link for result in batch):
                with self._changed:
                    self._waiting += arrived
                    self._changed.notify()
            if stopping and not link.unsettled:
                return
            link.wait(self._wakeup)

    def _use(self, link: Link | None) -> None:
        """The broker delivers again whatever an earlier link left unacked."""
        with self._changed:
            self._link, self._waiting = link, []
            self._changed.notify()

    def _serve(self) -> None:
        next_chore = 0.0
        while self._link or not self._stopping.is_set():
            link, batch = self._take()
            try:
                if link and batch:
                    self._done.append((link, list(zip(batch, self._handler(batch[0].stage, batch), strict=True))))
                    self._waker.send(b".")
                    batch = []
                if time.monotonic() >= next_chore:
                    next_chore = time.monotonic() + _CHORE_SECONDS
                    self._chore()
            except UnavailableError as error:
                log.warning("database_unavailable", exc_info=error)
                with self._changed:
                    self._waiting[:0] = batch if link is self._link else []
                time.sleep(_RETRY_SECONDS)

    def _take(self) -> tuple[Link | None, list[Delivery]]:
        """What is ready for the stage that has waited longest. There is no wait for a batch to fill."""
        with self._changed:
            if not self._waiting:
                self._changed.wait(_CHORE_SECONDS)
            batch: list[Delivery] = []
            others: list[Delivery] = []
            for delivery in self._waiting:
                fits = len(batch) < BATCH_SIZE and delivery.stage is self._waiting[0].stage
                (batch if fits else others).append(delivery)
            self._waiting = others
            return self._link, batch


def _vital(work: Callable[[], None]) -> None:
    """A worker with a dead thread would look alive and do nothing, so end it and let it be restarted."""
    try:
        work()
    except BaseException as error:
        log.critical("thread_died", exc_info=error)
        os._exit(1)
