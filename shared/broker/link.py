"""One connection's life: deliveries in, results out, and each ack only after its result is confirmed."""

import select
import socket
import time
from collections import deque
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

import amqp
import kombu

from shared.broker import topology
from shared.broker.connection import drain, open_channel
from shared.broker.envelope import Delivery, Outgoing
from shared.jobs import Stage
from shared.logs import log

Result = tuple[Delivery, Outgoing]

_PREFETCH = 128
"""For each queue: a batch at work and a batch ready."""
_RETRY_SECONDS = 0.5


class Link:
    """Used by one thread only. Delivery tags belong to their link, and die with it."""

    def __init__(self, connection: kombu.Connection, stages: Collection[Stage]) -> None:
        self._connection = connection
        self._channel = open_channel(connection)
        self._arrived: list[Delivery] = []
        self._unconfirmed: dict[int, Result] = {}
        self._confirmed: list[Delivery] = []
        self._refused: deque[tuple[float, Result]] = deque()
        self._published = 0
        self.unsettled = 0
        """Deliveries that are not acked yet."""

        topology.declare(self._channel)
        self._channel.events["basic_ack"].add(partial(self._on_confirm, accepted=True))
        self._channel.events["basic_nack"].add(partial(self._on_confirm, accepted=False))
        self._channel.basic_qos(0, _PREFETCH, False)
        # Beneath kombu's Consumer, which would inflate a body whose header says that it is compressed.
        self._consumers = [
            self._channel.basic_consume(topology.queue_name(stage), callback=partial(self._on_delivery, stage))
            for stage in stages
        ]

    def exchange(self, results: Iterable[Result]) -> list[Delivery]:
        """Publish results, ack what is confirmed, and return what has arrived. Never waits."""
        for result in results:
            self._publish(result)
        while self._refused and self._refused[0][0] <= time.monotonic():
            self._retry(self._refused.popleft()[1])
        drain(self._connection)
        while self._confirmed:
            self._channel.basic_ack(self._confirmed.pop().tag)
            self.unsettled -= 1
        self._connection.heartbeat_check()
        arrived, self._arrived = self._arrived, []
        return arrived

    def wait(self, wakeup: socket.socket) -> None:
        """Until the broker sends something, `wakeup` is readable, or it is time to look again."""
        select.select([self._connection.connection.sock, wakeup], [], [], _RETRY_SECONDS)

    def stop_consuming(self) -> None:
        while self._consumers:
            self._channel.basic_cancel(self._consumers.pop(), nowait=True)

    def _publish(self, result: Result) -> None:
        # py-amqp reads the socket while it publishes, so the record must be there before a confirm can be.
        self._published += 1
        self._unconfirmed[self._published] = result
        self._channel.basic_publish(result[1].message, routing_key=result[1].queue)

    def _retry(self, result: Result) -> None:
        delivery, outgoing = result
        if outgoing.is_reply:  # One client's full queue must not stall the others.
            log.warning("reply_refused")
            outgoing = replace(outgoing, queue=topology.REPLIES.name)
        # Else the next stage is full, and holding the request back passes the pressure on to publishers.
        self._publish((delivery, outgoing))

    def _on_delivery(self, stage: Stage, message: amqp.Message) -> None:
        self._arrived.append(Delivery.of(stage, message))
        self.unsettled += 1

    def _on_confirm(self, number: int, multiple: bool, accepted: bool) -> None:
        for covered in [n for n in self._unconfirmed if n <= number] if multiple else [number]:
            if result := self._unconfirmed.pop(covered, None):
                if accepted:
                    self._confirmed.append(result[0])
                else:
                    self._refused.append((time.monotonic() + _RETRY_SECONDS, result))
