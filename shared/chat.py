"""A chat after anonymization: the only form in which text is stored or reaches a model."""

import itertools
import re
from collections.abc import Iterator, Sequence
from enum import IntEnum, StrEnum
from typing import NewType, Self

from msgspec import Struct

from shared.placeholders import Kind

Anonymized = NewType("Anonymized", str)
"""Text with placeholders for its personal values."""

WORD = re.compile(r"<[A-Z_]+>|\w+(?:['’]\w+)*")


class Role(StrEnum):
    CUSTOMER = "customer"
    AGENT = "agent"
    SYSTEM = "system"

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return cls.__members__.get(str(value).strip().upper())


class Values(IntEnum):
    """Whose names and numbers a draft of a reply has."""

    ANOTHERS = -1
    UNKNOWN = 0
    THIS_CHATS = 1


class Message(Struct, frozen=True, array_like=True):
    role: Role
    text: Anonymized
    foreign: frozenset[Kind] = frozenset()
    """Kinds of placeholder here that may not stand for this customer's own value: the shop's phone, say."""


class Pair(Struct, frozen=True):
    """An agent's response. Its context is the first `context_length` messages of its chat."""

    context_length: int
    response: Anonymized


class Chat(Struct, frozen=True):
    key: bytes
    """A keyed hash of the platform's id."""
    messages: Sequence[Message]
    pairs: Sequence[Pair] = ()
    issue_type: str | None = None
    sub_issue_type: str | None = None
    user_key: bytes | None = None


def is_spoken(message: Message) -> bool:
    """Whether a person said something: automated and blank lines are no part of a dialog."""
    return message.role is not Role.SYSTEM and bool(message.text.strip())


def spoken(messages: Sequence[Message]) -> list[Message]:
    return list(filter(is_spoken, messages))


def turns(messages: Sequence[Message]) -> Iterator[tuple[int, list[Message]]]:
    """Each run of spoken messages from one side, with the place where it starts."""
    places = (place for place, message in enumerate(messages) if is_spoken(message))
    for _, run in itertools.groupby(places, key=lambda place: messages[place].role):
        turn = list(run)
        yield turn[0], [messages[place] for place in turn]


def merged(turn: Sequence[Message]) -> Message:
    """One side's consecutive messages as one."""
    text = Anonymized(" ".join(message.text.strip() for message in turn))
    return Message(turn[0].role, text, frozenset().union(*(message.foreign for message in turn)))


def words(text: str) -> list[str]:
    """Lower-case words; a placeholder is one word."""
    return [word.lower().replace("’", "'") for word in WORD.findall(text)]
