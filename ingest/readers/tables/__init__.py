"""Tables, as delimited text or in a workbook."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from ingest.readers.sources import FileError, Source
from ingest.readers.tables import delimited
from ingest.readers.tables.header import Row, Schema, Table

K = TypeVar("K")
T = TypeVar("T")

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def is_workbook(source: Source) -> bool:
    return source.signature in (_ZIP, _OLD_EXCEL)


@contextmanager
def open_table(source: Source, schemas: Sequence[Schema]) -> Iterator[Table]:
    """The table under the first header that fits one of `schemas`. Failing that, the last says what is missing."""
    if source.signature == _OLD_EXCEL:
        raise FileError(1, "an .xls workbook, or one with a password; save it as .xlsx or CSV, with no password")
    if source.signature == _ZIP:
        from ingest.readers.tables import workbook

        with workbook.open_table(source, schemas) as table:
            yield table
    else:
        yield delimited.table(source, schemas)


def read_keyed(
    source: Source, row: Row, key: Callable[[Row], K], read: Callable[[Row], T]
) -> tuple[K, T | None] | None:
    """What a row belongs to, and its content. A bad row is rejected and has no content, but keeps a readable key."""
    found = content = None
    with source.record(row.line):
        try:
            found = key(row)
        finally:
            row.check()  # A shifted row explains a bad key better than the key does.
        content = read(row)
    return None if found is None else (found, content)
