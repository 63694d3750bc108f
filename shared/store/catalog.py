"""The product catalogue."""

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from shared.store import tables
from shared.store.database import Database, execute_many


class Catalog:
    def __init__(self, database: Database) -> None:
        self._database = database

    def merge(self, items: Sequence[Mapping[str, Any]]) -> None:
        """Add items, replacing any with the same id."""
        by_id = {item["id"]: dict(item) for item in items}
        with self._database.transaction() as connection:
            revision = {"name": "catalog_revision", "value": secrets.token_hex(8)}
            connection.execute(self._database.upsert(tables.installation), revision)
            execute_many(connection, self._database.upsert(tables.items), list(by_id.values()))

    def revision(self) -> str | None:
        """A value that changes whenever the catalogue does."""
        with self._database.transaction() as connection:
            query = sa.select(tables.installation.c.value).filter_by(name="catalog_revision")
            revision: str | None = connection.scalar(query)
            return revision

    def titles(self) -> list[str]:
        with self._database.transaction() as connection:
            return list(connection.scalars(sa.select(tables.items.c.title)))
