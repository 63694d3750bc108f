"""Deleting what is held of a conversation or a user: on request, and by age."""

import time
from collections.abc import Collection
from typing import NamedTuple

import sqlalchemy as sa

from shared.store import tables
from shared.store.database import Database

_EXPIRED_AT_ONCE = 500
_CHATS = tables.conversations.c


class Subjects(NamedTuple):
    """Keyed hashes of the platform's ids."""

    conversations: Collection[bytes]
    """Of chats and of shopping dialogs."""
    users: Collection[bytes]


class Erased(NamedTuple):
    conversations: int
    dialogs: int
    purchases: int


def conversations_of(database: Database, subjects: Subjects) -> list[bytes]:
    with database.transaction() as connection:
        return list(connection.scalars(sa.select(_CHATS.key).where(_theirs(subjects))))


def erase(database: Database, subjects: Subjects) -> Erased:
    """A conversation's messages and pairs go with it."""
    dialogs, purchases = tables.dialogs, tables.purchases
    deletions = (
        tables.conversations.delete().where(_theirs(subjects)),
        dialogs.delete().where(dialogs.c.key.in_(subjects.conversations) | dialogs.c.user_key.in_(subjects.users)),
        purchases.delete().where(purchases.c.user_key.in_(subjects.users)),
    )
    with database.transaction() as connection:
        erased = Erased(*(connection.execute(deletion).rowcount for deletion in deletions))
    database.overwrite_deleted()
    return erased


def delete_expired(database: Database, seconds: float, with_inherited: bool) -> int:
    """Delete some of the live conversations whose last request is older than this, and return how many.

    Inherited are those from before the database had a retention period.
    """
    old = sa.select(_CHATS.key).where(_CHATS.active_at < time.time() - seconds)
    with database.transaction() as connection:
        if not with_inherited:
            since = connection.scalar(sa.select(tables.installation.c.value).filter_by(name="retention_since"))
            old = old.where(_CHATS.active_at >= float(since or 0))
        keys = connection.scalars(old.limit(_EXPIRED_AT_ONCE).with_for_update(skip_locked=True)).all()
        return connection.execute(tables.conversations.delete().where(_CHATS.key.in_(keys))).rowcount if keys else 0


def _theirs(subjects: Subjects) -> sa.ColumnElement[bool]:
    return _CHATS.key.in_(subjects.conversations) | _CHATS.user_key.in_(subjects.users)
