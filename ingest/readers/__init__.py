"""Files into records, as a stream. The command line imports this to list its options, so readers load on use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ingest.readers.layout import Layout

if TYPE_CHECKING:
    from ingest.readers.replies import ReplyRow
    from ingest.records import Item, OnRejection, RawChat, RawPurchase

__all__ = ["Layout", "read_chats", "read_items", "read_purchases", "read_replies"]

_UNSAID = Layout()


def read_chats(paths: Iterable[Path], reject: OnRejection, layout: Layout = _UNSAID) -> Iterator[RawChat]:
    """A bad record costs its own chat and goes to `reject`. A missing path raises SetupError before any is read."""
    from ingest.readers import chats

    return chats.read(paths, reject, layout)


def read_items(paths: Iterable[Path], reject: OnRejection, layout: Layout = _UNSAID) -> Iterator[Item]:
    from ingest.readers import catalog, sources

    return sources.read_each(paths, reject, layout, catalog.items)


def read_purchases(paths: Iterable[Path], reject: OnRejection, layout: Layout = _UNSAID) -> Iterator[RawPurchase]:
    from ingest.readers import catalog, sources

    return sources.read_each(paths, reject, layout, catalog.purchases)


def read_replies(paths: Iterable[Path], reject: OnRejection, layout: Layout = _UNSAID) -> Iterator[ReplyRow]:
    from ingest.readers import replies, sources

    return sources.read_each(paths, reject, layout, replies.read)
