"""Stretches of a message to mask."""

from collections.abc import Iterable

from msgspec import Struct

from shared.chat import Anonymized
from shared.placeholders import Kind


class Span(Struct):
    start: int
    end: int
    kind: Kind
    own: bool = False
    """Whether the value is clearly this kind of detail of this customer (for AGENT_NAME, of this agent)."""


def disjoint(spans: Iterable[Span]) -> list[Span]:
    """Join spans that overlap, so that all of each is masked. The longer, else the earlier found, gives the kind."""
    joined: list[Span] = []
    for span in sorted(spans, key=lambda span: span.start):
        if joined and span.start < (last := joined[-1]).end:
            longer = span if span.end - span.start > last.end - last.start else last
            joined[-1] = Span(last.start, max(last.end, span.end), longer.kind, longer.own)
        else:
            joined.append(span)
    return joined


def masked(text: str, spans: Iterable[Span]) -> Anonymized:
    """The text with a placeholder for each of the spans, which are disjoint and in order."""
    parts, position = [], 0
    for span in spans:
        parts += [text[position : span.start], span.kind.placeholder]
        position = span.end
    return Anonymized("".join(parts) + text[position:])
