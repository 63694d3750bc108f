"""Products and purchases from files."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

from ingest.anonymizer import Anonymizer
from ingest.anonymizer.memory import Memory
from ingest.records import Item, RawPurchase
from shared.chat import Role
from shared.messages import RawMessage
from shared.shopping import Purchase
from shared.shopping.aspects import aspects
from shared.store.catalog import Catalog
from shared.store.database import Database
from shared.store.keys import Keys
from shared.store.masking import masking_rules

T = TypeVar("T")

_ROWS_IN_A_TRANSACTION = 2000
_ASPECTS_A_REVIEW = 20


def store_items(items: Iterable[Item], database: Database) -> int:
    """Merge by id, and return how many were read."""
    count, catalog = 0, Catalog(database)
    for chunk in _chunks(items):
        catalog.merge([item.product() for item in chunk])
        count += len(chunk)
    return count


def store_purchases(purchases: Iterable[RawPurchase], database: Database, keys: Keys) -> int:
    """Merge by user and item, and return how many were read. Of a review, only its aspects are kept."""
    count, catalog, anonymizer = 0, Catalog(database), Anonymizer(rules=masking_rules(database))
    for chunk in _chunks(purchases):
        catalog.merge_purchases(
            [Purchase(keys.of("user", p.user_id), str(p.item_id), _aspects(p.review, anonymizer)) for p in chunk]
        )
        count += len(chunk)
    return count


def _chunks(records: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(records)
    while chunk := list(itertools.islice(remaining, _ROWS_IN_A_TRANSACTION)):
        yield chunk


def _aspects(review: str | None, anonymizer: Anonymizer) -> tuple[tuple[str, str], ...]:
    if not review:
        return ()
    [masked] = anonymizer.mask([RawMessage(Role.CUSTOMER, review)], (), Memory())
    return tuple(dict.fromkeys(aspects(masked.message.text)))[:_ASPECTS_A_REVIEW]
