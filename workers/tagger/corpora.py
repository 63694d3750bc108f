"""Public corpora as samples. Their names are swapped for made-up ones, so that the context has to be learned."""

import gzip
import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ingest.anonymizer.labels import Labelled
from ingest.anonymizer.reading import by_rule
from ingest.anonymizer.spans import Span, disjoint
from ingest.anonymizer.tokens import Line, Token
from shared.chat import Role
from shared.lexicon import Trait
from shared.placeholders import Kind
from workers.tagger.samples import UNKNOWN, Piece, Sample, asked_by
from workers.tagger.values import Values

Chat = dict[str, Any]

_KINDS = {"person": Kind.NAME, "address": Kind.ADDRESS, "secret": Kind.SECRET, "email": UNKNOWN, "handle": UNKNOWN}
_KINDS |= dict.fromkeys(("id", "card", "phone", "postcode"), Kind.ID)
_EITHER_WAY = ("org", "other", "date")
"""Masking these does no harm, and a firm is often called after a person."""
_TAG = re.compile(r"[@#] ?\w+")
_LOOSE_MARK = re.compile(r" (?=[.,!?:;]|' ?(?:s|t|m|re|ve|ll|d)\b)|(?<=') (?=(?:s|t|m|re|ve|ll|d)\b)")
_PRONOUN = re.compile(r"\b(?:him|he|she|(?<=to )(?:me|them|us)|(?<=with )(?:me|them|you)|(?<=for )(?:me|you))\b(?!')")
_RECURRING = 10
"""Chats in which one answer to a request for a name must occur, to be taken as a name in a corpus with no spans."""


def read(path: Path) -> list[Chat]:
    with gzip.open(path, "rt", encoding="utf-8") if path.suffix == ".gz" else path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def samples(chats: list[Chat]) -> Iterator[Sample]:
    """A corpus with no spans gives its ordinary words as such, and its recurring names."""
    labelled = any("spans" in message for chat in chats for message in chat["messages"])
    names = set() if labelled else _recurring_names(chats)
    ordinary = _never_labelled(chats) if labelled else set()
    for message, asked in _with_questions(chats):
        line, role = Labelled(message["text"]), Role(message["role"])
        line.asked = asked
        spans = _given(message, line, role, ordinary) if labelled else _presumed(line, role, names)
        yield Sample(list(_pieces(message["text"], spans)), role, asked)


def renamed(sample: Sample, values: Values, chance: random.Random) -> Sample:
    """Other names in place of most of its own, and of some of its pronouns."""
    pieces = []
    for piece in sample.pieces:
        if piece.kind is Kind.NAME and chance.random() < 0.7:
            pieces.append(Piece(values.full() if " " in piece.text else values.first(), Kind.NAME))
        elif not piece.kind and (found := _PRONOUN.search(piece.text)) and chance.random() < 0.4:
            before, after = piece.text[: found.start()], piece.text[found.end() :]
            pieces += [Piece(before), Piece(values.name(), Kind.NAME), Piece(after)]
        else:
            pieces.append(piece)
    return Sample(pieces, sample.role, sample.asked)


def _with_questions(chats: list[Chat]) -> Iterator[tuple[Chat, frozenset[Kind]]]:
    for chat in chats:
        question = ""
        for message in chat["messages"]:
            by_customer = message["role"] == Role.CUSTOMER
            yield message, asked_by(question) if by_customer else frozenset()
            question = question if by_customer else message["text"]


def _never_labelled(chats: list[Chat]) -> set[str]:
    """Words that recur, and almost never as a personal value."""
    seen: Counter[str] = Counter()
    personal: Counter[str] = Counter()
    for message in (message for chat in chats for message in chat["messages"]):
        seen.update(Line(message["text"]).words)
        for span in message["spans"]:
            personal.update(Line(message["text"][span["start"] : span["end"]]).words if span["kind"] in _KINDS else ())
    return {word for word, count in seen.items() if count >= 3 and personal[word] < count / 20}


def _given(message: Chat, line: Labelled, role: Role, ordinary: set[str]) -> list[Span]:
    """Labels are often missing, so an unlabelled word that looks personal teaches nothing."""
    kinds = _KINDS | dict.fromkeys(_EITHER_WAY, UNKNOWN)
    spans = [
        Span(span["start"], span["end"], kinds[span["kind"]]) for span in message["spans"] if span["kind"] in kinds
    ]
    doubtful = [Span(*found.span(), UNKNOWN) for found in _TAG.finditer(line.text)]
    suspects = [
        Span(token.start, token.end, UNKNOWN)
        for token, meant in zip(line.tokens, line.meant, strict=True)
        if token.folded == meant and meant not in ordinary and (token.traits & Trait.NAME or not token.is_word)
    ]
    for span in by_rule(line, role) + suspects:
        if not any(span.start < given["end"] and given["start"] < span.end for given in message["spans"]):
            doubtful.append(Span(span.start, span.end, UNKNOWN))
    return disjoint(doubtful + spans)


def _recurring_names(chats: list[Chat]) -> set[str]:
    answers = Counter(
        tuple(line.words)
        for message, asked in _with_questions(chats)
        if Kind.NAME in asked and len((line := Labelled(message["text"])).words) == 2 and message["text"].istitle()
    )
    return {word for words, count in answers.items() if count >= _RECURRING for word in words}


def _presumed(line: Labelled, role: Role, names: set[str]) -> list[Span]:
    spans = [Span(span.start, span.end, UNKNOWN) for span in by_rule(line, role)]
    for token, meant in zip(line.tokens, line.meant, strict=True):
        if token.folded in names and spans and spans[-1].kind is Kind.NAME and spans[-1].end + 1 == token.start:
            spans[-1].end = token.end
        elif token.folded in names:
            spans.append(Span(token.start, token.end, Kind.NAME))
        elif meant == token.folded and _may_be_personal(token):
            spans.append(Span(token.start, token.end, UNKNOWN))
    return disjoint(spans)


def _may_be_personal(token: Token) -> bool:
    if token.text.isdecimal():
        return len(token.text) > 2
    return not token.is_word or bool(token.traits & Trait.NAME and token.is_capitalized and not token.opens_sentence)


def _pieces(text: str, spans: list[Span]) -> Iterator[Piece]:
    """Some corpora put a space before every mark, which nobody types."""
    position = 0
    for span in spans:
        yield from (
            Piece(_LOOSE_MARK.sub("", text[position : span.start])),
            Piece(text[span.start : span.end], span.kind),
        )
        position = span.end
    yield Piece(_LOOSE_MARK.sub("", text[position:]))
