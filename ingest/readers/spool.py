"""Rows that belong together, gathered from anywhere in a file of any size."""

import itertools
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from operator import itemgetter
from typing import Generic, NamedTuple, TypeVar

import msgspec

from ingest.records import OnRejection, Rejection
from shared import limits
from shared.errors import SetupError

T = TypeVar("T")

_GROUP_BYTES = 8 * limits.DOCUMENT_BYTES


class Group(NamedTuple, Generic[T]):
    key: str
    source: str
    line: int
    """Of its first row."""
    rows: list[T]


@contextmanager
def scratch_database() -> Iterator[sqlite3.Connection]:
    """It has no name: SQLite unlinks its file on opening it, so not even a crash leaves raw text behind."""
    try:
        with closing(sqlite3.connect("", check_same_thread=False)) as database:
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE")
            yield database
    except sqlite3.OperationalError as error:
        raise SetupError(f"cannot sort the rows ({error}); set TMPDIR to a folder with more room") from None


class Spool(Generic[T]):
    def __init__(self, database: sqlite3.Connection, row: type[T]) -> None:
        self._database, self._decoder = database, msgspec.msgpack.Decoder(row)
        self._sources: dict[str, int] = {}
        database.execute("CREATE TABLE spool (key, source, line, row)")

    def add(self, key: str, source: str, line: int, row: T | None) -> None:
        """None stands for a row that was rejected, and spoils its group."""
        packed = None if row is None else msgspec.msgpack.encode(row)
        place = self._sources.setdefault(source, len(self._sources))
        self._database.execute("INSERT INTO spool VALUES (?, ?, ?, ?)", (key, place, line, packed))

    def has_repeats(self) -> bool:
        return bool(self._database.execute("SELECT count(DISTINCT key) < count(*) FROM spool").fetchone()[0])

    def groups(self, limit: int, reject: OnRejection) -> Iterator[Group[T]]:
        """Groups and their rows in the order of arrival. A spoiled group is left out, and a long one rejected."""
        self._database.execute("CREATE INDEX by_key ON spool (key)")
        rows = self._database.execute(
            """SELECT key, spool.source, spool.line, spool.row
            FROM (SELECT key, min(rowid) AS first FROM spool GROUP BY key) JOIN spool USING (key)
            ORDER BY first, spool.rowid"""
        )
        sources = list(self._sources)
        for key, group in itertools.groupby(rows, itemgetter(0)):
            _, source, line, first = next(group)
            packed = _within(itertools.chain([first], (row[3] for row in group)), limit)  # noqa: B031
            if packed is None:
                cause = f"what starts here is past the limit of {limit:,} rows or {_GROUP_BYTES:,} bytes; check its id"
                reject(Rejection(sources[source], line, cause))
            elif all(packed):
                yield Group(key, sources[source], line, [self._decoder.decode(row) for row in packed])


def _within(rows: Iterable[bytes], limit: int) -> list[bytes] | None:
    taken, size = [], 0
    for row in rows:
        taken.append(row)
        size += len(row or b"")
        if len(taken) > limit or size > _GROUP_BYTES:
            return None
    return taken
