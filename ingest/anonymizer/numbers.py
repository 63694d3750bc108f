"""Phone and card numbers, ids and codes. Mask first, then choose the kind: doubt never unmasks a number."""

import re
from collections.abc import Collection, Iterator, Sequence

from ingest.anonymizer.labels import label_of
from ingest.anonymizer.spans import Span
from ingest.anonymizer.tokens import Token
from shared.lexicon import word_set
from shared.placeholders import Kind

_UNIT = r"""(?:%|(?:business\ |working\ )?(?:days?|hours?|hrs?|h|minutes?|mins?|seconds?|secs?|weeks?|wks?|months?
    |years?|yrs?)|miles?|points?|pts|times|items|percent|[ap]\.?m|st|nd|rd|th|[kmgt]b|[kcm]m|kg|lbs?|oz|ml|ft|inch(?:es)?
    |[kgxps]|x{0,2}l)(?![^\W\d])"""
_QUANTITY = re.compile(
    rf"""\d\d?[ap]m-\d\d?[ap]m | \d{{1,2}}:\d\d(?:\ ?[ap]m)?
       | (?:\d{{1,3}}\ ?-\ ?)?(?:\d{{1,3}},\d{{3}}|\d{{1,4}}(?:\.\d)?)[ -]?{_UNIT}
       | \d\d?\ ?-\ ?\d\d? | \d\d?x\d\d? | 24/7""",
    re.IGNORECASE | re.VERBOSE,
)
_DIGITS = re.compile(r"(?:\+\ ?)?\(?\d+(?:(?:\)[ .-]?|\ ?\(|\ ?-\ ?|[ ./])\d+)*")
_CODE = re.compile(r"(?<![^\W_])[^\W_]+(?:[-_.][^\W_]+)*")
_IBAN = re.compile(r"\b[a-z]{2}\d\d(?:\ (?:[a-z]{4}\ (?=\d))?(?=[a-z]*\d)[a-z\d]{1,4}\b){3,8}", re.IGNORECASE)
_PHONE = re.compile(
    r"\+.{8,}|(?:1[ .-]?)?(?:\(\d{3}\)[ -]?|\d{3}[ .-])\d{3}[ .-]\d{4}|0\d{1,4}(?:[ .-]\d{6,8}|(?:[ .-]\d{2,6}){2,4})"
)
_POSTCODE = re.compile(r"\b(?:[a-z]{1,2}\d[a-z\d]?\ \d(?!am|pm|st|nd|rd|th)[a-z]{2}|[a-z]\d[a-z]\ \d[a-z]\d)\b", re.I)
_YEAR = re.compile(r"(?:19|20)\d\d")
_DIGIT_WORDS = word_set("zero oh one two three four five six seven eight nine double triple")
_SHORTEST = 4
"""Digits in a number that is masked with no label: fewer are a size or a count."""


def find_numbers(text: str, tokens: Sequence[Token], asked: Collection[Kind]) -> Iterator[Span]:
    yield from _spoken(text, tokens, asked)
    for token in tokens:  # Booking references and the like may have no digit at all.
        if len(token.text) >= 6 and not token.traits and token.text.isascii() and token.text.isupper():
            if token.text.isalpha() and (len(tokens) == 1 or not text.isupper()):
                yield _typed(text, token.start, token.end, asked, (Kind.ACCOUNT_ID, Kind.ORDER_ID))
    if all(token.text.isalpha() for token in tokens):
        return
    yield from (Span(*found.span(), Kind.CARD) for found in _IBAN.finditer(text))
    yield from (Span(*found.span(), Kind.POSTCODE, own=True) for found in _POSTCODE.finditer(text))
    quantities = {found.start(): found.end() for found in _QUANTITY.finditer(text)}
    yield from _digit_runs(text, quantities, asked, len(tokens))
    yield from _codes(text, quantities, asked)
    yield from _spaced_codes(text, tokens, quantities, asked)


