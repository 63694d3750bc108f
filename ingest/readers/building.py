"""A record from a reader's values, under the same checks and limits as a line of cuecard's own format."""

import functools
from typing import Any, TypeVar

import msgspec

from shared.decoding import decode

T = TypeVar("T")


@functools.cache
def _decoder(record: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(record, strict=False)


def parse(record: type[T], document: bytes) -> T:
    kind: Any = record
    parsed: T = decode(document, _decoder(kind))
    return parsed


def build(record: type[T], **fields: object) -> T:
    """A field that is None is left out."""
    return parse(record, msgspec.json.encode({name: value for name, value in fields.items() if value is not None}))
