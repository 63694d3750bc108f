"""What supervisors have decided about replies. It is kept apart from the models, and so outlives any training."""

import secrets
from collections.abc import Collection
from enum import StrEnum

import sqlalchemy as sa
from msgspec import Struct

from shared.chat import Anonymized
from shared.placeholders import Kind
from shared.store import tables
from shared.store.database import Database

_REVISION = "replies_revision"
_DECISIONS = tables.reply_decisions


class Status(StrEnum):
    UNREVIEWED = "unreviewed"
    """Of a mined reply with no decision."""
    APPROVED = "approved"
    BLOCKED = "blocked"


class Origin(StrEnum):
    MINED = "mined"
    """The wording is from chats, and is erased with them."""
    ADDED = "added"


class Decision(Struct, frozen=True):
    id: str
    status: Status
    origin: Origin
    text: Anonymized
    """Empty for a block whose wording was erased. An added reply may hold the shop's own phone or link."""
    foreign: frozenset[Kind] = frozenset()
    variants: frozenset[str] = frozenset()
    """The other ids under which the same reply is known to be mined. A block covers them."""


class Decisions:
    def __init__(self, database: Database) -> None:
        self._database = database

    def revision(self) -> str:
        """Changes whenever any decision does."""
        with self._database.transaction() as connection:
            return connection.scalar(sa.select(tables.installation.c.value).filter_by(name=_REVISION)) or ""

    def all(self) -> list[Decision]:
        with self._database.transaction() as connection:
            return [
                Decision(
                    row.id,
                    Status(row.status),
                    Origin(row.origin),
                    row.text,
                    frozenset(map(Kind, row.foreign_kinds.split())),
                    frozenset(row.variants.split()),
                )
                for row in connection.execute(_DECISIONS.select().order_by(_DECISIONS.c.id))
            ]

    def save(self, decisions: Collection[Decision]) -> None:
        """Each replaces the earlier one with its id. Workers see all of them or none."""
        rows = [
            {
                "id": decision.id,
                "status": decision.status.value,
                "origin": decision.origin.value,
                "text": decision.text,
                "foreign_kinds": " ".join(sorted(decision.foreign)),
                "variants": " ".join(sorted(decision.variants)),
            }
            for decision in decisions
        ]
        if rows:
            with self._database.transaction() as connection:
                self._revise(connection)
                connection.execute(self._database.upsert(_DECISIONS), rows)

    def erase_mined(self, ids: Collection[str]) -> None:
        """Erase the wording of those that came from chats. An approval goes with it, and a block stays."""
        if not ids:
            return
        mined = _DECISIONS.c.id.in_(ids) & (_DECISIONS.c.origin == Origin.MINED.value)
        with self._database.transaction() as connection:
            self._revise(connection)
            connection.execute(_DECISIONS.delete().where(mined).filter_by(status=Status.APPROVED.value))
            connection.execute(_DECISIONS.update().where(mined).values(text="", foreign_kinds=""))

    def _revise(self, connection: sa.Connection) -> None:
        """Comes first in a transaction: the row's lock makes writers take turns, so they cannot deadlock."""
        row = {"name": _REVISION, "value": secrets.token_hex(8)}
        connection.execute(self._database.upsert(tables.installation), row)
