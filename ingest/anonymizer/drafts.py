"""Whether a draft's names and numbers are this chat's. Once they are placeholders, no model can tell."""

from msgspec import Struct

from ingest.anonymizer.memory import Memory
from ingest.anonymizer.recall import NAMES, identity
from ingest.anonymizer.spans import Span
from ingest.anonymizer.tokens import Line
from shared.chat import Anonymized, Values
from shared.placeholders import Kind

_ONE_EACH = (Kind.NAME, Kind.ORDER_ID, Kind.ACCOUNT_ID, Kind.USERNAME)
"""Not an email or a phone number, since a draft may give the shop's."""


class Draft(Struct, frozen=True):
    text: Anonymized
    values: Values


def compare_values(line: Line, spans: list[Span], memory: Memory) -> Values:
    """`spans` are as the draft alone shows them: one is `own` if the draft gives it as the customer's."""
    found = Values.UNKNOWN
    for span in spans:
        words = (
            line.words[line.place(span.start) : line.place(span.end)] if span.kind in (*NAMES, Kind.USERNAME) else ()
        )
        if memory.knows_any(words) or memory.kind_of_own(identity(line.text[span.start : span.end], span.kind)):
            found = Values.THIS_CHATS if span.kind is not Kind.PRODUCT else found
        elif span.own and span.kind in _ONE_EACH and memory.has_any(span.kind):
            return Values.ANOTHERS
    return found
