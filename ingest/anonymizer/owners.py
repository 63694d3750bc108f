"""Whose a value is. Only one that is clearly the customer's own may fill a suggestion."""

import re
from enum import Enum, auto

from ingest.anonymizer.labels import ANOTHER, RELATIVES, Labelled
from ingest.anonymizer.spans import Span
from ingest.anonymizer.tokens import Line, Token
from shared.chat import Role
from shared.lexicon import Trait, word_set
from shared.placeholders import Kind


class Cue(Enum):
    OWN_NAME = auto()
    INTRODUCTION = auto()
    GREETING = auto()
    MENTION = auto()


_IS = r"(?:\s(?:is|was|should\sbe|would\sbe|will\sbe|listed|as|spelled|spelt)\b){1,3}|'?s\b|\s?[:=-]"
_CUES = {
    Cue.OWN_NAME: rf"(?:my\s(?:full\s|first\s)?|^(?:full\s)?)name(?:{_IS})?|call\sme|myself",
    Cue.INTRODUCTION: r"i'?m|i\sam|this\sis|it'?s\sme|(?:speaking|chatting|talking)\s(?:with|to)",
    Cue.GREETING: r"""hi|hello|hey|dear|thanks|thank\syou|sorry|welcome|bye|goodbye|ok|okay|morning|afternoon
        |evening|regards|sincerely|cheers""",
    Cue.MENTION: rf"it'?s|it\sis|under|name(?:d|{_IS})?|called|miss|ask\sfor|spoke\s(?:with|to)|{RELATIVES}",
}
_CUE = re.compile(
    rf"""\b(?:{"|".join(f"(?P<{cue.name}>{words})" for cue, words in _CUES.items())})[\s,:"“-]{{0,4}}$""",
    re.IGNORECASE | re.VERBOSE,
)
_CUE_CHARACTERS = 26
TITLES = word_set("mr mrs ms mx dr prof")
_FILLERS = word_set("yes yeah yep sure ok okay oh hi hello it its is i im i'm am this of course certainly")
_SIGNATURE = re.compile(r"(?<!\S)(?:[*^~/]\ ?[A-Z][A-Za-z]{1,14}|[-—]\ ?[A-Z]{2,3})\s*$")
_NOT_MINE = re.compile(rf"\b(?:{ANOTHER}|(?:your|not|wrong|old)\b)[^.!?]*$", re.IGNORECASE)
_IS_ANOTHERS = re.compile(rf"[\s,(]{{1,3}}(?:(?:is|was|that'?s)\s)?(?:my\s)?{ANOTHER}", re.IGNORECASE)


def cue_before(text: str, start: int) -> Cue | None:
    found = _CUE.search(text, max(0, start - _CUE_CHARACTERS), start)
    return Cue[str(found.lastgroup)] if found else None


def name_span(line: Labelled, first: int, stop: int, role: Role) -> Span:
    """The name in these words, as the customer's, an agent's, or somebody's."""
    first = with_title(line, first)
    tokens, span = line.tokens, Span(*line.extent(first, stop), Kind.NAME)
    opening, following = tokens[first], tokens[stop] if stop < len(tokens) else None
    answers = Kind.NAME in line.asked and first < 5 and _FILLERS.issuperset(line.words[:first])
    cue = Cue.OWN_NAME if answers else cue_before(line.text, span.start)
    possessive = line.parts[2 * stop].startswith("'")
    introduced = not possessive and (
        cue in (Cue.OWN_NAME, Cue.INTRODUCTION) or (following is not None and following.folded == "here")
    )
    if role is Role.CUSTOMER:
        # "this is rediculous" may be masked to be safe, but nobody should be addressed by it.
        evident = cue is Cue.OWN_NAME or stop > first + 1 or opening.traits & Trait.NAME or opening.is_capitalized
        span.own = introduced and bool(evident) and opening.folded not in TITLES
        span.kind = Kind.AGENT_NAME if cue is Cue.GREETING and not introduced and stop == first + 1 else Kind.NAME
    elif introduced or (following is None and opening.gap.endswith((" -", "- ", "\n"))):
        span.kind, span.own = Kind.AGENT_NAME, introduced
    else:
        set_off = "," in opening.gap or (not first and "," in line.parts[2 * stop])
        span.own = cue is Cue.GREETING or (set_off and (not following or following.gap != " "))
    return span


def with_title(line: Line, first: int) -> int:
    """A title goes with its name. Left in a reply, "Mr" would be offered for every customer."""
    return first - (first > 0 and line.words[first - 1] in TITLES and not line.parts[2 * first].strip(". "))


def signature(line: Line) -> list[Span]:
    """An agent's initials at the end of a line: "^JK"."""
    if len(line.parts) < 3 or line.parts[-3] == " ":
        return []
    found = _SIGNATURE.search(line.text, max(0, len(line.text) - 24))
    return [Span(found.start(), line.edges[-2], Kind.AGENT_NAME)] if found else []


def is_used_as_name(text: str, token: Token) -> bool:
    """For a word known to be someone's name in this chat: "thanks Hope", but not "I hope so"."""
    if not token.traits & Trait.COMMON or (token.text[0].isupper() and not token.opens_sentence):
        return True
    cue, ends_phrase = cue_before(text, token.start), text[token.end : token.end + 1] in ",.!?"
    return cue is Cue.OWN_NAME or (ends_phrase and (not token.start or "," in token.gap or bool(cue)))


def speaks_of_another(text: str, span: Span) -> bool:
    """Whether the words around a customer's value cast doubt on its being theirs: "my wife's email is ..."."""
    before = _NOT_MINE.search(text, max(0, span.start - 40), span.start)
    return bool(before or _IS_ANOTHERS.match(text, span.end))
