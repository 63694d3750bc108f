"""A message as words and the gaps between them, each word with what the lexicon knows of it."""

import itertools
import re
import unicodedata
from bisect import bisect_left

from msgspec import Struct

from ingest.anonymizer.memo import Memo
from shared.lexicon import Trait, fold, traits
from shared.lexicon.spelling import meant
from shared.placeholders import PLACEHOLDER

BLANK = "\0"
"""Stands for each character of a placeholder that is already in the text."""

# Beside \w, the marks that Indic and Thai scripts and decomposed accents put inside a word.
_LETTERS = r"[\w\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e]++"
# A final 's is no part of a word, so that it stays when the word is masked.
_WORD = re.compile(rf"((?!(?<=\w')[sS]\b){_LETTERS}(?:'(?![sS]\b){_LETTERS})*+)")
_DIGIT = re.compile(r"\d")
_FOLDED = Memo(fold)
_MEANT = Memo(meant)


class Token(Struct, frozen=True, gc=False):
    start: int
    end: int
    text: str
    folded: str
    traits: int
    gap: str
    """What stands between the token before and this one."""

    @property
    def is_word(self) -> bool:
        return bool(self.traits & Trait.WORD)

    @property
    def is_capitalized(self) -> bool:
        return self.text[0].isupper() and not self.text.isupper()

    @property
    def opens_sentence(self) -> bool:
        return self.start == len(self.gap) or any(mark in self.gap for mark in ".!?\n")


class Line:
    """Most messages hold nothing to mask, and their words alone show that. So tokens are made only on demand."""

    __slots__ = ("_edges", "_tokens", "has_digit", "meant", "parts", "text", "words")

    def __init__(self, text: str) -> None:
        self.text = text = plain(text)
        self.parts: list[str] = _WORD.split(text.replace("_", " "))
        """Gaps and words in turn, with a gap at each end."""
        self.words = list(map(_FOLDED.__getitem__, self.parts[1::2]))
        self.meant = list(map(_MEANT.__getitem__, self.words))
        """The words with their typos corrected."""
        self.has_digit = _DIGIT.search(text) is not None
        self._edges: list[int] | None = None
        self._tokens: list[Token] | None = None

    @property
    def edges(self) -> list[int]:
        """Where each part ends. Word n runs from edge 2n to edge 2n + 1."""
        if self._edges is None:
            self._edges = list(itertools.accumulate(map(len, self.parts)))
        return self._edges

    @property
    def tokens(self) -> list[Token]:
        if self._tokens is None:
            edges, parts, listed = self.edges, self.parts, map(traits().get, self.words, itertools.repeat(0))
            self._tokens = list(map(Token, edges[::2], edges[1::2], parts[1::2], self.words, listed, parts[::2]))
        return self._tokens

    @staticmethod
    def is_gap(part: str) -> bool:
        return not _WORD.match(part)

    def extent(self, first: int, stop: int) -> tuple[int, int]:
        """The characters of the words from `first` up to `stop`."""
        return self.edges[2 * first], self.edges[2 * stop - 1]

    def place(self, offset: int) -> int:
        """The number of the first word that ends after this character."""
        return bisect_left(self.edges, offset + 1) // 2


def plain(text: str) -> str:
    """Each character as its ordinary look-alike, so that a no-break space or a full-width @ hides nothing.

    The length stays, and so do offsets into the text.
    """
    text = text.replace("\t", " ") if text.isascii() else "".join(map(_LOOK_ALIKES.__getitem__, text))
    return PLACEHOLDER.sub(lambda found: BLANK * len(found[0]), text) if "<" in text else text


def _look_alike(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Zs", "Cf") or character == "\t":  # Spaces, and what takes no room at all.
        return " "
    if category == "Pd" and character != "—":
        return "-"
    usual = unicodedata.normalize("NFKC", character.replace("’", "'"))
    return usual if len(usual) == 1 else character


_LOOK_ALIKES = Memo(_look_alike)
