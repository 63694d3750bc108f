"""A product's variants as one item: what a shopper can get, at its lowest price."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec import Struct

from ingest.readers.sources import Source
from ingest.readers.spool import Spool, scratch_database
from ingest.readers.tables import read_keyed
from ingest.readers.tables.header import Row, Table
from ingest.records import Item
from shared import limits

T = TypeVar("T")


def grouped(
    source: Source,
    table: Table,
    kind: Any,
    product_id: Callable[[Row], str],
    read: Callable[[Row], T],
    join: Callable[[str, list[T]], Item],
) -> Iterator[Item]:
    """Read each row as a `kind`, and join those of one product. A bad row costs its product."""
    with scratch_database() as database:
        spool: Spool[T] = Spool(database, kind)
        for row in table:
            if keyed := read_keyed(source, row, product_id, read):
                spool.add(keyed[0], source.name, row.line, keyed[1])
        for group in spool.groups(limits.PRODUCT_ROWS, source.on_rejection):
            with source.record(group.line):
                yield join(group.key, group.rows)


class Variant(Struct):
    attributes: dict[str, list[str]]
    price: float | None
    in_stock: bool


def offer(variants: Sequence[Variant]) -> Variant:
    """Variants that are sold out count only if all are."""
    offered = [variant for variant in variants if variant.in_stock] or variants
    values: dict[str, dict[str, str]] = {}
    for variant in offered:
        for name, own in variant.attributes.items():
            for value in own:
                values.setdefault(name, {}).setdefault(value.casefold(), value)
    return Variant(
        {name: list(distinct.values()) for name, distinct in values.items()},
        min((variant.price for variant in offered if variant.price is not None), default=None),
        not variants or offered[0].in_stock,
    )
