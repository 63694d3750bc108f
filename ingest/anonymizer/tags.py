"""From the tagger's runs of words to spans. It masks on slight suspicion, so what cannot be a value is trimmed here."""

import itertools
from collections.abc import Iterator, Sequence

from ingest.anonymizer.addresses import may_be_address, tail_end
from ingest.anonymizer.credentials import bare_answers, is_state
from ingest.anonymizer.labels import Labelled
from ingest.anonymizer.numbers import is_quantity, typed
from ingest.anonymizer.owners import name_span
from ingest.anonymizer.spans import Span
from ingest.anonymizer.tagger import Tag
from shared.chat import Role
from shared.lexicon import word_set
from shared.placeholders import Kind

_IDS = (Kind.ORDER_ID, Kind.ACCOUNT_ID, Kind.SECRET, Kind.CARD, Kind.POSTCODE)
_GLUE = word_set("and or is the to for with of")
"""Words that stand between values far more often than inside one."""


def spans_of(tag: Tag, line: Labelled, role: Role, found: Sequence[Span]) -> list[Span]:
    """`found` is what the rules have masked. They know a value's kind better, where they cover it."""
    spans: list[Span] = []
    for first, stop in _parts(tag, line):
        start, end = line.extent(first, stop)
        if tag.kind is Kind.NAME:
            if Kind.SECRET in line.asked and Kind.NAME not in line.asked and len(line.words) < 10:
                spans += bare_answers(line)  # A mother's maiden name fills no greeting.
            if end - start > 1 or not line.text[start].isascii():
                spans.append(name_span(line, first, stop, role))
        elif _covers(found, start, end) or is_quantity(line.text, start, end):
            continue
        elif tag.kind is Kind.ADDRESS:
            if may_be_address(line, first, stop):
                spans.append(Span(*line.extent(first, tail_end(line.tokens, stop, stop + 4)), Kind.ADDRESS))
        elif tag.kind is Kind.ID:
            spans.append(typed(line, start, end, _IDS))
        elif not all(map(is_state, line.tokens[first:stop])):
            spans.append(Span(start, end, tag.kind))
    return spans


def _parts(tag: Tag, line: Labelled) -> Iterator[tuple[int, int]]:
    """The tag cut at glue and labels. An address may hold both, and a name may be a label's word."""

    def is_inside(place: int) -> bool:
        is_label = tag.kind is not Kind.NAME and _covers(line.labels, *line.extent(place, place + 1))
        return not is_label and line.words[place] not in _GLUE

    runs = [list(run) for inside, run in itertools.groupby(range(tag.first, tag.stop), is_inside) if inside]
    if runs and tag.kind is Kind.ADDRESS:
        runs = [runs[0] + runs[-1]]
    return ((run[0], run[-1] + 1) for run in runs)


def _covers(spans: Sequence[Span], start: int, end: int) -> bool:
    """Only the first few are tried, to keep time linear. A miss masks more, never less."""
    return any(span.start <= start and end <= span.end for span in spans[:8])
