"""Plain tables: a row an item, or a row a purchase."""

from collections.abc import Iterable, Iterator

from ingest.readers.building import build
from ingest.readers.sources import Source
from ingest.readers.tables import cells
from ingest.readers.tables.header import Row, Schema, Table
from ingest.readers.words import key
from ingest.records import Item, RawPurchase
from shared import limits
from shared.errors import InvalidInputError

_ITEM_ID = "itemid productid sku asin articlenumber"
ITEMS = Schema(
    "table",
    {
        "id": f"id {_ITEM_ID} handle",
        "title": "title producttitle productname itemname name product item",
        "description": "description productdescription details",
        "category": "category categories categorypath productcategory producttype",
        "price": "price unitprice retailprice priceusd priceeur pricegbp",
        "in_stock": "instock availability available stockstatus stock inventory quantity qty",
    },
    required=("id", "title"),
)
PURCHASES = Schema(
    "table",
    {
        "user_id": "userid customerid reviewerid buyerid shopperid user customer",
        "item_id": f"{_ITEM_ID} handle item product",
        "review": "review reviewtext reviewbody comment text",
    },
    required=("user_id", "item_id"),
)

_STOCK = dict.fromkeys(("instock", "available", "limitedavailability", "lowstock"), True) | dict.fromkeys(
    ("outofstock", "soldout", "unavailable", "discontinued", "preorder", "backorder", "onbackorder"), False
)
_NO_ATTRIBUTES = {*ITEMS.fields["id"].split(), "gtin", "ean", "upc", "mpn", "barcode", "createdat", "updatedat"}


def items(source: Source, table: Table) -> Iterator[Item]:
    """Each further column is an attribute, unless it holds codes or links."""
    header = table.header
    columns = [at for at in header.others if header.keys[at] not in _NO_ATTRIBUTES]
    for row in table:
        with source.record(row.line):
            row.check()
            yield build(
                Item,
                id=row.need("id", cells.identifier),
                title=row.need("title", str),
                description=row["description"] or None,
                category=row.read("category", path),
                attributes=attributes(row, columns, "|") or None,
                price=price(row, source),
                in_stock=row.read("in_stock", in_stock),
            )


def purchases(source: Source, table: Table) -> Iterator[RawPurchase]:
    for row in table:
        with source.record(row.line):
            row.check()
            user_id, item_id = row.need("user_id", cells.identifier), row.need("item_id", cells.identifier)
            yield build(RawPurchase, user_id=user_id, item_id=item_id, review=row["review"] or None)


def price(row: Row, source: Source) -> float | None:
    decimal = "point" if row.is_number("price") else source.layout.decimal
    return row.read("price", lambda cell: cells.price(cell, decimal))


def attributes(row: Row, columns: Iterable[int], separator: str) -> dict[str, list[str]]:
    """Named by their headers in lower case. `separator` stands between the values of one cell."""
    found = {}
    for at in columns:
        cell = row.at(at)
        try:
            if not cell.startswith(("http://", "https://")) and (given := values(cell, separator)):
                found[row.header.names[at].lower()] = given
        except InvalidInputError as error:
            raise InvalidInputError(f"{row.header.describe(at)} {error}") from None
    return found


def path(cell: str) -> list[str] | None:
    return values(cell, ">") or None


def values(cell: str, separator: str) -> list[str]:
    parts = (part.strip() for part in cell.split(separator))
    return [part.removesuffix(".0") if part[:-2].isdigit() else part for part in parts if part and _is_given(part)]


def _is_given(value: str) -> bool:
    return len(value) > limits.KEY_CHARACTERS or cells.label(value) is not None


def in_stock(cell: str) -> bool | None:
    """A word, a flag or a quantity."""
    if key(cell) in _STOCK:
        return _STOCK[key(cell)]
    return (cells.count(cell) or 0) > 0 if cell.lstrip("-")[:1].isdigit() else cells.flag(cell)