def _digit_runs(text: str, quantities: dict[int, int], asked: Collection[Kind], length: int) -> Iterator[Span]:
    for found in _DIGITS.finditer(text):
        start, end = found.span()
        digits = [int(character) for character in found[0] if character.isdecimal()]
        if text[start] == "(" and ")" not in found[0]:
            start += 1
        if quantities.get(start, 0) >= end or (text[start - 1 : start] == ":" and text[start - 2].isdigit()):
            if len(digits) < 7:
                continue
        if len(digits) >= _SHORTEST:
            yield _typed(text, start, end, asked, _kinds_of_digits(digits), _kind_by_shape(text[start:end], digits))
        elif len(digits) == 3:
            label = label_of(text, start, end)
            if label in (Kind.SECRET, Kind.ID, Kind.ORDER_ID, Kind.ACCOUNT_ID) or (
                length <= 3 and {Kind.SECRET, Kind.CARD, Kind.PHONE}.intersection(asked)
            ):
                yield _typed(text, start, end, asked, (Kind.SECRET, Kind.CARD, Kind.ORDER_ID, Kind.ACCOUNT_ID))


def _codes(text: str, quantities: dict[int, int], asked: Collection[Kind]) -> Iterator[Span]:
    """Mixes of letters and digits."""
    for found in _CODE.finditer(text):
        code = found[0]
        if len(code) < 4 or quantities.get(found.start(), 0) >= found.end():
            continue
        if any(map(str.isdigit, code)) and any(map(str.isalpha, code)):
            ids = (Kind.ACCOUNT_ID, Kind.ORDER_ID, Kind.SECRET)
            kinds = (*ids, Kind.USERNAME) if code.isupper() else (Kind.USERNAME, *ids)
            yield _typed(text, *found.span(), asked, kinds)


def _spaced_codes(
    text: str, tokens: Sequence[Token], quantities: dict[int, int], asked: Collection[Kind]
) -> Iterator[Span]:
    """Codes in pieces, as they are dictated: "kyf 176", "c 4 rt 42"."""
    run: list[Token] = []
    for token in (*tokens, None):
        is_piece = token is not None and _is_piece(token)
        if run and not (token and is_piece and token.gap == " "):
            start, end = run[0].start, run[-1].end
            digits = sum(len(piece.text) for piece in run if piece.text.isdecimal())
            letters = end - start - digits - (len(run) - 1)
            measures = len(run) == 2 and quantities.get(start, 0) >= end
            if digits and letters and digits + letters >= 5 and not measures:
                yield _typed(text, start, end, asked, (Kind.ORDER_ID, Kind.ACCOUNT_ID, Kind.SECRET))
            run = []
        run += [token] if token and is_piece else []


def _is_piece(token: Token) -> bool:
    if len(token.text) == 1:
        return token.folded not in "aiu"
    return token.text.isdecimal() or (len(token.text) <= 4 and token.text.isalpha() and not token.is_word)


def _spoken(text: str, tokens: Sequence[Token], asked: Collection[Kind]) -> Iterator[Span]:
    """Digits said as words."""
    run: list[Token] = []
    for token in (*tokens, None):
        if token and (token.folded in _DIGIT_WORDS or (run and token.text.isdecimal())):
            run.append(token)
            continue
        if len(run) >= 3 and any(word.folded != "oh" for word in run):
            yield _typed(text, run[0].start, run[-1].end, asked, _kinds_of_digits([0] * len(run)))
        run = []


def _typed(
    text: str, start: int, end: int, asked: Collection[Kind], kinds: Sequence[Kind], shape: Kind | None = None
) -> Span:
    """Take the kind from the value's label, else its shape, else what the agent asked for."""
    if shape is not Kind.CARD and (label := label_of(text, start, end)) and label in (*kinds, Kind.ID):
        return Span(start, end, label, own=True)
    if shape:
        return Span(start, end, shape, own=True)
    wanted = [kind for kind in kinds if kind in asked]
    if not wanted and _YEAR.fullmatch(text, start, end):
        return Span(start, end, Kind.DATE)
    return Span(start, end, wanted[0] if wanted else Kind.ID, own=len(wanted) == 1)


def _kinds_of_digits(digits: Sequence[int]) -> tuple[Kind, ...]:
    """What a number of this length may be, likeliest first."""
    ids = (Kind.ORDER_ID, Kind.ACCOUNT_ID)
    if len(digits) <= 6:
        return (Kind.POSTCODE, Kind.SECRET, Kind.CARD, *ids, Kind.DATE, Kind.USERNAME)
    return (*ids, Kind.PHONE, Kind.CARD, Kind.SECRET, Kind.POSTCODE, Kind.DATE, Kind.USERNAME)


def _kind_by_shape(number: str, digits: Sequence[int]) -> Kind | None:
    luhn = sum(sum(divmod(digit * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    if 14 <= len(digits) <= 19 and luhn % 10 == 0:
        return Kind.CARD
    return Kind.PHONE if _PHONE.fullmatch(number) else None
