"""What the tagger sees of a word, a gap and a message. Features are hashed, so the weights hold no text."""

import itertools
import zlib
from bisect import bisect_left
from collections.abc import Iterable

from ingest.anonymizer.labels import Labelled
from ingest.anonymizer.tokens import BLANK
from shared.chat import Role
from shared.lexicon import Trait, fold
from shared.lexicon.spelling import is_two_words, meant
from shared.placeholders import Kind

WORD_ROWS, GAP_ROWS, SETTING_ROWS = 1 << 16, 1 << 9, 1 << 8
"""The sizes of the three tables. Row 0 of each is no feature at all."""

Setting = tuple[bool, frozenset[Kind], int, int]
"""Of a message: whether a customer wrote it, what was asked of them, its use of capitals, and its length."""

_LENGTHS = (1, 2, 3, 4, 6, 10, 20)
_GRAMS = 14


def word_features(spelling: str, listed: int) -> list[int]:
    """Its identity comes first, so that training can hide it. `listed` is the word's traits."""
    word, shape = fold(spelling), _shape(spelling)
    corrected = word if listed & Trait.FAMILIAR else meant(word)
    named = listed & (Trait.WORD | Trait.PROPER) or corrected != word or (len(word) <= 4 and word.isalpha())
    features = [f"word {corrected}" if named else "word", f"shape {shape}", f"traits {listed}"]
    features += [f"{shape} {bit}" for bit in (1 << n for n in range(9)) if listed & bit] or [f"{shape} unlisted"]
    features += [f"length {word.isdecimal()} {min(len(word), 12)}", f"script {_script(word)}"]
    if corrected != word:
        features.append(f"typo {shape} {min(len(word), 8)}")
    if not listed & Trait.WORD and is_two_words(word):
        features.append(f"compound {min(len(word), 9)}")
    if not listed & Trait.COMMON and not word.isdecimal():
        edged = f"^{word}$"
        features += [f"end {word[-2:]}", *(edged[n : n + 3] for n in range(min(len(word), _GRAMS)))]
    return _rows(features, WORD_ROWS)


def gap_features(gap: str) -> list[int]:
    marks = ["?" if mark > "~" else mark for mark in gap.strip(" ")[:12].replace(BLANK * 6, BLANK)]
    spacing = f"spacing {gap.startswith(' ')} {gap.endswith(' ')} {bool(marks)}"
    return _rows(
        [spacing, *(f"first {mark}" for mark in marks[:1]), *(f"last {mark}" for mark in marks[-1:])], GAP_ROWS
    )


def setting_of(line: Labelled, role: Role) -> Setting:
    text = line.text
    capitals = 0 if text.islower() else 1 if text.isupper() else 2 if text[1:].islower() else 3
    return role is Role.CUSTOMER, line.asked, capitals, bisect_left(_LENGTHS, len(line.words))


def setting_features(setting: Setting) -> list[int]:
    by_customer, asked, capitals, length = setting
    features = [f"customer {by_customer}", f"capitals {capitals}", f"length {length}"]
    return _rows([*features, *(f"asked {kind}" for kind in sorted(asked))], SETTING_ROWS)


def _shape(spelling: str) -> str:
    classes = ("9" if letter.isdigit() else "A" if letter.isupper() else "a" for letter in spelling[:30])
    return "".join(kind for kind, _ in itertools.groupby(classes))[:4]


def _script(word: str) -> int:
    """Roughly: a block of Unicode, with all of East Asia as one."""
    return min(ord(word[0]) >> 7, 96) if word else 0


def _rows(features: Iterable[str], rows: int) -> list[int]:
    return [1 + zlib.crc32(feature.encode(errors="replace")) % (rows - 1) for feature in features]
