"""A message's words, each with what the lexicon knows of it."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from shared.lexicon import Trait, fold, traits
from shared.placeholders import PLACEHOLDER

# Beside \w, the marks that Indic and Thai scripts and decomposed accents put inside a word.
_LETTER = r"[^\W_]|[\u0300-\u036f\u0900-\u0963\u0966-\u0dff\u0e31-\u0e4e]"
_TOKEN = re.compile(rf"{PLACEHOLDER.pattern}|(?:{_LETTER})++(?:['’](?![sS]\b)(?:{_LETTER})++)*+(['’][sS]\b)?")


class Token(NamedTuple):
    start: int
    end: int
    """Before a final `'s`, which stays when the word is masked."""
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


def plain(text: str) -> str:
    """Each character as its ordinary look-alike, so that a no-break space or a full-width @ hides nothing.

    The length stays, and so do offsets into the text.
    """
    return text.replace("\t", " ") if text.isascii() else "".join(map(_look_alike, text))


@lru_cache(4096)
def _look_alike(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Zs", "Cf") or character == "\t":  # Spaces, and what takes no room at all.
        return " "
    if category == "Pd" and character != "—":
        return "-"
    usual = unicodedata.normalize("NFKC", character)
    return usual if len(usual) == 1 else character


def tokenize(text: str) -> list[Token]:
    """Placeholders that are already in the text are not words."""
    lexicon, tokens, position = traits(), [], 0
    for found in _TOKEN.finditer(text):
        if not found[1]:
            start, end = found.start(), found.start(2) if found[2] else found.end()
            folded = fold(word := text[start:end])
            tokens.append(Token(start, end, word, folded, lexicon.get(folded, 0), text[position:start]))
            position = end
    return tokens
