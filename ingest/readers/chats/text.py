"""Plain text: a message begins with its speaker and a colon, and runs to the next speaker."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from ingest.readers.chats.assembly import Line, assemble
from ingest.readers.layout import TEXT
from ingest.readers.sources import FileError, Numbered, Source
from ingest.readers.words import USUAL_ROLES, Roles, is_label, key
from ingest.records import RawChat
from shared import limits
from shared.chat import Role
from shared.errors import InvalidInputError, TooLargeError

_STAMP = r"(?:[\[(]\d[\d:/.,TZAPMapm +-]{2,32}[\])] ?)"
_OPENING = re.compile(
    rf"\s*+{_STAMP}?(?P<word>[^\W\d][\w -]{{0,30}}?) ?(?:{_STAMP}|\((?P<name>[^()]{{1,60}})\) ?)?[:\uff1a](?!//)"
)
_DIVIDER = re.compile(r"([-=*_#])\1\1+(?:.{0,80}\1)?|(?:#+ )?(?:chat|conversation|transcript) #?\d{1,20}:?", re.I)
_COLOUR = re.compile(r"\x1b\[[\d;]{0,20}m")
_IN_MESSAGES = {"contact", "lead", "support", "tool", "function", "developer", "trigger", "inbound", "outbound"}
"""Words for roles that are likelier to begin a line of a message, as in "Contact: 555 0100"."""


class _Piece(NamedTuple):
    """A line that is not blank."""

    number: int
    gap: int
    """The blank lines before it."""
    text: str
    opened: Line | None
    """The message that it begins."""
    label: str | None
    """The key of the word before its colon, unless --role has settled what that means."""


def has_speakers(source: Source, roles: Roles) -> bool:
    return any(piece.opened for piece in _pieces(source.head(), roles))


def chats(source: Source, roles: Roles) -> Iterator[RawChat]:
    """A chat ends at a divider, or at more blank lines than stand between its messages. Titles are skipped."""
    if source.head() and not has_speakers(source, roles):
        raise FileError(1, "no line begins with Customer:, CX: or Auto:; name other speakers with --role WORD=ROLE")
    usual_gap = _usual_gap(_pieces(source.head(), roles))
    numbered = _by_chat(_pieces(source, roles), usual_gap)
    for _, group in itertools.groupby(numbered, lambda pair: pair[0]):
        pieces = (piece for _, piece in group)
        first = next(pieces)
        with source.record(first.number):
            if chat := _chat(itertools.chain([first], pieces), source):
                yield chat


def _pieces(lines: Iterable[Numbered], roles: Roles) -> Iterator[_Piece]:
    gap = 0
    for number, line in lines:
        if not (text := _COLOUR.sub("", line).strip()):
            gap += 1
            continue
        opened = label = None
        if opening := _OPENING.match(text):
            word = key(opening["word"])
            role = roles.said.get(word) or (TEXT if word in _IN_MESSAGES else USUAL_ROLES.get(word))
            if role != TEXT and word not in roles.said and is_label(opening["word"], spaces=True):
                label = word
            if role and role != TEXT:
                opened = Line(role, text[opening.end() :].strip(), name=opening["name"])
        yield _Piece(number, gap, text, opened, label)
        gap = 0


def _usual_gap(head: Iterable[_Piece]) -> int:
    pairs = itertools.pairwise(itertools.dropwhile(lambda piece: not piece.opened, head))
    return min((piece.gap for above, piece in pairs if piece.opened and not _DIVIDER.fullmatch(above.text)), default=0)


def _by_chat(pieces: Iterable[_Piece], usual_gap: int) -> Iterator[tuple[int, _Piece]]:
    """A divider counts only right before a speaker: elsewhere it is part of a message, as above a signature."""
    count = 0
    dividers: list[_Piece] = []
    for piece in pieces:
        if _DIVIDER.fullmatch(piece.text):
            dividers = [*dividers[-2:], piece]
            continue
        if piece.opened:
            count += bool(dividers) or piece.gap > usual_gap
        else:
            yield from ((count, divider) for divider in dividers)
        dividers = []
        yield count, piece


def _chat(pieces: Iterable[_Piece], source: Source) -> RawChat | None:
    messages: list[tuple[Line, list[str]]] = []
    labelled = []
    size = 0
    for piece in pieces:
        size += len(source.check_text(piece.text)) + piece.gap
        if size > limits.DOCUMENT_BYTES:
            raise TooLargeError(f"larger than the limit of {limits.DOCUMENT_BYTES:,} bytes; put --- between chats")
        if piece.opened:
            messages.append((piece.opened, [piece.opened.text or ""]))
        elif messages:
            messages[-1][1].append("\n" * piece.gap + piece.text)
        if piece.label:
            labelled.append(piece)
    if doubtful := next(_doubtful(labelled, {line.role for line, _ in messages}), None):
        # The word is not repeated here, since it may well be the speaker's name.
        raise InvalidInputError(
            f"line {doubtful.number} may or may not begin with a speaker; say what the word before its colon means "
            f"with --role WORD=ROLE, or with --role WORD={TEXT} that it is part of a message"
        )
    for line, texts in messages:
        line.text = "\n".join(texts).strip()
    return assemble([line for line, _ in messages])


def _doubtful(labelled: list[_Piece], roles: set[str]) -> Iterator[_Piece]:
    """An unknown word that recurs or may be the side that is missing, and a second word for the one customer."""
    counts = Counter(piece.label for piece in labelled)
    one_sided = bool(roles) and not {Role.CUSTOMER, Role.AGENT} <= roles
    yield from (piece for piece in labelled if not piece.opened and (one_sided or counts[piece.label] > 1))
    customers = [piece for piece in labelled if piece.opened and piece.opened.role == Role.CUSTOMER]
    yield from (piece for piece in customers if piece.label != customers[0].label)
