"""Transcripts: recognizes a file's format, and hands the file or each of its JSON records to that format's reader."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from ingest.readers import json_records
from ingest.readers.chats import ccai, connect, intercom, messages, table, text, twcs
from ingest.readers.layout import Layout
from ingest.readers.sources import Source, read_each
from ingest.readers.spool import scratch_database
from ingest.readers.tables import is_workbook, open_table
from ingest.readers.tables.header import NoHeaderError
from ingest.readers.words import Roles
from ingest.records import OnRejection, RawChat

_OWN = msgspec.json.Decoder(RawChat, strict=False)
_TABLES = ("table", "twcs")
_VENDOR_KEYS = {"Transcript": "connect", "entries": "ccai", "conversation_parts": "intercom"}


def read(paths: Iterable[Path], reject: OnRejection, layout: Layout) -> Iterator[RawChat]:
    """Amazon Connect's chats come last, because a transfer may be in any file."""
    with scratch_database() as database:
        contacts = connect.Contacts(database)
        yield from read_each(paths, reject, layout, lambda source: _read_file(source, contacts))
        yield from contacts.chats(reject)


def _read_file(source: Source, contacts: connect.Contacts) -> Iterator[RawChat]:
    named, roles = source.layout.format, Roles(source.layout)
    if named == "text":
        yield from text.chats(source, roles)
    elif named not in _TABLES and (named or json_records.is_json(source)):
        yield from _read_json(source, roles, contacts)
    else:
        try:
            with open_table(source, (twcs.SCHEMA, table.SCHEMA)) as opened:
                reader = twcs if opened.header.schema is twcs.SCHEMA else table
                yield from reader.chats(source, opened, roles)
        except NoHeaderError:
            if named or is_workbook(source):
                raise
            if text.has_speakers(source, roles):
                yield from text.chats(source, roles)
            elif json_records.has_json_lines(source):
                yield from _read_json(source, roles, contacts)
            else:
                raise


def _read_json(source: Source, roles: Roles, contacts: connect.Contacts) -> Iterator[RawChat]:
    vendor = source.layout.format if source.layout.format in _VENDOR_KEYS.values() else None

    def other(line: int, document: bytes) -> RawChat | None:
        match vendor or _vendor(document):
            case "connect":
                contacts.add(document, roles, source.name, line)
                return None
            case "ccai":
                return ccai.chat(document, roles)
            case "intercom":
                return intercom.chat(document, roles)
        return messages.chat(document, roles)

    return json_records.records(source, None if vendor or roles.said else _OWN, other)


def _vendor(document: bytes) -> str | None:
    keys = json_records.keys(document)
    return None if "messages" in keys else next((name for key, name in _VENDOR_KEYS.items() if key in keys), None)
