"""Values that run over several messages: "4111 1111 1111" and then "11", or "mira.novak" and then "@example.com"."""

import re

from ingest.anonymizer.addresses import is_place
from ingest.anonymizer.numbers import NUMBER_WORDS
from ingest.anonymizer.spans import Span, disjoint
from ingest.anonymizer.tokens import Line, Token
from shared.lexicon import Trait, word_set
from shared.placeholders import PLACEHOLDER, Kind

_NUMBERS = (Kind.PHONE, Kind.CARD, Kind.ORDER_ID, Kind.ACCOUNT_ID, Kind.ID, Kind.SECRET, Kind.POSTCODE)
_LEAD_IN = word_set("and then it its is sorry")
_IN_AN_EMAIL = word_set("at dot underscore dash com net org co")
_LONGEST = 8
_AT_THE_END = re.compile(rf"{PLACEHOLDER.pattern}[\s,.-]*$")


def kind_at_the_end(masked_text: str) -> Kind | None:
    found = ">" in masked_text and _AT_THE_END.search(masked_text, max(0, len(masked_text) - 20))
    return Kind(found[1]) if found else None


def with_fragment(line: Line, spans: list[Span], kind: Kind) -> list[Span]:
    """Mask the rest of a short line too, if all of it can be more of a neighbour's value of this kind."""
    if len(line.words) > _LONGEST or (spans and spans[0].end - spans[0].start == len(line.text)):
        return spans
    rest = []
    for token in line.tokens:
        if token.folded not in _LEAD_IN and not any(span.start <= token.start < span.end for span in spans):
            if not _is_part(token, kind, len(line.words)):
                return spans
            rest.append(token)
    return disjoint([*spans, Span(rest[0].start, rest[-1].end, kind)]) if rest else spans


def _is_part(token: Token, kind: Kind, length: int) -> bool:
    if kind in _NUMBERS:
        return token.text.isdecimal() or token.folded in NUMBER_WORDS or (len(token.text) == 1 and length > 1)
    if kind is Kind.ADDRESS:
        return is_place(token) or bool(token.traits & Trait.PROPER and not token.traits & Trait.COMMON)
    unusual = not token.is_word or bool(token.traits & Trait.NAME and not token.traits & Trait.COMMON)
    if kind is Kind.EMAIL:
        return unusual or token.folded in _IN_AN_EMAIL or token.gap in (".", "-")
    return kind is Kind.NAME and length <= 2 and unusual and token.text.isalpha()
