"""JSON of either syntax into records: cuecard's own as they are, and another layout's through its reader."""

import re
from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

import msgspec

from ingest.readers import jsonl
from ingest.readers.sources import FileError, Source
from ingest.readers.tables import is_workbook
from shared.decoding import decode
from shared.errors import InvalidInputError

T = TypeVar("T")
Documents = Iterator[tuple[int, bytes]]

_KEYS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_ARRAY = re.compile(r"\[\s*(\{|\]|$)")


def is_json(source: Source) -> bool:
    """It looks no further than the first line, so chats that trickle in are read as they come."""
    if is_workbook(source):
        return False
    first = "".join(line for _, line in source.head(1)).strip()
    return not first or first.startswith("{") or bool(_ARRAY.match(first))


def has_json_lines(source: Source) -> bool:
    """For a file whose first line is not JSON. JSON Lines can do without that line; a document is refused."""
    for number, line in [] if is_workbook(source) else source.head():
        if line.rstrip() in ("{", "[") or line.startswith("[{"):
            raise FileError(number, "JSON starts here; remove the lines around it")
        if _is_object(line):
            return True
    return False


def documents(source: Source) -> Documents:
    if source.layout.format == "jsonl" or not _runs_over_lines(source):
        return jsonl.documents(source)
    from ingest.readers import json_stream

    return json_stream.documents(source)


def records(
    source: Source, own: msgspec.json.Decoder[T] | None, other: Callable[[int, bytes], T | None]
) -> Iterator[T]:
    """`own` is tried first, since a backfill's speed depends on it. `other` gets what is left, and explains faults."""
    for line, document in documents(source):
        record = None
        if own:
            try:
                record = decode(document, own)
            except InvalidInputError:
                record = None
        if record is None:
            with source.record(line):
                record = other(line, document)
        if record is not None:
            yield record


def keys(document: bytes) -> Collection[str]:
    return decode(document, _KEYS)


def _runs_over_lines(source: Source) -> bool:
    first = "".join(line for _, line in source.head(1)).strip()
    if first.startswith("["):
        return bool(_ARRAY.match(first)) or source.layout.format == "json"
    if not first.startswith("{") or first[-1] not in "{[,:":
        return False
    return not any(_is_object(line) for _, line in source.head(2)[1:])  # Else it is a record that was cut short.


def _is_object(line: str) -> bool:
    return line.startswith('{"') and line.rstrip().endswith("}")
