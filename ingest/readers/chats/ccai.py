"""Google Contact Center AI: a conversation with no id, whose first category is its issue."""

from typing import Any

from msgspec import Struct

from ingest.readers.building import parse
from ingest.readers.chats.assembly import Line, assemble
from ingest.readers.words import Roles
from ingest.records import RawChat
from shared.errors import InvalidInputError

_MICROSECONDS_IN_2001 = 1e15


class _Entry(Struct):
    role: Any = None
    text: str | None = None
    start_timestamp_usec: int | None = None


class _Category(Struct):
    display_name: str | None = None


class _Info(Struct):
    categories: list[_Category] | None = None


class _Conversation(Struct):
    entries: list[_Entry]
    conversation_info: _Info | None = None


def chat(document: bytes, roles: Roles) -> RawChat | None:
    """An entry's `user_id` only numbers the speakers within its file, so it is not read."""
    conversation = parse(_Conversation, document)
    if conversation.entries and all(entry.text is None for entry in conversation.entries):
        raise InvalidInputError("entries[0].text is required")
    entries = list(enumerate(conversation.entries))
    if all(entry.start_timestamp_usec is not None for _, entry in entries):
        entries.sort(key=lambda placed: placed[1].start_timestamp_usec or 0)
    lines = [Line(roles.of(e.role, f"entries[{place}].role"), e.text, _time(e)) for place, e in entries if e.text]
    categories = (conversation.conversation_info or _Info()).categories
    return assemble(lines, issue_type=categories[0].display_name if categories else None)


def _time(entry: _Entry) -> float | None:
    """A small count runs from the start of the conversation, and tells no date."""
    count = entry.start_timestamp_usec or 0
    return count / 1e6 if _MICROSECONDS_IN_2001 < count < 100 * _MICROSECONDS_IN_2001 else None
