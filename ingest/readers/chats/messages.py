"""A chat with `messages` in other words than cuecard's: the chat-model layout, or a helpdesk's words for roles."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType

from ingest.readers.building import build, parse
from ingest.readers.layout import NOTE
from ingest.readers.words import Roles
from ingest.records import RawChat
from shared.errors import InvalidInputError


class _Part(Struct):
    text: str | None = None


class _Message(Struct):
    role: Any = None
    text: str | UnsetType = UNSET
    content: str | list[_Part | str] | UnsetType | None = UNSET
    tool_calls: Any = None
    seq: Any = None
    sent_at: Any = None


class _Chat(Struct):
    messages: list[_Message]


def chat(document: bytes, roles: Roles) -> RawChat | None:
    """None if it holds only tool calls, images and the like."""
    given, messages = parse(_Chat, document).messages, []
    for place, message in enumerate(given):
        role = roles.of(message.role, f"messages[{place}].role")
        if role != NOTE and (text := _text(message, place)) is not None:
            messages.append({"role": role, "text": text, "seq": message.seq, "sent_at": message.sent_at})
    if given and not messages:
        return None
    fields = parse(dict[str, Any], document)
    return build(RawChat, **{name: fields.get(name) for name in RawChat.__struct_fields__} | {"messages": messages})


def _text(message: _Message, place: int) -> str | None:
    if isinstance(message.text, str):
        return message.text
    if isinstance(message.content, list):
        texts = (part if isinstance(part, str) else part.text for part in message.content)
        return "\n".join(filter(None, texts)) or None
    if message.content is UNSET and not message.tool_calls:
        raise InvalidInputError(f"messages[{place}].text is required")
    return message.content if isinstance(message.content, str) else None
