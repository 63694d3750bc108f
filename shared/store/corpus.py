"""Reading stored chats: to train, to evaluate, to export and to erase."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from shared.chat import Chat, Message, Pair, spoken
from shared.store import tables
from shared.store.conversations import read_message
from shared.store.database import Database

_AT_ONCE = 500
_CHATS = tables.conversations


def load_chats(database: Database) -> list[Chat]:
    """Every closed chat in which someone spoke, oldest first; or, unless most have a time, in the order of `draw`."""
    found = [(row, chat) for row, chat in _read(database, _CHATS.c.closed) if spoken(chat.messages)]
    dated = 2 * sum(row.started_at is not None for row, _ in found) > len(found)
    found.sort(key=lambda pair: ((dated and pair[0].started_at) or 0, pair[0].draw, pair[0].digest or pair[0].key))
    return [chat for _, chat in found]


def stream_chats(database: Database, keys: Sequence[bytes] | None = None) -> Iterator[Chat]:
    """Those with these keys, or all, open ones too. Memory does not grow with their number."""
    parts = (keys[start : start + _AT_ONCE] for start in range(0, len(keys or ()), _AT_ONCE) if keys)
    conditions = [sa.true()] if keys is None else map(_CHATS.c.key.in_, parts)
    return (chat for _, chat in itertools.chain.from_iterable(_read(database, which) for which in conditions))


def stored_keys(database: Database) -> set[bytes]:
    with database.transaction() as connection:
        return set(connection.scalars(sa.select(_CHATS.c.key)))


def _read(database: Database, which: sa.ColumnElement[bool]) -> Iterator[tuple[sa.Row[Any], Chat]]:
    page, last = sa.select(_CHATS).where(which).order_by(_CHATS.c.key).limit(_AT_ONCE), b""
    while True:
        messages: defaultdict[bytes, list[Message]] = defaultdict(list)
        pairs: defaultdict[bytes, list[Pair]] = defaultdict(list)
        with database.snapshot() as connection:
            if not (rows := connection.execute(page.where(_CHATS.c.key > last)).all()):
                return
            keys = [row.key for row in rows]
            for key, _seq, _step, *message in connection.execute(_parts(tables.messages, keys)):
                messages[key].append(read_message(*message))
            for key, *pair in connection.execute(_parts(tables.pairs, keys)):
                pairs[key].append(Pair(*pair))
        for row in rows:
            yield (
                row,
                Chat(row.key, messages[row.key], pairs[row.key], row.issue_type, row.sub_issue_type, row.user_key),
            )
        last = keys[-1]


def _parts(table: sa.Table, keys: Sequence[bytes]) -> sa.Executable:
    return sa.select(table).where(table.c.conversation_key.in_(keys)).order_by(*table.primary_key)
