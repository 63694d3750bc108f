"""A Google Merchant Center feed as delimited text. Rows that share an `item_group_id` are one item, with that id."""

from collections.abc import Iterator

from ingest.readers.building import build
from ingest.readers.catalog import table as plain
from ingest.readers.catalog.variants import Variant, grouped, offer
from ingest.readers.markup import plain_text
from ingest.readers.sources import Source
from ingest.readers.tables import cells
from ingest.readers.tables.header import Row, Schema, Table
from ingest.records import Item

SCHEMA = Schema(
    "merchant",
    {**plain.ITEMS.fields, "group": "itemgroupid", "taxonomy": "googleproductcategory"},
    required=("id", "title"),
    marks=("itemgroupid", "description link availability price"),
)

_ATTRIBUTES = {"brand", "color", "colour", "size", "material", "pattern", "gender", "agegroup", "condition"}
_SLASHED = {"color", "colour", "material"}
"""These list several values as red/green. In a size, such as S/M, the slash is part of the value."""

_Row = tuple[str, str, list[str] | None, Variant]


def items(source: Source, table: Table) -> Iterator[Item]:
    keys = table.header.keys
    slashed = [at for at in table.header.others if keys[at] in _SLASHED]
    single = [at for at in table.header.others if keys[at] in _ATTRIBUTES - _SLASHED]

    def read(row: Row) -> _Row:
        values = plain.attributes(row, single, "|") | plain.attributes(row, slashed, "/")
        taxonomy = None if row["taxonomy"][:1].isdigit() else row.read("taxonomy", plain.path)
        variant = Variant(values, plain.price(row, source), row.read("in_stock", plain.in_stock) is not False)
        return row.need("title", str), row["description"], row.read("category", plain.path) or taxonomy, variant

    return grouped(source, table, _Row, _product_id, read, _join)


def _product_id(row: Row) -> str:
    return row.read("group", cells.identifier) or row.need("id", cells.identifier)


def _join(item_id: str, rows: list[_Row]) -> Item:
    title, description, category, _ = rows[0]
    whole = offer([variant for *_, variant in rows])
    return build(
        Item,
        id=item_id,
        title=title,
        description=plain_text(description) or None,
        category=category,
        attributes=whole.attributes or None,
        price=whole.price,
        in_stock=whole.in_stock,
    )
