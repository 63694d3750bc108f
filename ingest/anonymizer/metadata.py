"""Issue labels. They come from a fixed list as a rule, and masking any of that would merge or split issue types."""

from ingest.anonymizer.labels import Labelled
from ingest.anonymizer.memory import Memory
from ingest.anonymizer.numbers import find_numbers
from ingest.anonymizer.patterns import find_shapes
from ingest.anonymizer.spans import Span, disjoint, masked
from shared.chat import Anonymized
from shared.lexicon import Trait
from shared.placeholders import Kind

_LONG_NUMBER = 7


def mask_label(label: str, memory: Memory) -> Anonymized:
    """Only what is plainly personal: an email, a link, a long number in a phrase, or a value known from the chat."""
    line = Labelled(label)
    spans = [span for span in find_shapes(line) if span.kind in (Kind.EMAIL, Kind.LINK)]
    for span in find_numbers(line) if line.has_digit else ():
        is_long = sum(map(str.isdecimal, label[span.start : span.end])) >= _LONG_NUMBER
        if is_long and (" " in label or span.kind in (Kind.PHONE, Kind.CARD)):
            spans.append(span)
    kinds = [*map(memory.kind_of_word, line.words), None]
    for place, token in enumerate(line.tokens):
        is_name = not token.is_word and token.traits & Trait.NAME
        if (kind := kinds[place]) and (is_name or kinds[place - 1] or kinds[place + 1]):
            spans.append(Span(token.start, token.end, kind))
        elif not token.is_word and len(token.text) > 4 and (kind := memory.kind_of_own(token.folded)):
            spans += [Span(token.start, token.end, kind)] if kind is not Kind.PRODUCT else []
    return masked(label, disjoint(spans))
