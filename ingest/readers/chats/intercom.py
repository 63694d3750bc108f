"""An Intercom conversation, as its API returns one."""

from typing import Any

from msgspec import Struct

from ingest.readers.building import parse
from ingest.readers.chats.assembly import Line, assemble
from ingest.readers.markup import plain_text
from ingest.readers.times import seconds
from ingest.readers.words import Roles, key
from ingest.records import RawChat
from shared.chat import Role


class _Author(Struct):
    type: Any = None
    id: str | int | None = None
    name: str | None = None
    from_ai_agent: bool | None = None


class _Part(Struct):
    part_type: str | None = None
    body: str | None = None
    author: _Author | None = None
    created_at: float | str | None = None
    delivered_as: str | None = None
    redacted: bool | None = None


class _Parts(Struct):
    conversation_parts: list[_Part]
    total_count: int | None = None


class _Conversation(Struct):
    conversation_parts: _Parts
    id: str | int | None = None
    created_at: float | str | None = None
    source: _Part | None = None


def chat(document: bytes, roles: Roles) -> RawChat | None:
    conversation = parse(_Conversation, document)
    opening = conversation.source or _Part()
    opening.created_at = conversation.created_at
    later = conversation.conversation_parts
    if (later.total_count or 0) > len(later.conversation_parts):
        opening.body = None  # Only the latest parts came, and the first of them is no answer to it.
    parts = {"source": opening} | {
        f"conversation_parts[{place}]": part for place, part in enumerate(later.conversation_parts)
    }
    lines, user_id = [], None
    for where, part in parts.items():
        author = part.author or _Author()
        text = plain_text(part.body) if part.body and _was_sent(part) else None
        if text or key(str(author.type)) in ("user", "lead", "contact", "admin"):
            role = _role(part, author, roles, where)
            lines.append(Line(role, text or None, seconds(part.created_at, f"{where}.created_at"), author.name))
            user_id = user_id or (author.id if role == Role.CUSTOMER else None)
    return assemble(lines, id=conversation.id, user_id=user_id or None)


def _was_sent(part: _Part) -> bool:
    """Notes come under several part types, such as note_and_reopen."""
    return not part.redacted and "note" not in key(part.part_type or "")


def _role(part: _Part, author: _Author, roles: Roles, where: str) -> str:
    automated = part.delivered_as in ("automated", "campaigns_initiated", "operator_initiated")
    role = Role.SYSTEM if key(str(author.type)) == "team" else roles.of(author.type, f"{where}.author.type")
    return Role.SYSTEM if role == Role.AGENT and (automated or author.from_ai_agent) else role
