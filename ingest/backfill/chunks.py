"""A backfill's unit of work: a bounded run of chats, anonymized and stored in one transaction."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from ingest.anonymizer import Anonymizer
from ingest.anonymizer.memory import Memory
from ingest.conversation import add_messages, close, place_messages, set_labels
from ingest.records import RawChat
from shared.logs import log
from shared.messages import started_at
from shared.store.backfills import Backfills, Counts, version_of
from shared.store.conversations import Conversation
from shared.store.database import Database
from shared.store.keys import Keys, draw

_CHARACTERS = 200_000
_CHARACTERS_A_MESSAGE = 50
"""What a message costs beside its text."""


class Chunk(Struct, frozen=True):
    backfill: int
    first: int
    """The number of its first chat, counted through the whole input from 0. It names the chunk."""
    chats: list[RawChat]


def in_chunks(backfill: int, chats: Iterable[RawChat]) -> Iterator[Chunk]:
    """Each is about a tenth of a second's work, or one very long chat."""
    chunk, size = Chunk(backfill, 0, []), 0
    for chat in chats:
        chunk.chats.append(chat)
        size += sum(len(message.text) + _CHARACTERS_A_MESSAGE for message in chat.messages)
        if size >= _CHARACTERS:
            yield chunk
            chunk, size = Chunk(backfill, chunk.first + len(chunk.chats), []), 0
    if chunk.chats:
        yield chunk


def store_chunk(chunk: Chunk, anonymizer: Anonymizer, database: Database, keys: Keys) -> None:
    """Merge by id: a changed chat replaces its earlier version. One with no id is known by its messages.

    The counts go into the backfill's ledger in the same transaction, so a chunk that comes twice counts once.
    """
    backfills, counts = Backfills(database), Counts()
    latest: dict[bytes, tuple[int, RawChat, Conversation]] = {}
    for number, chat in enumerate(chunk.chats, chunk.first):
        conversation = _identified(chat, anonymizer.fingerprint, keys)
        conversation.version = version_of(chunk.backfill, number)
        latest[conversation.key] = number, chat, conversation
    # What an earlier run has stored is not anonymized again, so a backfill that resumes soon catches up.
    done = backfills.confirm([conversation for _, _, conversation in latest.values()])
    prepared: list[Conversation] = []
    placeholders: dict[bytes, Counter[str]] = {}
    for key, (number, chat, conversation) in latest.items():
        if key not in done:
            try:
                placeholders[key] = _fill(conversation, chat, anonymizer)
                prepared.append(conversation)
            except Exception as error:
                log.error("chat_failed", chat=number + 1, exc_info=error)
                counts.failed.append(number + 1)
    with backfills.storing(chunk.backfill, chunk.first, prepared, counts) as stored:
        counts.unchanged = len(chunk.chats) - len(stored) - len(counts.failed)
        for conversation in stored:
            counts.add(Counts(1, pairs=len(conversation.pairs or ()), placeholders=placeholders[conversation.key]))


def _identified(chat: RawChat, fingerprint: bytes, keys: Keys) -> Conversation:
    identity = msgspec.json.encode(chat.messages) if chat.id is None else chat.id
    return Conversation(
        key=keys.of("conversation", identity),
        draw=draw(identity),
        user_key=None if chat.user_id is None else keys.of("user", chat.user_id),
        source=keys.of("source", fingerprint + msgspec.json.encode(chat)),
    )


def _fill(conversation: Conversation, chat: RawChat, anonymizer: Anonymizer) -> Counter[str]:
    """Returns the count of each kind of placeholder."""
    conversation.started_at = started_at(chat.messages)
    history, memory = conversation.history, Memory()
    masked = add_messages(history, place_messages(chat.messages), chat.names, anonymizer, memory, chat.agent_names)
    set_labels(conversation, chat.issue_type, chat.sub_issue_type, memory)
    close(conversation)
    content = (list(history.items()), conversation.issue_type, conversation.sub_issue_type)
    encoded = msgspec.json.encode((content, conversation.started_at, conversation.user_key), order="deterministic")
    conversation.digest = hashlib.blake2b(encoded, digest_size=16).digest()
    return Counter(span.kind.value for result in masked for span in result.spans)
