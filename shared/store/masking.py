"""The operator's rules for the anonymizer. They are in the database, so that no node can be without them."""

import sqlalchemy as sa

from shared.store import tables
from shared.store.database import Database

_NAME = "masking_rules"


def masking_rules(database: Database) -> str:
    with database.transaction() as connection:
        return connection.scalar(sa.select(tables.installation.c.value).filter_by(name=_NAME)) or ""


def set_masking_rules(database: Database, source: str) -> None:
    with database.transaction() as connection:
        connection.execute(database.upsert(tables.installation), {"name": _NAME, "value": source})
