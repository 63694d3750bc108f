"""What a ranker learns from and is measured on: a moment in a chat, and what the agent said next."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from shared.chat import Chat, Message, Role, merged, spoken, turns
from shared.progress import progress
from workers.classifier import Classifier, verdicts
from workers.ranker import Context
from workers.ranker.wording import as_one


@dataclass(frozen=True)
class Example:
    dialog: Sequence[Message]
    place: int
    reply: Message

    @property
    def before(self) -> Sequence[Message]:
        return self.dialog[: self.place]


def agent_turns(chats: Iterable[Chat], with_parts: bool = False) -> Iterator[Example]:
    """Every turn of an agent, openings and closings too. `with_parts` adds each message of a longer turn."""
    for chat in chats:
        dialog = spoken(chat.messages)
        for start, turn in turns(dialog):
            if turn[0].role is Role.AGENT:
                yield Example(dialog, start, merged(turn))
                if with_parts and len(turn) > 1:
                    yield from (Example(dialog, start + n, merged([part])) for n, part in enumerate(turn))


def agent_replies(chats: Iterable[Chat]) -> Iterator[Message]:
    """What the default's library is mined from: each turn as one text, and each message of a longer one."""
    for chat in chats:
        for _, turn in turns(chat.messages):
            if turn[0].role is Role.AGENT:
                yield Message(Role.AGENT, as_one([message.text for message in turn]), merged(turn).foreign)
                yield from turn if len(turn) > 1 else ()


def stored_pairs(chats: Iterable[Chat]) -> Iterator[Example]:
    """The paper's pairs, as ingest built them."""
    for chat in chats:
        dialog = spoken(chat.messages)
        foreign = {start: merged(turn).foreign for start, turn in turns(chat.messages)}
        for pair in chat.pairs:
            reply = Message(Role.AGENT, pair.response, foreign[pair.context_length])
            yield Example(dialog, len(spoken(chat.messages[: pair.context_length])), reply)


def contexts(examples: Sequence[Example], classifier: Classifier | None) -> Iterator[Context]:
    """The issue is what the classifier makes of the chat so far, as in serving; never the chat's label."""
    for start in progress(range(0, len(examples), 256), "Classifying contexts", "batches"):
        conversations = [example.before for example in examples[start : start + 256]]
        for messages, verdict in zip(conversations, verdicts(classifier, conversations), strict=True):
            yield Context(messages, verdict.probabilities)
