"""What a file and live traffic both do to a conversation: add messages, label it, close it."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from ingest.anonymizer import Anonymizer, Masked, mask_again
from ingest.anonymizer.memory import Memory
from ingest.pairs import build_pairs
from shared.chat import Message, Role
from shared.messages import RawMessage
from shared.placeholders import PLACEHOLDER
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


def add_messages(
    history: dict[Place, Message],
    new: Mapping[Place, RawMessage],
    names: Iterable[str] | None,
    anonymizer: Anonymizer,
    memory: Memory,
) -> list[Masked]:
    """Anonymize `new` into the history, and return them in order. What they reveal is masked in the rest too."""
    unread = {**_early_answers(history, new), **new}
    everything: dict[Place, RawMessage | Message] = {**history, **unread}
    masked = anonymizer.mask([everything[place] for place in sorted(everything)], names, memory)
    results = dict(zip(sorted(unread), masked, strict=True))
    if memory.has_new_words:
        history.update({place: mask_again(message, memory) for place, message in history.items()})
    history.update({place: result.message for place, result in results.items()})
    return [result for place, result in results.items() if place in new]


def _early_answers(history: Mapping[Place, Message], new: Mapping[Place, RawMessage]) -> dict[Place, RawMessage]:
    """Customers' messages that overtook an agent's, and in which nothing was found without that question."""
    question = min((place for place, message in new.items() if message.role is not Role.CUSTOMER), default=None)
    return {
        place: RawMessage(message.role, message.text)
        for place, message in history.items()
        if question and place > question and message.role is Role.CUSTOMER and not PLACEHOLDER.search(message.text)
    }


def clean_label(label: str | int | None) -> str | None:
    return None if label is None else str(label).strip() or None


def close(conversation: Conversation) -> None:
    """Make it training data, or bring its pairs up to date."""
    conversation.closed = True
    conversation.pairs = build_pairs(conversation.messages())
