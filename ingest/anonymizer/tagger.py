"""A small network that finds what has no fixed shape: names, addresses, and codes or logins in running text.

Each word is judged from a window of its neighbours, the mean of its message's words, and the message's setting.
A word's vector is the sum of its features' rows and is cached, so a chat costs three matrix products.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from safetensors.numpy import load_file

from ingest.anonymizer.features import Setting, gap_features, setting_features, setting_of, word_features
from ingest.anonymizer.labels import Labelled
from ingest.anonymizer.memo import Memo
from ingest.anonymizer.tokens import Line
from shared.chat import Role
from shared.lexicon import Trait, fold, traits
from shared.placeholders import Kind

WEIGHTS_FILE = Path(__file__).with_name("tagger.safetensors")

KINDS = (Kind.NAME, Kind.ADDRESS, Kind.ID, Kind.USERNAME, Kind.SECRET)
BEFORE, AFTER = 5, 3
GAP_WIDTH, WORD_WIDTH = 6, 26
WIDTH = GAP_WIDTH + WORD_WIDTH
"""A row is a gap's vector and then the next word's. Beyond a message's ends, rows are zero."""

_STARTS, _CONTINUES = 0.12, 0.05
"""The odds at which a word is masked, and at which its neighbour is. A leak costs more than a lost word."""
_WORDS_AT_ONCE = 4096
_NOTHING = bytes(4 * WIDTH * BEFORE)
_NO_WORD = bytes(4 * WORD_WIDTH)


class Tag(NamedTuple):
    line: int
    first: int
    stop: int
    kind: Kind


def log_odds(weights: Mapping[str, Any], windows: Any, messages: Any) -> Any:
    """Of each kind against none, for each word. Training calls this with tensors, and serving with arrays."""
    hidden = (windows @ weights["window"] + messages).clip(min=0)
    hidden = (hidden @ weights["hidden"] + weights["hidden_bias"]).clip(min=0)
    return hidden @ weights["output"] + weights["output_bias"]


class Tagger:
    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self._weights = weights
        self._vectors = Memo(self._vector)
        self._setting = lru_cache(4096)(lambda setting: weights["settings"][setting_features(setting)].sum(axis=0))

    def tag(self, lines: Sequence[Labelled], roles: Sequence[Role]) -> Iterator[Tag]:
        """Runs of words of one kind. No line affects another's."""
        batch, words = [], 0
        for number, line in enumerate(lines):
            if line.words and not _is_plain(line):
                batch.append(number)
                words += len(line.words)
            if batch and (words > _WORDS_AT_ONCE or number == len(lines) - 1):
                odds = self._odds([lines[n] for n in batch], [setting_of(lines[n], roles[n]) for n in batch])
                yield from _runs(odds, batch, lines)
                batch, words = [], 0

    def _odds(self, lines: Sequence[Line], settings: Sequence[Setting]) -> np.ndarray:
        pieces = [_NOTHING]
        for line in lines:
            pieces += map(self._vectors.__getitem__, line.parts)
            pieces += (_NO_WORD, _NOTHING)
        rows, size = b"".join(pieces), BEFORE + 1 + AFTER
        every_window = np.ndarray((len(rows) // (4 * WIDTH) - size + 1, size * WIDTH), "f", rows, 0, (4 * WIDTH, 4))
        lengths = np.array([len(line.words) for line in lines])
        line_of = np.arange(len(lines)).repeat(lengths)
        windows = every_window[np.arange(len(line_of)) + (BEFORE + 1) * line_of]
        sums = np.add.reduceat(windows[:, BEFORE * WIDTH : (BEFORE + 1) * WIDTH], lengths.cumsum() - lengths)
        messages = (sums / lengths[:, None].astype("f")) @ self._weights["mean"] + list(map(self._setting, settings))
        odds: np.ndarray = np.exp(np.minimum(log_odds(self._weights, windows, messages[line_of]), 30))
        return odds

    def _vector(self, part: str) -> bytes:
        if Line.is_gap(part):
            return bytes(self._weights["gaps"][gap_features(part)].sum(axis=0).data)
        rows = self._weights["words"][word_features(part, traits().get(fold(part), 0))]
        return bytes((rows.sum(axis=0, dtype="f") * self._weights["word_scale"]).data)


def _is_plain(line: Labelled) -> bool:
    """Whether it is all common words in their usual case, with no label or question. Many lines are."""
    words = line.parts[1::2]
    return not (line.labels or line.asked) and all(map(_is_plain_word.__getitem__, [words[0].lower(), *words[1:]]))


@Memo
def _is_plain_word(word: str) -> bool:
    listed = traits().get(fold(word), 0)
    named = listed & Trait.NAME and listed & Trait.PROPER and len(word) > 2
    return bool(listed & Trait.COMMON) and not named and (word.islower() or word.partition("'")[0] == "I")


@cache
def shipped() -> Tagger:
    return Tagger(load_file(WEIGHTS_FILE))


def _runs(odds: np.ndarray, batch: Sequence[int], lines: Sequence[Line]) -> Iterator[Tag]:
    total = odds.sum(axis=1)
    if not len(places := np.flatnonzero(total > _CONTINUES)):
        return
    ends = itertools.accumulate(len(lines[number].words) for number in batch)
    numbers, start, end, number = iter(batch), 0, 0, 0
    run: Tag | None = None
    sure = False
    for place, chance, best in zip(
        places.tolist(), total[places].tolist(), odds[places].argmax(1).tolist(), strict=True
    ):
        while place >= end:
            start, end, number = end, next(ends), next(numbers)
        word, kind = place - start, KINDS[best]
        if run and (run.line, run.kind) == (number, kind) and _goes_on(run, word, lines[number]):
            run = Tag(number, run.first, word + 1, kind)
        else:
            if run and sure:
                yield run
            run, sure = Tag(number, word, word + 1, kind), False
        sure |= chance > _STARTS
    if run and sure:
        yield run


def _goes_on(run: Tag, word: int, line: Line) -> bool:
    """Whether one value can reach this word. An address can hold an ordinary word or two, and more marks."""
    gaps = "".join(line.parts[2 * run.stop : 2 * word + 1 : 2])
    if run.kind is Kind.ADDRESS:
        return word - run.stop <= 2 and not gaps.strip(" .-,#/\n")
    return word == run.stop and not gaps.strip(" .-")
