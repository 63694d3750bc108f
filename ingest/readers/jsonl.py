"""JSON Lines: one record a line."""

import codecs
from collections.abc import Iterator
from typing import IO

from ingest.readers.sources import Source
from shared.errors import InvalidInputError


def documents(source: Source) -> Iterator[tuple[int, bytes]]:
    """Each line that is not blank, in UTF-8, with its number. One past the limit comes cut just over it."""
    previous = 0
    for number, line in source:
        if number != previous and line.strip():
            try:
                yield number, source.check_text(line)
            except InvalidInputError as error:
                source.reject(number, error)
        previous = number


def lines(stream: IO[bytes], limit: int) -> Iterator[bytes]:
    """A line past `limit` bytes comes cut just over it, so it is refused without being held in memory."""
    while line := stream.readline(limit + 1):
        rest = line
        while rest and not rest.endswith(b"\n"):
            rest = stream.readline(limit)
        yield line


def is_blank(line: bytes) -> bool:
    return not line.removeprefix(codecs.BOM_UTF8).strip()
