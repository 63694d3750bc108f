"""The ledger of running backfills, and writing their chats in bulk."""

import secrets
import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from shared.errors import SetupError, UnavailableError
from shared.store import tables
from shared.store.conversations import Conversation, delete_parts, message_rows, pair_rows
from shared.store.database import Database, execute_many

_ABANDONED_SECONDS = 86_400
_CHAT_BITS = 36
_GONE = "this backfill has ended, or has been idle for a day; run it again"


class Counts(Struct):
    stored: int = 0
    """Chats that were new, or replaced another version."""
    unchanged: int = 0
    pairs: int = 0
    placeholders: dict[str, int] = {}
    failed: list[int] = []
    """The numbers, from 1, of chats on which cuecard itself failed."""

    def add(self, other: "Counts") -> None:
        self.stored += other.stored
        self.unchanged += other.unchanged
        self.pairs += other.pairs
        self.failed += other.failed
        for kind, count in other.placeholders.items():
            self.placeholders[kind] = self.placeholders.get(kind, 0) + count


def version_of(backfill: int, number: int) -> int:
    """Of two chats with one id, the later backfill's stays, or the later in its input, whichever is stored first."""
    return (backfill << _CHAT_BITS) + number


class Backfills:
    def __init__(self, database: Database) -> None:
        self._database = database

    @contextmanager
    def running(self) -> Iterator[int]:
        """A new backfill's number, which is higher than any before. On leaving, its ledger and its secret go."""
        table = tables.backfills
        self.delete_abandoned()
        with self._database.transaction() as connection:
            row = {"active_at": time.time(), "secret": secrets.token_bytes(32)}
            backfill = connection.execute(table.insert().returning(table.c.id), row).scalar_one()
        try:
            yield backfill
        finally:
            with suppress(UnavailableError), self._database.transaction() as connection:
                connection.execute(table.delete().filter_by(id=backfill))

    def delete_abandoned(self) -> None:
        old = tables.backfills.c.active_at < time.time() - _ABANDONED_SECONDS
        with self._database.transaction() as connection:
            connection.execute(tables.backfills.delete().where(old))

    def secret(self, backfill: int) -> bytes:
        """What its chunks are encrypted with on the broker."""
        with self._database.transaction() as connection:
            secret: bytes | None = connection.scalar(sa.select(tables.backfills.c.secret).filter_by(id=backfill))
        if secret is None:
            raise SetupError(_GONE)
        return secret

    def finished(self, backfill: int, chunks: Collection[int]) -> dict[int, Counts]:
        """The counts of those of the chunks that are stored."""
        table = tables.backfill_chunks
        query = sa.select(table.c.first, table.c.counts).where(table.c.backfill == backfill, table.c.first.in_(chunks))
        with self._database.transaction() as connection:
            done = {first: msgspec.json.decode(counts, type=Counts) for first, counts in connection.execute(query)}
            if any(first % 16 == 0 for first in done):  # Now and then is enough to show that it is alive.
                connection.execute(tables.backfills.update().filter_by(id=backfill).values(active_at=time.time()))
            return done

    def confirm(self, chats: Collection[Conversation]) -> set[bytes]:
        """The keys of those that are stored from the same source already. They are marked as of their new version."""
        table, given = tables.conversations, {chat.key: chat for chat in chats}
        query = sa.select(table.c.key, table.c.source, table.c.version).where(table.c.key.in_(given))
        with self._database.locking() as connection:
            rows = connection.execute(query.order_by(table.c.key).with_for_update()).all()
            same = {key: version for key, source, version in rows if source == given[key].source}
            _mark(connection, [given[key] for key, version in same.items() if _is_later(given[key], version)])
            return set(same)

    @contextmanager
    def storing(
        self, backfill: int, first: int, chats: Iterable[Conversation], counts: Counts
    ) -> Iterator[Collection[Conversation]]:
        """Store a chunk's chats, yield those that differ from what was there, and on leaving record `counts`."""
        self.secret(backfill)
        ledger = self._database.insert(tables.backfill_chunks).on_conflict_do_nothing()
        entry = {"backfill": backfill, "first": first}
        with self._database.transaction() as connection:
            # The entry comes first. A second copy of the chunk then waits here, and finds that it has nothing to do.
            if not connection.execute(ledger.returning(tables.backfill_chunks.c.first), entry | {"counts": ""}).all():
                yield []
                return
            yield self._merge(connection, {chat.key: chat for chat in chats}).values()
            update = tables.backfill_chunks.update().filter_by(**entry)
            connection.execute(update.values(counts=msgspec.json.encode(counts).decode()))

    def _merge(self, connection: sa.Connection, chats: Mapping[bytes, Conversation]) -> dict[bytes, Conversation]:
        table = tables.conversations
        # A new chat is written whole, and an old one only locked. Locking in the order of the keys cannot deadlock.
        lock = self._database.upsert(table, ["key"]).returning(table.c.key, table.c.digest, table.c.version)
        rows = [chats[key].row() for key in sorted(chats)]
        new, replaced, confirmed = {}, {}, []
        for key, digest, version in connection.execute(lock, rows) if rows else ():
            chat = chats[key]
            if version == chat.version:
                new[key] = chat
            elif _is_later(chat, version) and digest != chat.digest:
                replaced[key] = chat
            elif _is_later(chat, version):
                confirmed.append(chat)
        _mark(connection, confirmed)
        execute_many(connection, self._database.upsert(table), [chat.row() for chat in replaced.values()])
        changed = new | replaced
        for part, rows_of in ((tables.messages, message_rows), (tables.pairs, pair_rows)):
            delete_parts(connection, part, replaced)
            self._database.load(connection, part, [row for chat in changed.values() for row in rows_of(chat)])
        return changed


def _is_later(chat: Conversation, version: int | None) -> bool:
    return (chat.version or 0) > (version or 0)


def _mark(connection: sa.Connection, chats: Iterable[Conversation]) -> None:
    rows = [{"chat": chat.key, "source": chat.source, "version": chat.version} for chat in chats]
    execute_many(connection, tables.conversations.update().filter_by(key=sa.bindparam("chat")), rows)
