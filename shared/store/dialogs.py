"""Shopping dialogs between their turns, so that any worker can take the next."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import msgspec
import sqlalchemy as sa
from msgspec import Struct

from shared.replies import Turn
from shared.shopping import Dialog
from shared.store import tables
from shared.store.database import Database, execute_many

_DELETED_AT_ONCE = 5_000


class StoredDialog(Struct):
    dialog: Dialog
    replies: dict[str, Turn] = {}
    """By a keyed hash of the request's id, and with no id of their own."""
    user_key: bytes | None = None


_STATE = msgspec.json.Decoder(StoredDialog)


class Dialogs:
    def __init__(self, database: Database, lifetime_seconds: float) -> None:
        """A dialog expires `lifetime_seconds` after its last turn."""
        self._database, self._lifetime_seconds = database, lifetime_seconds
        self._lock = database.upsert(tables.dialogs, ["key"]).returning(tables.dialogs)
        self._save = database.upsert(tables.dialogs)

    @contextmanager
    def changing(self, keys: Collection[bytes]) -> Iterator[tuple[sa.Connection, dict[bytes, StoredDialog]]]:
        """Lock these dialogs, and on leaving write those that have advanced. An expired one starts afresh."""
        now = time.time()
        with self._database.transaction() as connection:
            # Every worker locks in the order of the keys, so no two can deadlock.
            new = [{"key": key, "active_at": 0} for key in sorted(keys)]
            rows = connection.execute(self._lock, new) if new else ()
            batch = {
                row.key: _STATE.decode(row.state) if self._is_live(row.active_at, now) else StoredDialog(Dialog())
                for row in rows
            }
            turns = {key: stored.dialog.turn for key, stored in batch.items()}
            yield connection, batch
            advanced = [
                {
                    "key": key,
                    "user_key": stored.user_key,
                    "active_at": now,
                    "state": msgspec.json.encode(stored).decode(),
                }
                for key, stored in batch.items()
                if stored.dialog.turn != turns[key]
            ]
            execute_many(connection, self._save, advanced)

    def delete_expired(self) -> int:
        """Some of them, if there are very many."""
        table = tables.dialogs
        old = sa.select(table.c.key).where(table.c.active_at <= time.time() - self._lifetime_seconds)
        free = old.limit(_DELETED_AT_ONCE).with_for_update(skip_locked=True)
        with self._database.transaction() as connection:
            return connection.execute(table.delete().where(table.c.key.in_(free))).rowcount

    def _is_live(self, active_at: float, now: float) -> bool:
        return active_at > max(0, now - self._lifetime_seconds)
