"""Chats from files: anonymize them, and store them with their pairs."""

import hashlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from ingest.anonymizer import Anonymizer
from ingest.anonymizer.memory import Memory
from ingest.conversation import add_messages, clean_label, close, place_messages
from ingest.records import RawChat
from shared.messages import started_at
from shared.store.conversations import Conversation, Conversations
from shared.store.database import Database
from shared.store.keys import Keys, draw

T = TypeVar("T")

_CHATS_IN_A_TRANSACTION = 200


@dataclass
class Counts:
    stored: int = 0
    """Chats that were new, or replaced another version."""
    unchanged: int = 0
    pairs: int = 0


def store_chats(chats: Iterable[RawChat], anonymizer: Anonymizer, database: Database, keys: Keys) -> Counts:
    """Merge by id: a changed chat replaces its earlier version. One with no id is known by its messages."""
    counts, store = Counts(), Conversations(database)
    for chunk in chunks(chats, _CHATS_IN_A_TRANSACTION):
        prepared = [_prepare(chat, anonymizer, keys) for chat in chunk]
        with store.changing({chat.key: chat.draw for chat in prepared}) as batch:
            for chat in prepared:
                if batch[chat.key].digest == chat.digest:
                    counts.unchanged += 1
                else:
                    batch[chat.key] = chat
                    counts.stored += 1
                    counts.pairs += len(chat.pairs or ())
    return counts


def chunks(records: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(records)
    while chunk := list(itertools.islice(remaining, size)):
        yield chunk


def _prepare(chat: RawChat, anonymizer: Anonymizer, keys: Keys) -> Conversation:
    identity = msgspec.json.encode(chat.messages) if chat.id is None else chat.id
    conversation = Conversation(
        key=keys.of("conversation", identity),
        draw=draw(identity),
        user_key=None if chat.user_id is None else keys.of("user", chat.user_id),
        issue_type=clean_label(chat.issue_type),
        sub_issue_type=clean_label(chat.sub_issue_type),
        started_at=started_at(chat.messages),
    )
    add_messages(conversation.history, place_messages(chat.messages), chat.names, anonymizer, Memory())
    close(conversation)
    content = (list(conversation.history.items()), conversation.issue_type, conversation.sub_issue_type)
    encoded = msgspec.json.encode((content, conversation.started_at, conversation.user_key), order="deterministic")
    conversation.digest = hashlib.blake2b(encoded, digest_size=16).digest()
    return conversation
