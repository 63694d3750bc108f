"""Files into records, as a stream. The command line imports this to list its options, so readers load on use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from ingest.readers.layout import Layout

if TYPE_CHECKING:
    from ingest.records import Item, OnRejection, RawChat, RawPurchase

__all__ = ["Layout", "read_chats", "read_items", "read_purchases"]

_UNSAID = Layout()


def read_chats(paths: Iterable[Path], reject: OnRejection, layout: Layout = _UNSAID) -> Iterator[RawChat]:
    from ingest.readers.jsonl import read_records
    from ingest.records import RawChat

    return read_records(paths, RawChat, reject)


def read_items(paths: Iterable[Path], reject: OnRejection, layout: Layout = _UNSAID) -> Iterator[Item]:
    from ingest.readers.jsonl import read_records
    from ingest.records import Item

    return read_records(paths, Item, reject)


def read_purchases(paths: Iterable[Path], reject: OnRejection, layout: Layout = _UNSAID) -> Iterator[RawPurchase]:
    from ingest.readers.jsonl import read_records
    from ingest.records import RawPurchase

    return read_records(paths, RawPurchase, reject)
