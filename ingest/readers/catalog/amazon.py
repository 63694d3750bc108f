"""Amazon product data, 2018 release: metadata as items, and reviews as purchases."""

import re

from msgspec import Struct

from ingest.readers.building import build, parse
from ingest.readers.markup import plain_text
from ingest.records import Item, RawPurchase
from shared import limits

_DOLLARS = re.compile(r"\$?(\d[\d,]{0,15}(?:\.\d\d?)?)(?: ?[-\u2013\u2014] ?\$[\d,.]+)?")


class _Metadata(Struct):
    asin: str
    title: str
    description: list[str] | str | None = None
    feature: list[str] | None = None
    category: list[str] | None = None
    brand: str | None = None
    price: str | float | None = None


class _Review(Struct, rename={"user_id": "reviewerID", "text": "reviewText"}):
    user_id: str
    asin: str
    text: str | None = None


def item(document: bytes) -> Item:
    """The data was scraped, so its text has HTML, and its categories and prices have leftovers of the page."""
    product = parse(_Metadata, document)
    paragraphs = [product.description] if isinstance(product.description, str) else product.description or []
    description = "\n".join(filter(None, map(plain_text, [*paragraphs, *(product.feature or ())])))
    category = [name for name in map(plain_text, product.category or ()) if 0 < len(name) <= limits.KEY_CHARACTERS]
    brand = re.sub(r"^by\n", "", plain_text(product.brand or ""))
    return build(
        Item,
        id=product.asin,
        title=plain_text(product.title),
        description=description or None,
        category=category or None,
        attributes={"brand": [brand]} if brand else None,
        price=_price(product.price),
    )


def purchase(document: bytes) -> RawPurchase:
    review = parse(_Review, document)
    return build(RawPurchase, user_id=review.user_id, item_id=review.asin, review=review.text)


def _price(price: str | float | None) -> float | None:
    """The low end of a range."""
    if not isinstance(price, str):
        return price
    dollars = _DOLLARS.fullmatch(price.strip())
    return float(dollars[1].replace(",", "")) if dollars else None
