"""What travels beside a message's body: where its reply goes, and when it set out."""

import time
from dataclasses import dataclass
from typing import Self

import amqp

from shared.broker import topology
from shared.broker.connection import persistent
from shared.jobs import Stage

PUBLISHED_MS = "timestamp_in_ms"
"""A publisher may set this header, and so does RabbitMQ's timestamp interceptor."""
_STARTED_MS = "cuecard_started_ms"


@dataclass(frozen=True)
class Outgoing:
    queue: str | bytes
    message: amqp.Message
    is_reply: bool


@dataclass(frozen=True)
class Delivery:
    stage: Stage
    body: bytes
    tag: int
    reply_to: str | bytes | None
    correlation_id: str | bytes | None
    published_at: float
    """To this queue. Where the publisher does not say, when the worker received it."""
    started_at: float
    """When the request was published to its first queue."""
    returns: int = 0
    """How often it has gone back to this queue unanswered."""

    @classmethod
    def of(cls, stage: Stage, message: amqp.Message) -> Self:
        properties, headers = message.properties, message.headers or {}
        published_at = _seconds(headers.get(PUBLISHED_MS), time.time())
        return cls(
            stage=stage,
            body=message.body or b"",
            tag=message.delivery_tag,
            reply_to=properties.get("reply_to"),
            correlation_id=properties.get("correlation_id"),
            published_at=published_at,
            started_at=_seconds(headers.get(_STARTED_MS), published_at),
            returns=returns if isinstance(returns := headers.get("x-delivery-count"), int) else 0,
        )

    def reply(self, body: bytes) -> Outgoing:
        message = persistent(body, content_type="application/json", correlation_id=self.correlation_id)
        return Outgoing(self.reply_to or topology.REPLIES.name, message, is_reply=True)

    def hand_over(self, stage: Stage, body: bytes) -> Outgoing:
        message = persistent(
            body,
            content_type="application/msgpack" if stage.takes_jobs else "application/json",
            correlation_id=self.correlation_id,
            reply_to=self.reply_to,
            application_headers={PUBLISHED_MS: now_ms(), _STARTED_MS: int(self.started_at * 1000)},
        )
        return Outgoing(topology.queue_name(stage), message, is_reply=False)


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def _seconds(milliseconds: object, latest: float) -> float:
    """Another machine's clock may run ahead, and a header may hold anything."""
    if isinstance(milliseconds, int | float) and milliseconds > 1e12:
        return min(milliseconds / 1000, latest)
    return latest
