"""Shopify's product export, with its older or its newer headers. The rows of one handle are one item."""

from collections.abc import Iterator

from msgspec import Struct

from ingest.readers.building import build
from ingest.readers.catalog import table as plain
from ingest.readers.catalog.variants import Variant, grouped, offer
from ingest.readers.markup import plain_text
from ingest.readers.sources import Source
from ingest.readers.tables import cells
from ingest.readers.tables.header import Row, Schema, Table
from ingest.readers.words import key
from ingest.records import Item
from shared.errors import InvalidInputError

_OPTIONS = (1, 2, 3)
SCHEMA = Schema(
    "shopify",
    {
        "id": "handle urlhandle",
        "title": "title",
        "description": "bodyhtml description",
        "category": "productcategory",
        "type": "type",
        "vendor": "vendor",
        "tags": "tags",
        "published": "published publishedononlinestore",
        "status": "status",
        "price": "variantprice price",
        "in_stock": "variantinventoryqty inventoryquantity",
        "tracker": "variantinventorytracker inventorytracker",
        "policy": "variantinventorypolicy continuesellingwhenoutofstock",
        **{f"{part}{n}": f"option{n}{part}" for n in _OPTIONS for part in ("name", "value")},
    },
    required=("id", "title"),
    marks=("urlhandle", "bodyhtml", "variantprice", "option1value", "handle vendor"),
)


class _Product(Struct):
    """What only a product's first row holds."""

    title: str
    description: str
    category: list[str] | None
    attributes: dict[str, list[str]]
    option_names: list[str]
    on_sale: bool


_Row = tuple[_Product | None, Variant | None]


def items(source: Source, table: Table) -> Iterator[Item]:
    def read(row: Row) -> _Row:
        return _product(row) if row["title"] else None, _variant(row, source)

    return grouped(source, table, _Row, lambda row: row.need("id", cells.identifier), read, _join)


def _product(row: Row) -> _Product:
    shelf = None if key(row["category"]) == "uncategorized" else row.read("category", plain.path)
    attributes = {
        "brand": plain.values(row["vendor"], "|"),
        "type": plain.values(row["type"], "|") if shelf else [],
        "tags": plain.values(row["tags"], ","),
    }
    return _Product(
        row["title"],
        plain_text(row["description"]),
        shelf or row.read("type", plain.path),
        {name: values for name, values in attributes.items() if values},
        [row[f"name{n}"].lower() for n in _OPTIONS],
        row.read("published", cells.flag) is not False and key(row["status"]) in ("", "active"),
    )


def _variant(row: Row, source: Source) -> Variant | None:
    """None for a row that only adds an image. Options go by their places, since only the first row names them."""
    if not (row["title"] or row["price"] or row["value1"] or row["in_stock"]):
        return None
    options = {str(at): plain.values(row[f"value{n}"], "\n") for at, n in enumerate(_OPTIONS)}
    untracked = "tracker" in row.header.columns and not row["tracker"]
    sold_out = row.read("in_stock", plain.in_stock) is False
    given = {at: values for at, values in options.items() if values and key(values[0]) != "defaulttitle"}
    return Variant(
        given, plain.price(row, source), untracked or key(row["policy"]) in ("continue", "true") or not sold_out
    )


def _join(handle: str, rows: list[_Row]) -> Item:
    if (product := next((product for product, _ in rows if product), None)) is None:
        raise InvalidInputError("no row of this handle has a title")
    whole = offer([variant for _, variant in rows if variant])
    options = {product.option_names[int(at)] or f"option {int(at) + 1}": v for at, v in whole.attributes.items()}
    return build(
        Item,
        id=handle,
        title=product.title,
        description=product.description or None,
        category=product.category,
        attributes=product.attributes | options or None,
        price=whole.price,
        in_stock=product.on_sale and whole.in_stock,
    )
