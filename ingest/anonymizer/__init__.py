"""Replace personal values with typed placeholders, reading each chat as a conversation."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

import msgspec

from ingest.anonymizer.drafts import Draft, compare_values
from ingest.anonymizer.memory import Memory
from ingest.anonymizer.owners import speaks_of_another
from ingest.anonymizer.phrases import product_phrases
from ingest.anonymizer.reading import Reading, find_values, prepare
from ingest.anonymizer.recall import NAMES, identity, remember_names, remember_spans, with_recalled
from ingest.anonymizer.rules import Rules
from ingest.anonymizer.spans import Span, masked
from ingest.anonymizer.tagger import WEIGHTS_FILE, Tagger, shipped
from ingest.anonymizer.tokens import Line, plain
from shared.chat import Anonymized, Message, Role
from shared.lexicon import WORDS_FILE
from shared.messages import RawMessage
from shared.placeholders import Kind

_FILLABLE = frozenset(Kind) - {Kind.CARD, Kind.SECRET, Kind.ID, Kind.LINK, Kind.DATE, Kind.AMOUNT}


class Masked(msgspec.Struct, frozen=True, gc=False):
    """One message anonymized. `source` and `spans` point at raw text, and go no further than ingest."""

    source: RawMessage
    spans: list[Span]
    message: Message


class Anonymizer:
    def __init__(self, product_titles: Iterable[str] = (), rules: str = "", tagger: Tagger | None = None) -> None:
        titles = sorted(product_titles)
        self._products = product_phrases(titles)
        self._rules = Rules(rules)
        self._tagger = tagger
        self.fingerprint = hashlib.blake2b(_code_digest() + msgspec.json.encode((titles, rules))).digest()
        """Changes with anything that could change how a chat is masked."""

    def mask(
        self,
        conversation: Sequence[RawMessage | Message],
        names: Iterable[str] | None,
        memory: Memory,
        agent_names: Iterable[str] | None = None,
    ) -> list[Masked]:
        """Anonymize the raw messages of a conversation. Those already anonymized only give context."""
        remember_names(names or (), Kind.NAME, memory)
        remember_names(agent_names or (), Kind.AGENT_NAME, memory)
        readings = self._read(conversation)
        for reading in readings:
            if reading.spans:
                remember_spans(reading.line, reading.spans, memory)
                _remember_owners(reading, memory)
        return [self._finish(reading, memory) for reading in readings]

    def mask_drafts(self, texts: Iterable[str], memory: Memory) -> list[Draft]:
        """Anonymize an agent's drafts. The memory learns nothing from them, so no draft affects another."""
        readings = self._read([RawMessage(Role.AGENT, text) for text in texts])
        values = [compare_values(reading.line, reading.spans, memory) for reading in readings]
        return [Draft(self._finish(r, memory).message.text, found) for r, found in zip(readings, values, strict=True)]

    def mask_again(self, message: Message, memory: Memory) -> Message:
        """Mask, in a stored message, the names that the chat has only now revealed."""
        line = Line(message.text)
        spans = self._rules.without_kept(line, with_recalled(line, [], memory))
        return Message(message.role, masked(message.text, spans), message.foreign | {span.kind for span in spans})

    def _read(self, conversation: Sequence[RawMessage | Message]) -> list[Reading]:
        readings = prepare(conversation)
        if self._products or self._rules.patterns:
            for reading in readings:
                reading.spans += self._rules.find(reading.line)
                reading.spans += [Span(*found, Kind.PRODUCT, own=True) for found in self._products.find(reading.line)]
        find_values(readings, self._tagger or shipped())
        for reading in readings:
            if reading.spans:
                reading.spans = self._rules.without_kept(reading.line, reading.spans)
        return readings

    def _finish(self, reading: Reading, memory: Memory) -> Masked:
        """Add what the whole chat tells, and settle whose each value is."""
        message, line = reading.source, reading.line
        if not (spans := with_recalled(line, reading.spans, memory)):
            return Masked(message, spans, Message(message.role, Anonymized(message.text)))
        spans = self._rules.without_kept(line, spans)
        for span in spans:
            if known := memory.kind_of_own(identity(line.text[span.start : span.end], span.kind)):
                if message.role is not Role.CUSTOMER or span.own or span.kind in (Kind.ID, *NAMES):
                    span.kind, span.own = known, True
            elif span.kind is Kind.NAME and not span.own:
                is_agents = (
                    memory.kind_of_word(identity(line.text[span.start : span.end], span.kind)) is Kind.AGENT_NAME
                )
                span.kind = Kind.AGENT_NAME if is_agents else Kind.NAME
            elif message.role is not Role.CUSTOMER and span.kind not in NAMES:
                span.own = False
        foreign = frozenset(span.kind for span in spans if not span.own)
        return Masked(message, spans, Message(message.role, masked(message.text, spans), foreign))


def own_values(messages: Iterable[Masked], memory: Memory) -> dict[Kind, str]:
    """The raw values that may fill a suggestion: each clearly the customer's, and the only one of its kind."""
    values: dict[Kind, str] = {}
    for result in messages:
        for span in result.spans:
            value = plain(result.source.text[span.start : span.end])
            if span.own and memory.has_only_one(span.kind) and memory.kind_of_own(identity(value, span.kind)):
                if span.kind in NAMES:
                    value = value.split()[0]
                    value = value.title() if value.islower() or value.isupper() else value
                values.setdefault(span.kind, value)
    return values


@cache
def _code_digest() -> bytes:
    ingest = Path(__file__).parents[1]
    files = sorted((*ingest.glob("*.py"), *ingest.glob("anonymizer/*.py"), WEIGHTS_FILE, WORDS_FILE))
    return hashlib.sha256(b"".join(path.read_bytes() for path in files)).digest()


def _remember_owners(reading: Reading, memory: Memory) -> None:
    text, by_customer = reading.line.text, reading.source.role is Role.CUSTOMER
    for span in reading.spans:
        if by_customer and span.own:
            span.own = span.kind in _FILLABLE and not (reading.question.about_another or speaks_of_another(text, span))
        if span.own and (by_customer or span.kind is Kind.AGENT_NAME):
            memory.add_own(identity(text[span.start : span.end], span.kind), span.kind)
