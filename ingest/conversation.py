"""What a file and live traffic both do to a conversation: place new messages, label it, close it."""

from collections.abc import Collection, Sequence

from ingest.pairs import build_pairs
from shared.messages import RawMessage
from shared.store.conversations import Conversation, Place


def place_messages(messages: Sequence[RawMessage], taken: Collection[Place] = ()) -> dict[Place, RawMessage]:
    """Give each new message its place. One whose `seq` is taken is a repeat, and gets none."""
    placed: dict[Place, RawMessage] = {}
    last = max(taken, default=(-1, 0))
    for message in messages:
        place = (last[0], last[1] + 1) if message.seq is None else (message.seq, 0)
        if place not in taken:
            placed.setdefault(place, message)
        last = max(last, place)
    return placed


def clean_label(label: str | int | None) -> str | None:
    return None if label is None else str(label).strip() or None


def close(conversation: Conversation) -> None:
    """Make it training data, or bring its pairs up to date."""
    conversation.closed = True
    conversation.pairs = build_pairs(conversation.messages())
