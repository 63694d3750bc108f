"""People's names, from the words around them and from the lexicon.

The stronger the cue, the less a word must look like a name: "my name is sunny" is enough, "thanks sunny" needs
a capital or a word that is only ever a name, and with no cue a dictionary word needs a capital mid-sentence.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto

from ingest.anonymizer.labels import RELATIVES
from ingest.anonymizer.spans import Span
from ingest.anonymizer.tokens import Token
from shared.chat import Role
from shared.lexicon import Trait, word_set
from shared.placeholders import Kind


class Cue(Enum):
    OWN_NAME = auto()
    ANY_NAME = auto()
    TITLE = auto()
    INTRODUCTION = auto()
    GREETING = auto()
    MENTION = auto()


_IS = r"(?:\s(?:is|was|should\sbe|would\sbe|will\sbe|listed|as|spelled|spelt)\b){1,3}|['’]?s\b|\s?[:=-]"
_CUES = {
    Cue.OWN_NAME: rf"(?:my\s(?:full\s|first\s)?|^(?:full\s)?)name(?:{_IS})?|call\sme|myself",
    Cue.ANY_NAME: rf"""(?<!brand\s)(?<!user\s)(?<!product\s)(?:sur|last|first)?name(?:\son\s\w+\s\w+)?(?:{_IS}|\sto\b)
        |(?:account|card)\s?holder(?:{_IS})""",
    Cue.TITLE: r"(?:mr|mrs|ms|mx|dr|prof)\b\.?",
    Cue.INTRODUCTION: r"i['’]?m|i\sam|this\sis|it['’]?s\sme|(?:speaking|chatting|talking)\s(?:with|to)",
    Cue.GREETING: r"""hi|hello|hey|dear|thanks|thank\syou|sorry|welcome|bye|goodbye|ok|okay|morning|afternoon
        |evening|regards|sincerely|cheers""",
    Cue.MENTION: rf"""it['’]?s|it\sis|under|name[ds]?|called|miss|ask\sfor|spoke\s(?:with|to)
        |{RELATIVES}""",
}
_CUE = re.compile(
    rf"""\b(?:{"|".join(f"(?P<{cue.name}>{words})" for cue, words in _CUES.items())})(?!\w)[\s,:"“-]{{0,4}}""",
    re.IGNORECASE | re.VERBOSE,
)
_STRONG = (Cue.OWN_NAME, Cue.ANY_NAME, Cue.TITLE)
_SIGNATURE = re.compile(r"(?<!\S)(?:[*^~/]\ ?[A-Z][A-Za-z]{1,14}|[-—]\ ?(?:[A-Z]{2,3}\b|(?P<word>[A-Z][a-z]+)))\s*$")
_PARTICLES = word_set("van von de der den del della di da dos du la le al el bin ibn bint ben mac st")
_SUFFIXES = frozenset(("jr", "sr", "ii", "iii"))
_FILLERS = word_set("yes yeah yep sure ok okay oh hi hello it its is i im i'm am this of course certainly")
_NEVER = word_set("an as he good said made man more best begin early link visa french america")
_AFTER_A_NAME = word_set("and from here i my")
_MONTHS = word_set("january april may june july august")
_FREQUENT = Trait.COMMON | Trait.EVERYDAY
_LONGEST = 5


def find_names(text: str, tokens: Sequence[Token], role: Role, asked: Collection[Kind]) -> Iterator[Span]:
    cues = {found.end(): Cue[str(found.lastgroup)] for found in _CUE.finditer(text)}
    if Kind.NAME in asked and (answer := next((t for t in tokens if t.folded not in _FILLERS), None)):
        if cues.get(answer.start) not in _STRONG:
            cues[answer.start] = Cue.OWN_NAME
    if role is Role.CUSTOMER and _is_bare_name(tokens):
        cues.setdefault(tokens[0].start, Cue.ANY_NAME)
    if role is Role.AGENT and (signature := _SIGNATURE.search(text)):
        if not signature["word"] or not tokens[-1].is_word or _is_name(tokens[-1]):
            yield Span(signature.start(), tokens[-1].end, Kind.AGENT_NAME)
    place = 0
    while place < len(tokens):
        token, cue = tokens[place], cues.get(tokens[place].start)
        if (cue or not token.traits & Trait.COMMON or token.traits & Trait.NAME) and _starts(tokens, place, cue):
            end = _end(tokens, place, cue in (*_STRONG, Cue.INTRODUCTION))
            yield _whose(tokens, place, end, cue, role)
            place = end
        else:
            place += 1


def is_used_as_name(text: str, token: Token) -> bool:
    """For a word known to be someone's name in this chat: "thanks Hope", but not "I hope so"."""
    if not token.traits & Trait.COMMON or (token.text[0].isupper() and not token.opens_sentence):
        return True
    before = _CUE.finditer(text, max(0, token.start - 30), token.start)
    ends_phrase = text[token.end : token.end + 1] in ",.!?"
    return ends_phrase and (not token.start or "," in token.gap or any(c.end() == token.start for c in before))


def _is_name(token: Token) -> bool:
    """Whether the lexicon lists it as a name. A dictionary word must also be listed with a capital."""
    listed = token.traits & Trait.NAME and (token.traits & Trait.PROPER or not token.is_word)
    return bool(listed) and len(token.text) > 1 and token.folded not in _NEVER


def _is_strange(token: Token) -> bool:
    """Whether it is letters that the dictionary lacks."""
    return not token.is_word and not any(map(str.isdigit, token.text)) and len(token.text) > 1


def _is_bare_name(tokens: Sequence[Token]) -> bool:
    """Whether a message is a name and perhaps some numbers: the answer to a question that we did not see."""
    said = [token for token in tokens if token.text.isalpha() and token.folded != "and"]
    if not 1 <= len(said) <= 3 or said[0] is not tokens[0] or len(said[0].text) < 3 or said[0].text[1:].isupper():
        return False
    listed = [_is_name(word) and not word.traits & _FREQUENT for word in said]
    # In another language every word is strange, so strangeness alone counts only for one or two in Latin letters.
    if not any(listed) and (len(said) > 2 or not said[0].folded.isascii()):
        return False
    return all(known or _is_strange(word) for word, known in zip(said, listed, strict=True))


def _starts(tokens: Sequence[Token], place: int, cue: Cue | None) -> bool:
    token = tokens[place]
    following = tokens[place + 1] if place + 1 < len(tokens) and tokens[place + 1].gap == " " else None
    strange, common = _is_strange(token), token.traits & Trait.COMMON
    given = _is_name(token) and bool(token.traits & Trait.GIVEN_NAME)
    marked = token.is_capitalized and not token.opens_sentence
    surname_follows = following is not None and (
        (_is_strange(following) and (following.is_capitalized or _is_name(following) or cue is not None))
        or (_is_name(following) and (following.is_capitalized or not following.traits & Trait.COMMON))
    )
    if cue is Cue.TITLE and token.is_capitalized and not common:
        return True
    if cue in _STRONG:
        if strange or (token.traits & Trait.NAME and not common):
            return True
        if _is_name(token):
            return marked or surname_follows or following is None or not token.opens_sentence
        return not common and token.text.isalpha() and len(token.text) > 1 and (marked or surname_follows)
    if cue:
        if strange:
            stands_alone = cue is Cue.INTRODUCTION and (following is None or following.folded in _AFTER_A_NAME)
            return _is_name(token) or token.text.istitle() or surname_follows or stands_alone
        if token.traits & Trait.NAME and not common:
            return marked or surname_follows or (given and (following is None or following.folded in _AFTER_A_NAME))
        return _is_name(token) and marked and (surname_follows or not following or cue is Cue.INTRODUCTION)
    if token.folded in _MONTHS and not surname_follows:
        return False
    if strange:
        if given and (token.traits & Trait.PROPER or token.is_capitalized or len(token.text) > 4):
            return len(token.text) > 2
        return surname_follows and following is not None and _is_name(following) and _is_strange(following)
    if token.is_capitalized and given:
        return surname_follows or (marked and (not common or ("," in token.gap and not following)))
    return given and not common and surname_follows


def _end(tokens: Sequence[Token], start: int, expected: bool) -> int:
    """The place after the last word of the name that begins at `start`."""
    end = start + 1
    for place in range(end, min(start + _LONGEST, len(tokens))):
        token, after_initial = tokens[place], len(tokens[place - 1].text) == 1
        if token.gap not in (" ", "  ", "-") and not (after_initial and token.gap in (".", ". ")):
            break
        is_last = place + 1 == len(tokens) or tokens[place + 1].gap != " " or tokens[place + 1].text.isdecimal()
        if token.folded in _PARTICLES or (len(token.text) == 1 and token.text.isalpha() and token.folded != "i"):
            end = place + 1 if is_last else end
            continue
        if token.traits & Trait.COMMON:
            fits = _is_name(token) and (token.is_capitalized or (is_last and place == start + 1))
        elif token.is_word:
            rare = not token.traits & Trait.EVERYDAY
            likely = (token.is_capitalized, rare, expected, is_last and place == start + 1)
            fits = _is_name(token) or sum(likely) >= 2
        else:
            fits = _is_strange(token) or token.folded in _SUFFIXES
        if not fits:
            break
        end = place + 1
    return end


def _whose(tokens: Sequence[Token], start: int, end: int, cue: Cue | None, role: Role) -> Span:
    span = Span(tokens[start].start, tokens[end - 1].end, Kind.NAME)
    following = tokens[end] if end < len(tokens) else None
    possessive = following is not None and following.gap[:1] in ("'", "’")
    introduced = not possessive and (
        cue in (Cue.OWN_NAME, Cue.INTRODUCTION) or (following is not None and following.folded == "here")
    )
    addressed = cue is Cue.GREETING or ("," in tokens[start].gap and (not following or following.gap != " "))
    if role is Role.CUSTOMER:
        # "this is rediculous" is masked to be safe, but nobody should be addressed by it.
        evident = cue is Cue.OWN_NAME or end > start + 1 or _is_name(tokens[start]) or tokens[start].is_capitalized
        span.own = introduced and evident
        span.kind = Kind.AGENT_NAME if cue is Cue.GREETING and not introduced and end == start + 1 else Kind.NAME
    elif introduced:
        span.kind, span.own = Kind.AGENT_NAME, True
    else:
        span.own = addressed
    return span


def follows_title(text: str, start: int) -> bool:
    """After "Ms" stands a surname, which a first name must not fill."""
    cues = _CUE.finditer(text, max(0, start - 8), start)
    return any(cue.end() == start and cue.lastgroup == Cue.TITLE.name for cue in cues)
