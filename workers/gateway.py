"""Asking cuecard from this process: through the broker if one is set, else by calling the stages."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import msgspec
from cachetools import TTLCache, cached

from shared.errors import UnavailableError
from shared.jobs import Stage
from shared.messages import parse_heading
from shared.replies import Failed
from workers.installation import Installation

Ask = Callable[[Sequence[bytes]], list[bytes]]
"""From requests to their replies, in order."""

_TIMEOUT_SECONDS = 30
_TIDY_SECONDS = 60


@contextmanager
def gateway(installation: Installation) -> Iterator[Ask]:
    if url := installation.settings.broker_url:
        from shared.broker.client import Client

        with closing(Client(url, _TIMEOUT_SECONDS)) as client:
            yield client.ask
        return

    pipeline = installation.pipeline()

    tidy = cached(TTLCache(1, _TIDY_SECONDS))(installation.tidy_conversations)  # With no worker, nobody else would.

    def ask(bodies: Sequence[bytes]) -> list[bytes]:
        try:
            tidy()
            return [outcome.encode() for outcome in pipeline.run(Stage.INGEST, bodies)]
        except UnavailableError as error:
            return [msgspec.json.encode(Failed.because(parse_heading(body).id, error)) for body in bodies]

    yield ask


def ask_one(ask: Ask, **request: Any) -> dict[str, Any]:
    return msgspec.json.decode(ask([msgspec.json.encode(request)])[0], type=dict[str, Any])
