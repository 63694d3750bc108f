"""Labelled text, and the changes that make more of it: other capitals, no punctuation, typos."""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ingest.anonymizer.labels import Labelled, question_in
from shared.chat import Role
from shared.placeholders import Kind

UNKNOWN = Kind.LINK
"""Like every kind that the tagger does not name, it marks words that teach nothing either way."""

_PUNCTUATION = re.compile(r"[^\w\s]")
_DECORATIONS = (
    *(("", mark) for mark in (" :)", "!!", "...", " 😊", " 🙏", "??", " ", "\n")),
    *((mark, "") for mark in ("> ", "- ", "* ", " ", "...", "\0\0\0\0\0\0 ")),
    *(('"', '"'), ("(", ")"), ("*", "*"), ("[", "]"), ("'", "'")),
)
_LONG_WORD = re.compile(r"\b[a-z]{4,}\b")


class Piece(NamedTuple):
    text: str
    kind: Kind | None = None


@dataclass
class Sample:
    """One message."""

    pieces: list[Piece]
    role: Role = Role.CUSTOMER
    asked: frozenset[Kind] = field(default_factory=frozenset)

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.pieces)

    def spans(self) -> Iterator[tuple[int, int, Kind]]:
        end = 0
        for piece in self.pieces:
            start, end = end, end + len(piece.text)
            if piece.kind:
                yield start, end, piece.kind


def asked_by(*questions: str) -> frozenset[Kind]:
    return question_in(map(Labelled, questions)).kinds


def retyped(sample: Sample, chance: random.Random) -> Sample:
    """The message as somebody else might have typed it. Now and then the agent's question is lost too."""
    pieces, style = sample.pieces, chance.random()
    if chance.random() < 0.2:
        pieces = [
            piece if piece.kind else Piece(_LONG_WORD.sub(lambda w: _typo(w[0], chance), piece.text))
            for piece in pieces
        ]
    if style < 0.42:
        pieces = [Piece(text.lower(), kind) for text, kind in pieces]
    elif style < 0.46:
        pieces = [Piece(text.upper(), kind) for text, kind in pieces]
    elif style < 0.48:
        pieces = [Piece(text.title(), kind) for text, kind in pieces]
    elif style < 0.54:
        pieces = [Piece(text.lower() if kind else text, kind) for text, kind in pieces]
    if style < 0.18:
        pieces = [Piece(_PUNCTUATION.sub(lambda m: " " * (m[0] in "-/"), text), kind) for text, kind in pieces]
    elif style > 0.46 and chance.random() < 0.7 and pieces:
        text, kind = pieces[0]
        pieces = [Piece(text[:1].upper() + text[1:], kind), *pieces[1:]]
    if chance.random() < 0.08:
        before, after = chance.choice(_DECORATIONS)
        pieces = [Piece(before), *pieces, Piece(after)]
    return Sample(pieces, sample.role, sample.asked if chance.random() < 0.85 else frozenset())


def _typo(word: str, chance: random.Random) -> str:
    if chance.random() > 0.25:
        return word
    place, letter = chance.randrange(1, len(word)), chance.choice("aeioustnrlcdhm")
    before, here, after = word[:place], word[place], word[place + 1 :]
    return before + chance.choice((after, here + here + after, letter + after, after[:1] + here + after[1:]))
