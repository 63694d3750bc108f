"""Items and purchases: recognizes a file's format, and hands it to that format's reader."""

from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import msgspec

from ingest.readers import json_records
from ingest.readers.building import parse
from ingest.readers.catalog import amazon, merchant, shopify, table
from ingest.readers.sources import Source
from ingest.readers.tables import open_table
from ingest.readers.tables.header import NoHeaderError, Schema, Table
from ingest.records import Item, RawPurchase

T = TypeVar("T")

_JSON = ("jsonl", "json", "amazon")


def items(source: Source) -> Iterator[Item]:
    tables = {shopify.SCHEMA: shopify.items, merchant.SCHEMA: merchant.items, table.ITEMS: table.items}
    return _read(source, Item, amazon.item, tables)


def purchases(source: Source) -> Iterator[RawPurchase]:
    return _read(source, RawPurchase, amazon.purchase, {table.PURCHASES: table.purchases})


def _read(
    source: Source,
    record: type[T],
    from_amazon: Callable[[bytes], T],
    tables: Mapping[Schema, Callable[[Source, Table], Iterator[T]]],
) -> Iterator[T]:
    """One --format covers both files of an import, so one that has no purchases leaves those to be recognized."""
    named = source.layout.format

    def other(_line: int, document: bytes) -> T:
        is_amazon = named == "amazon" or "asin" in json_records.keys(document)
        return from_amazon(document) if is_amazon else parse(record, document)

    is_table = any(schema.format == named for schema in tables)
    if is_table or (named not in _JSON and not json_records.is_json(source)):
        try:
            with open_table(source, list(tables)) as opened:
                yield from tables[opened.header.schema](source, opened)
            return
        except NoHeaderError:
            if is_table or not json_records.has_json_lines(source):
                raise
    yield from json_records.records(source, msgspec.json.Decoder(record, strict=False), other)
