"""Postal addresses: a street, or a house number where an address is expected, and the places that follow.

The tagger finds the looser forms. This grammar makes sure of the usual ones, and of their whole extent.
"""

import re
from collections.abc import Iterator, Sequence

from ingest.anonymizer.labels import Labelled
from ingest.anonymizer.memo import Memo
from ingest.anonymizer.spans import Span
from ingest.anonymizer.tokens import Token
from shared.lexicon import Trait, word_set
from shared.placeholders import Kind

_STREETS = word_set("""
    street st road rd avenue ave av lane ln drive dr boulevard blvd court ct place pl way terrace circle cir highway
    hwy parkway pkwy square sq trail crescent close gardens grove loop plaza alley row nagar marg
""")
_STREETS_FIRST = word_set("rue calle avenida rua viale piazza carrer")
_STREET_ENDING = re.compile(r"\w{3,}(?:strasse|straat|gasse|platz|weg|laan|gatan|vagen|vej|katu)")
_NAMES_A_STREET = Memo(lambda word: word in (*_STREETS, *_STREETS_FIRST, "box") or _STREET_ENDING.fullmatch(word))
_PARTS = word_set("apt apartment unit suite ste flat floor building box north south east west new city")
_BREAKS = word_set("""
    a an and are as at but by can days for from have hours i if in instead is it items minutes my not of on or
    please so thank thanks that the this times to was weeks with you your
""")
_LONGEST = 14
"""Tokens in an address."""


def find_addresses(line: Labelled) -> Iterator[Span]:
    if not _is_expected(line) and not any(map(_NAMES_A_STREET.__getitem__, line.words)):
        return
    tokens, place = line.tokens, 0
    while place < len(tokens):
        if street_end := _street_end(line, place):
            end = tail_end(tokens, street_end, place + _LONGEST)
            yield Span(tokens[place].start, tokens[end - 1].end, Kind.ADDRESS, own=True)
            place = end
        else:
            place += 1


def may_be_address(line: Labelled, first: int, stop: int) -> bool:
    """Frequent words alone are one only where one is expected."""
    frequent = Trait.COMMON | Trait.EVERYDAY
    return any(is_place(token) or not token.traits & frequent for token in line.tokens[first:stop]) or _is_expected(
        line
    )


def _is_expected(line: Labelled) -> bool:
    return Kind.ADDRESS in line.asked or any(label.kind is Kind.ADDRESS for label in line.labels[:20])


def _street_end(line: Labelled, start: int) -> int | None:
    """If a street address starts at this token, the place after its street."""
    tokens = line.tokens
    first = tokens[start]
    if not first.text[0].isdigit():
        if first.folded == "box" and start and tokens[start - 1].folded in ("po", "o"):
            return start + 1
        if first.folded in _STREETS_FIRST or (not first.is_word and _STREET_ENDING.fullmatch(first.folded)):
            numbered = (at for at in range(start + 1, min(start + 6, len(tokens))) if tokens[at].text[0].isdigit())
            return next(numbered, None)
        return None
    street = []
    for token in tokens[start + 1 : start + 6]:
        if token.folded in _BREAKS or token.gap.strip(" .,-/"):
            break
        street.append(token)
    for count, token in enumerate(street):
        if token.folded in (_STREETS if count else _STREETS_FIRST):
            return start + count + 2 if count else start + min(len(street), 4) + 1
    if len(street) >= 2 and len(first.text) <= 6 and street[0].text.isalpha() and first.gap[-1:] != "$":
        if line.label_of(first.start, first.end) is Kind.ADDRESS or (Kind.ADDRESS in line.asked and start <= 3):
            return start + min(len(street), 3) + 1
    return None


def tail_end(tokens: Sequence[Token], start: int, limit: int) -> int:
    """Go on through flat, town and region: to a postcode if one is near, else while words look like places."""
    end, unbroken = start, True
    for place in range(start, min(limit, len(tokens))):
        token = tokens[place]
        following = tokens[place + 1] if place + 1 < len(tokens) else None
        if token.gap.strip(" .,-/#\n") or (following and following.gap.startswith(":")):
            break
        if token.folded in _BREAKS:
            if token.folded != "in" and not (token.folded == "or" and following and _is_postcode(following)):
                break  # "in" may lead to a town, and both are also states.
        elif _is_postcode(token):
            end, unbroken = place + 1, following is not None and not following.is_word
        elif unbroken and is_place(token):
            end = place + 1
        else:
            unbroken = False
    return end


def _is_postcode(token: Token) -> bool:
    return token.text.isdecimal() and 4 <= len(token.text) <= 6


def is_place(token: Token) -> bool:
    named = token.is_capitalized and (token.traits & Trait.PROPER or not token.opens_sentence)
    return bool(named) or not token.is_word or token.folded in _PARTS or token.folded in _STREETS
