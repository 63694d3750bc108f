"""What a file and live traffic both do to a conversation: add messages, label it, close it."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from ingest.anonymizer import Anonymizer, Masked
from ingest.anonymizer.memory import Memory
from ingest.anonymizer.metadata import mask_label
from ingest.pairs import build_pairs
from shared.chat import Message, Role
from shared.messages import RawMessage
from shared.store.conversations import Conversation, Place

Label = str | int | None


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
    agent_names: Iterable[str] | None = None,
) -> list[Masked]:
    """Anonymize `new` into the history, and return them in order. What they reveal is masked in the rest too."""
    unread = {**_read_again(history, new), **new}
    everything: dict[Place, RawMessage | Message] = {**history, **unread}
    masked = anonymizer.mask([everything[place] for place in sorted(everything)], names, memory, agent_names)
    results = dict(zip(sorted(unread), masked, strict=True))
    if memory.has_new_words:
        history.update({place: anonymizer.mask_again(message, memory) for place, message in history.items()})
    for place, result in results.items():
        message, stored = result.message, history.get(place)
        history[place] = Message(message.role, message.text, message.foreign | stored.foreign) if stored else message
    return [result for place, result in results.items() if place in new]


def _read_again(history: Mapping[Place, Message], new: Mapping[Place, RawMessage]) -> dict[Place, RawMessage]:
    """Customers' stored messages that the new ones may explain.

    These are the ones that overtook a new message, and the one just before, in which a value may have begun.
    """
    if not history or not new:
        return {}
    first = min(new)
    since = max((place for place in history if place < first), default=first)
    since = since if new[first].role is Role.CUSTOMER else first
    return {
        place: RawMessage(message.role, message.text)
        for place, message in history.items()
        if place >= since and message.role is Role.CUSTOMER
    }


def set_labels(conversation: Conversation, issue_type: Label, sub_issue_type: Label, memory: Memory) -> None:
    """With no issue type, the labels stay as they are."""
    labels = ["" if label is None else str(label).strip() for label in (issue_type, sub_issue_type)]
    if labels[0] or not conversation.issue_type:
        conversation.issue_type, conversation.sub_issue_type = (mask_label(x, memory) if x else None for x in labels)


def close(conversation: Conversation) -> None:
    """Make it training data, or bring its pairs up to date."""
    conversation.closed = True
    conversation.pairs = build_pairs(conversation.messages())
