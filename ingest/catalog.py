"""Products from files."""

from collections.abc import Iterable

from ingest.backfill import chunks
from ingest.records import Item
from shared.store.catalog import Catalog
from shared.store.database import Database


def store_items(items: Iterable[Item], database: Database) -> int:
    """Merge by id, and return how many were read."""
    count, catalog = 0, Catalog(database)
    for chunk in chunks(items, 2000):
        catalog.merge(
            [
                {
                    "id": str(item.id),
                    "title": item.title,
                    "description": item.description or "",
                    "category": item.category or (),
                    "attributes": item.attributes or {},
                    "price": item.price,
                    "in_stock": item.in_stock,
                }
                for item in chunk
            ]
        )
        count += len(chunk)
    return count
