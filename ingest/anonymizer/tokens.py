"""A message's words, each with what the lexicon knows of it."""

import re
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
