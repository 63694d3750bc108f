"""JSON Lines: one record a line, in UTF-8."""

import codecs
import gzip
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, TypeVar

import msgspec

from ingest.readers.sources import list_sources, open_source
from ingest.records import OnRejection, Rejection
from shared import limits
from shared.decoding import decode
from shared.errors import InvalidInputError

T = TypeVar("T")


def read_records(paths: Iterable[Path], record: type[T], reject: OnRejection) -> Iterator[T]:
    """A bad line costs that line alone, and a damaged file only what follows the damage."""
    decoder = msgspec.json.Decoder(record, strict=False)
    for path in list_sources(paths):
        number = 0
        try:
            with open_source(path) as stream:
                for number, line in enumerate(lines(stream, limits.DOCUMENT_BYTES), 1):
                    if number == 1 and (layout := _other_layout(line)):
                        reject(Rejection(str(path), number, layout))
                        break
                    if not is_blank(line):
                        try:
                            yield decode(line, decoder)
                        except InvalidInputError as error:
                            reject(Rejection(str(path), number, str(error)))
        except (gzip.BadGzipFile, EOFError, zlib.error):
            reject(Rejection(str(path), number + 1, "the gzip data is damaged or cut short from here on"))
        except OSError as error:
            reject(Rejection(str(path), number + 1, f"cannot be read from here on ({error.strerror})"))


def _other_layout(first_line: bytes) -> str | None:
    """One clear cause for a whole file, where each of its lines would fail with a confusing one."""
    start = first_line.removeprefix(codecs.BOM_UTF8).strip()
    if start in (b"[", b"{") or start.startswith(b"[{"):
        return "this is one JSON document, not a record a line; convert it, for an array with `jq -c '.[]'`"
    return None


def lines(stream: IO[bytes] | gzip.GzipFile, limit: int) -> Iterator[bytes]:
    """A line past `limit` bytes comes cut just over it, so it is refused without being held in memory."""
    while line := stream.readline(limit + 1):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(limit)
        yield line


def is_blank(line: bytes) -> bool:
    return not line.removeprefix(codecs.BOM_UTF8).strip()
