"""Words that say what a value is: in its own message ("order 4021"), or in the agent's question."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ingest.anonymizer.spans import Span
from ingest.anonymizer.tokens import Token
from shared.lexicon import Trait, word_set
from shared.placeholders import PLACEHOLDER, Kind

_NUMBER = r"(?:\ ?(?:id|number|num|no|code)\b|\ ?\#)?"
_LABELS = {
    Kind.USERNAME: r"user[ -]?(?:name|id)|(?:login|screen|display)\ (?:name|id)|gamertag",
    Kind.SECRET: rf"""pass\ ?(?:word|code|phrase)|pwd|pin{_NUMBER}|cvv2?|cvc|otp|ssn|social\ security{_NUMBER}
        |(?:security|secret|memorable)\ (?:question|answer|word|code)|maiden\ name|first\ pet
        |(?:verification|one[ -]time|access|login|digit)\ code""",
    Kind.EMAIL: r"e-?mail(?:\ address|\ id)?",
    Kind.PHONE: rf"(?:(?:tele|cell)?phone|mobile|cell|tel|whatsapp){_NUMBER}|contact\ (?:number|no)|call\ (?:me|us)",
    Kind.ORDER_ID: rf"(?:order|purchase|booking|confirmation|reservation){_NUMBER}",
    Kind.ACCOUNT_ID: rf"(?:account(?!\ holder)|acct?){_NUMBER}|(?:member|membership|customer|policy)\ (?:id|number)",
    Kind.CARD: rf"card{_NUMBER}|iban|last\ (?:4|four)",
    Kind.POSTCODE: r"zip(?:\ ?code)?|post(?:al)?\ ?code",
    Kind.ADDRESS: r"address",
    Kind.DATE: r"date\ of\ birth|dob|birth\ ?(?:day|date)",
    Kind.NAME: r"""(?<!brand\ )(?<!product\ )(?<!item\ )(?<!company\ )(?:sur|first|last|full)?name(?!\ of\ th)
        |account\ holder|(?:who|whom)\ (?:am\ i|do\ i\ have|i['’a ]+m)""",
    Kind.ID: rf"(?:tracking|reference|ticket|case|claim|invoice|passport|licen[cs]e|serial){_NUMBER}|code",
}
_LABEL = re.compile(
    rf"\b(?:{'|'.join(f'(?P<{kind}>{words})' for kind, words in _LABELS.items())})(?![^\W\d])",
    re.IGNORECASE | re.VERBOSE,
)
_REQUEST = re.compile(
    r"\?|\b(?:please|provide|need|give|tell|send|share|confirm|verify|enter|what|(?:can|may|could) (?:i|you))\b",
    re.IGNORECASE,
)
_LINK = r"(?:\s(?:is|was|be|as|for\s(?:it|you)|on\sfile|now|will|should|would|has|been|(?:(?:re)?set|changed)\sto)\b)"
_STATED_VALUE = re.compile(rf"""(?:{_LINK}{{1,4}}\s*[:=]?|\s?[:=]|['’]s)\s*["“']?(?P<value>[^\s"”]+)""", re.I)
_NEXT_VALUE = re.compile(r"""\s["“']?(?P<value>[^\s"”]+)""")
_LABEL_FOLLOWS = re.compile(r"\s(?:is|was)\s(?:my|the)\s", re.IGNORECASE)
RELATIVES = "wife|husband|partner|son|daughter|mother|mom|mum|father|dad|sister|brother|friend|colleague|boss"
_ANOTHER = rf"(?:his|her|their|recipient|{RELATIVES})s?\b"
_ANOTHER_PERSON = re.compile(rf"\b{_ANOTHER}", re.IGNORECASE)
_NOT_MINE = re.compile(rf"\b(?:{_ANOTHER}|(?:your|not|wrong|old)\b)[^.!?]*$", re.IGNORECASE)
_IS_ANOTHERS = re.compile(rf"[\s,(]{{1,3}}(?:(?:is|was|that['’]?s)\s)?(?:my\s)?{_ANOTHER}", re.IGNORECASE)
_STATES = word_set("""
    incorrect invalid expired locked blocked forgotten unknown reset required weak misspelled rejected accepted
    disabled compromised hacked stolen updated secure unavailable successfully temporary associated linked attached
    registered verified confirmed cancelled canceled unique blank sensitive
""")
_FILLERS = word_set("yes yeah yep sure ok okay oh it its is was i think believe that thats the answer um ah alright")
_NO_ANSWER = word_set("""
    no nope not none sorry thanks why what which how wait please hello hi hmm idk done great good fine correct
""")
_FREE_TEXT = (Kind.USERNAME, Kind.SECRET, Kind.ACCOUNT_ID, Kind.ORDER_ID)
_REACH = 30
"""How many characters may stand between a label and its value."""


class Question(NamedTuple):
    kinds: frozenset[Kind]
    about_another: bool


def find_labels(text: str) -> list[Span]:
    return [Span(*found.span(), Kind(str(found.lastgroup))) for found in _LABEL.finditer(text)]


def question_in(turn: Iterable[str]) -> Question:
    """What an agent's turn asks for."""
    requests = " ".join(PLACEHOLDER.sub("", text) for text in turn if _REQUEST.search(text))
    kinds = frozenset(label.kind for label in find_labels(requests))
    return Question(kinds, about_another=bool(kinds and _ANOTHER_PERSON.search(requests)))


def speaks_of_another(text: str, span: Span) -> bool:
    """Whether the words around a customer's value cast doubt on its being theirs: "my wife's email is ..."."""
    before = _NOT_MINE.search(text, max(0, span.start - 40), span.start)
    return bool(before or _IS_ANOTHERS.match(text, span.end))


def label_of(text: str, start: int, end: int) -> Kind | None:
    """What the nearest label before a value, or the one in "... is my order number", calls it."""
    if (follows := _LABEL_FOLLOWS.match(text, end)) and (label := _LABEL.match(text, follows.end())):
        return Kind(str(label.lastgroup))
    before = list(_LABEL.finditer(text, max(0, start - 2 * _REACH), start))
    if before and start - before[-1].end() <= _REACH and not re.search(r"[\d@]", text[before[-1].end() : start]):
        return Kind(str(before[-1].lastgroup))
    return None


def stated_values(text: str, tokens: Sequence[Token]) -> Iterator[Span]:
    """Values that only their label gives away: "my password is tulip", but not "my password is wrong"."""
    by_start = {token.start: token for token in tokens}
    for label in find_labels(text):
        if label.kind not in _FREE_TEXT:
            continue
        stated = _STATED_VALUE.match(text, label.end)
        if not (found := stated or _NEXT_VALUE.match(text, label.end)):
            continue
        start, value = found.start("value"), found["value"].rstrip(".,;?)'")
        token = by_start.get(start)
        if not value or value.startswith("<") or _LABEL.match(text, start):
            continue
        is_credential = label.kind in (Kind.USERNAME, Kind.SECRET)
        if token and all(part.isalpha() for part in re.split("[-/'’]", value.rstrip("!"))):
            ends_message = not text[start + len(value) :].strip(" .!\"'”")
            if token.is_word:
                unusual = not token.traits & Trait.COMMON or (ends_message and token.traits & Trait.NAME)
                hidden = is_credential and stated and unusual and token.folded not in _STATES
            else:
                is_id = value.isupper() or text[label.start : label.end].lower().endswith("id")
                hidden = (stated or ends_message) and (is_credential or is_id)
        else:
            hidden = is_credential and (stated or not value.isalpha()) and any(map(str.isalnum, value))
        if hidden:
            yield Span(start, start + len(value), label.kind, own=True)


def bare_answers(text: str, tokens: Sequence[Token], asked: Collection[Kind]) -> Iterator[Span]:
    """A word or two in answer to a request for a username, a secret or an id."""
    kinds = [kind for kind in _FREE_TEXT if kind in asked]
    answer = [token for token in tokens if token.folded not in _FILLERS]
    if not kinds or not answer or len(text[answer[0].start :].split()) > 3 or _LABEL.match(text):
        return
    common = [token for token in answer if token.traits & Trait.COMMON and not token.traits & Trait.PROPER]
    if Kind.SECRET in asked and (not common or (len(answer) == 1 and answer[0].folded not in _NO_ANSWER)):
        yield Span(answer[0].start, len(text.rstrip(" .")), Kind.SECRET)
    elif len(text[answer[0].start :].split()) == 1 and "@" not in text:
        if Kind.USERNAME in asked and (len(answer) > 1 or not answer[0].is_word) and not text.isupper():
            if any(token.text[0].isalpha() for token in answer):
                yield Span(answer[0].start, answer[-1].end, Kind.USERNAME, own=Kind.NAME not in asked)
