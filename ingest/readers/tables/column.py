"""A plain list: one value a row, with or without a header. With no header to split, a comma is just a comma."""

import itertools
import re
from collections.abc import Collection, Iterator

from ingest.readers.sources import Source
from ingest.readers.tables import delimited, is_workbook
from ingest.readers.tables.header import Cells
from ingest.readers.words import key
from shared import limits

_QUOTED = re.compile(r'"[^"]*"')
_SEPARATOR = re.compile(r"\S\t+\S|[^\s,;|][,;|]+[^\s\d,;|]|[^\s\d,;|][,;|]+\d")
"""Prose has a space after its commas, except within a number."""


def single_column(source: Source, headers: Collection[str]) -> Iterator[Cells] | None:
    """The filled cells of each row below any of `headers`. None if the file has several columns."""
    if is_workbook(source):
        from ingest.readers.tables import workbook

        rows = workbook.only_sheet(source)
    elif separator := _separator(source):
        rows = delimited.split_rows(source, separator)
    else:
        return None
    filled = (row._replace(values=list(filter(None, row.values))) for row in rows if any(row.values))
    head = list(itertools.islice(filled, limits.HEAD_LINES))
    if _mostly([len(row.values) > 1 for row in head]):
        return None
    start = next((place + 1 for place, row in enumerate(head) if key(row.values[0]) in headers), 0)
    return (row for row in itertools.chain(head[start:], filled) if not start or row.values != head[start - 1].values)


def _separator(source: Source) -> str | None:
    """The one with which a spreadsheet padded every row, or else a tab, which no value is likely to hold."""
    head = "".join(line for _, line in source.head())
    delimited.check_encoding(source, head)
    lines = [line.rstrip() for line in _QUOTED.sub("quoted", head).splitlines() if line.strip()]
    if _mostly([bool(_SEPARATOR.search(line)) for line in lines]):
        return None
    return next((mark for mark in delimited.SEPARATORS if all(line.endswith(mark) for line in lines)), "\t")


def _mostly(flags: Collection[bool]) -> bool:
    return any(flags) and 2 * sum(flags) >= len(flags)
