"""Replace personal values with typed placeholders, reading each chat as a conversation."""

import itertools
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ingest.anonymizer.addresses import find_addresses
from ingest.anonymizer.labels import Question, bare_answers, question_in, speaks_of_another, stated_values
from ingest.anonymizer.memory import Memory
from ingest.anonymizer.names import find_names, follows_title, is_used_as_name
from ingest.anonymizer.numbers import find_numbers
from ingest.anonymizer.patterns import find_shapes
from ingest.anonymizer.products import Products
from ingest.anonymizer.spans import Span, disjoint, masked
from ingest.anonymizer.tokens import Token, plain, tokenize
from shared.chat import Message, Role
from shared.lexicon import Trait, fold
from shared.messages import RawMessage
from shared.placeholders import Kind

_NAMES = (Kind.NAME, Kind.AGENT_NAME)
_REMEMBERED = (*_NAMES, Kind.USERNAME, Kind.SECRET)
_FILLABLE = frozenset(Kind) - {Kind.CARD, Kind.SECRET, Kind.ID, Kind.LINK, Kind.DATE, Kind.AMOUNT}


@dataclass(frozen=True)
class Masked:
    """One message anonymized. `source` and `spans` point at raw text, and go no further than ingest."""

    source: RawMessage
    spans: list[Span]
    message: Message


class _Reading(NamedTuple):
    """What a message shows by itself."""

    source: RawMessage
    text: str
    tokens: list[Token]
    spans: list[Span]


class Anonymizer:
    def __init__(self, product_titles: Iterable[str] = ()) -> None:
        self._products = Products(product_titles)

    def mask(
        self, conversation: Sequence[RawMessage | Message], names: Iterable[str] | None, memory: Memory
    ) -> list[Masked]:
        """Anonymize the raw messages of a conversation. Those already anonymized only give context."""
        for name in names or ():
            _remember_words(tokenize(plain(name)), Kind.NAME, memory, certain=False)
        first_pass = []
        for message, question in _with_questions(conversation):
            reading = self._read(message, question.kinds)
            _remember_names(reading, memory)
            _remember_owners(reading, question, memory)
            first_pass.append(reading)
        return [_finish(reading, memory) for reading in first_pass]

    def mask_draft(self, text: str, memory: Memory) -> Message:
        """Anonymize an agent's draft. The memory learns nothing from it, so no draft affects another."""
        return _finish(self._read(RawMessage(Role.AGENT, text), ()), memory).message

    def _read(self, message: RawMessage, asked: Collection[Kind]) -> _Reading:
        tokens = tokenize(text := plain(message.text))
        names, answers = find_names(text, tokens, message.role, asked), bare_answers(text, tokens, asked)
        spans = (  # Where two cover the same words, the first gives the kind.
            *self._products.find(tokens),
            *find_shapes(text),
            *find_addresses(text, tokens, asked),
            *find_numbers(text, tokens, asked),
            *stated_values(text, tokens),
            *((*names, *answers) if Kind.NAME in asked else (*answers, *names)),
        )
        return _Reading(message, text, tokens, disjoint(spans))


def mask_again(message: Message, memory: Memory) -> Message:
    """Mask, in a stored message, the names that the chat has only now revealed."""
    text = plain(message.text)
    spans = _joined(text, list(_recalled(text, tokenize(text), memory)))
    return Message(message.role, masked(message.text, spans), message.foreign | {span.kind for span in spans})


def own_values(messages: Iterable[Masked], memory: Memory) -> dict[Kind, str]:
    """The raw values that may fill a suggestion: each clearly the customer's, and the only one of its kind."""
    values: dict[Kind, str] = {}
    for result in messages:
        for span in result.spans:
            value = plain(result.source.text[span.start : span.end])
            if span.own and memory.has_only_one(span.kind) and memory.kind_of_own(_identity(value, span.kind)):
                if span.kind in _NAMES:
                    value = value.split()[0]
                    value = value.title() if value.islower() or value.isupper() else value
                values.setdefault(span.kind, value)
    return values


def _with_questions(conversation: Sequence[RawMessage | Message]) -> Iterator[tuple[RawMessage, Question]]:
    """Each raw message; for a customer's, with what the other side's latest turn asked for."""
    turn: list[RawMessage | Message] = []
    for by_customer, run in itertools.groupby(conversation, key=lambda message: message.role is Role.CUSTOMER):
        earlier, turn = turn, list(run)
        if raw := [message for message in turn if isinstance(message, RawMessage)]:
            question = question_in(plain(message.text) for message in earlier if by_customer)
            yield from ((message, question) for message in raw)


def _identity(value: str, kind: Kind) -> str:
    """What two spellings of one value have in common. Of a name, that is its first word."""
    return "".join(filter(str.isalnum, fold(value.split()[0] if kind in _NAMES else value)))


def _remember_names(reading: _Reading, memory: Memory) -> None:
    tokens = reading.tokens
    for span in reading.spans:
        if span.kind in _REMEMBERED:
            first, last = (bisect_left(tokens, edge, key=lambda token: token.start) for edge in (span.start, span.end))
            _remember_words(tokens[first:last], span.kind, memory, certain=span.own)


def _remember_owners(reading: _Reading, question: Question, memory: Memory) -> None:
    message, text, _, spans = reading
    for span in spans:
        if message.role is Role.CUSTOMER:
            doubtful = question.about_another or speaks_of_another(text, span)
            span.own = span.own and span.kind in _FILLABLE and not doubtful
        if span.own and (message.role is Role.CUSTOMER or span.kind is Kind.AGENT_NAME):
            memory.add_own(_identity(text[span.start : span.end], span.kind), span.kind)


def _remember_words(tokens: Iterable[Token], kind: Kind, memory: Memory, certain: bool) -> None:
    for token in tokens:
        # A number is masked by its shape wherever it stands, and a hash of a PIN would be easy to undo.
        if len(token.text) > 1 and not any(map(str.isdigit, token.text)):
            if kind in _NAMES or not token.traits & Trait.COMMON:
                memory.add_word(token.folded, kind, certain)


def _finish(reading: _Reading, memory: Memory) -> Masked:
    """Add what the whole chat tells, and settle whose each value is."""
    message, text, tokens, spans = reading
    if memory.has_words:
        spans = _joined(text, disjoint((*spans, *_recalled(text, tokens, memory))))
    for span in spans:
        value = text[span.start : span.end]
        if known := memory.kind_of_own(_identity(value, span.kind)):
            if message.role is not Role.CUSTOMER or span.own or span.kind in (Kind.ID, *_NAMES):
                span.kind, span.own = known, not follows_title(text, span.start)
        elif message.role is not Role.CUSTOMER and span.kind not in _NAMES:
            span.own = False
    foreign = frozenset(span.kind for span in spans if not span.own)
    return Masked(message, spans, Message(message.role, masked(message.text, spans), foreign))


def _recalled(text: str, tokens: Sequence[Token], memory: Memory) -> Iterator[Span]:
    for token in tokens:
        if (kind := memory.kind_of_word(token.folded)) and is_used_as_name(text, token):
            yield Span(token.start, token.end, kind)


def _joined(text: str, spans: Sequence[Span]) -> list[Span]:
    """One span for a first name and a surname that were found apart."""
    joined: list[Span] = []
    for span in spans:
        if joined and span.kind in _NAMES and joined[-1].kind is span.kind and text[joined[-1].end : span.start] == " ":
            joined[-1].end = span.end
        else:
            joined.append(span)
    return joined
