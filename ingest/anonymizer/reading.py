"""The first pass over a chat: what each message shows by itself, given what was asked and what came just before."""

from collections.abc import Sequence

from msgspec import Struct

from ingest.anonymizer.addresses import find_addresses
from ingest.anonymizer.credentials import bare_answers, stated_values
from ingest.anonymizer.fragments import kind_at_the_end, with_fragment
from ingest.anonymizer.labels import NO_QUESTION, Labelled, Question, question_in
from ingest.anonymizer.numbers import find_dictated, find_numbers
from ingest.anonymizer.owners import signature
from ingest.anonymizer.patterns import find_shapes
from ingest.anonymizer.spans import Span, disjoint, masked
from ingest.anonymizer.tagger import Tagger
from ingest.anonymizer.tags import spans_of
from shared.chat import Message, Role
from shared.messages import RawMessage


class Reading(Struct, gc=False):
    source: RawMessage
    line: Labelled
    question: Question
    follows: "Reading | Message | None"
    """The message just before, if the customer wrote both."""
    spans: list[Span] = []


def prepare(conversation: Sequence[RawMessage | Message]) -> list[Reading]:
    """The raw messages, with no spans yet. A customer's has what the other side's latest turn asked for."""
    readings: list[Reading] = []
    turn: list[Labelled | str] = []
    question: Question | None = None
    before: Reading | Message | None = None
    for message in conversation:
        if message.role is not Role.CUSTOMER:
            if before:
                turn, question, before = [], None, None
            if isinstance(message, RawMessage):
                readings.append(Reading(message, Labelled(message.text), NO_QUESTION, None))
            turn.append(readings[-1].line if isinstance(message, RawMessage) else message.text)
        elif isinstance(message, RawMessage):
            question = question or question_in(map(_labelled, turn))
            reading = Reading(message, Labelled(message.text), question, before)
            reading.line.asked = question.kinds
            if before and (kind := _labelled(before.line if isinstance(before, Reading) else before.text).announces()):
                reading.line.asked |= {kind}
            readings.append(before := reading)
        else:
            before = message
    return readings


def find_values(readings: Sequence[Reading], tagger: Tagger) -> None:
    """Add to each reading's spans. Where two cover the same words, the first gives the kind."""
    for reading in readings:
        reading.spans += by_rule(reading.line, reading.source.role)
    for tag in tagger.tag([reading.line for reading in readings], [reading.source.role for reading in readings]):
        reading = readings[tag.line]
        reading.spans += spans_of(tag, reading.line, reading.source.role, reading.spans)
    for reading in readings:
        if reading.line.asked:
            reading.spans += bare_answers(reading.line)
        if len(reading.spans) > 1:
            reading.spans = disjoint(reading.spans)
        if reading.follows:
            _join_fragments(reading.follows, reading)


def by_rule(line: Labelled, role: Role) -> list[Span]:
    spans = find_shapes(line)
    if line.has_digit:
        spans += (*find_addresses(line), *find_numbers(line))
    spans += find_dictated(line)
    if line.labels:
        spans += stated_values(line)
    return spans + signature(line) if role is Role.AGENT else spans


def _labelled(line: Labelled | str) -> Labelled:
    return Labelled(line) if isinstance(line, str) else line


def _join_fragments(earlier: Reading | Message, later: Reading) -> None:
    """A value that ends one message may go on in the next, and one that begins a message may have begun before."""
    if isinstance(earlier, Message):
        ending = kind_at_the_end(earlier.text)
    else:
        ending = kind_at_the_end(masked(earlier.source.text, earlier.spans) if earlier.spans else earlier.source.text)
        if later.spans and later.line.place(later.spans[0].start) == 0:
            earlier.spans = with_fragment(earlier.line, earlier.spans, later.spans[0].kind)
    if ending:
        later.spans = with_fragment(later.line, later.spans, ending)
