"""What the towers cannot see, since each reads only one side: how a draft's words and habits match the chat's.

An agent's next reply takes up the customer's rare words, does not repeat their own, and is typed as their earlier
ones were. These features are weighed, beside the towers' evidence, on chats that the towers did not learn from.
"""

import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shared.bundle import Array
from shared.chat import Anonymized, Message, Role, words
from workers.encoder.cache import TextCache
from workers.vocabulary import Vocabulary

_HABITS = [
    re.compile(habit)
    for habit in (
        *(r"^[A-Z]", r"^[^A-Z]*$", r"[.?!] [a-z]", r"[.?!] [A-Z]", r"\bi\b", r"\bI\b", r"\bID\b", r"\bid\b"),
        *(r"\.$", r"!$", r"\?$", r"\w$", " $", "!", ",", "'", "’", "  ", r"\.  ", r"\.\.", r" [?!,.]", " - "),
        *(r"[:;]-?\)", r"[^\x00-\x7f’]", "<NAME>", ", <NAME>", r"\w <NAME>", "<AGENT_NAME>"),
        *(rf"(?i)\b{word}\b" for word in ("ok", "okay", "alright", "please", "thanks", "thank you")),
        *(r"(?i)\b(?:im|dont|cant|ive|thats)\b", r"(?i)\b(?:i am|i will|i have|do not|it is)\b"),
    )
]
_MESSAGES = 40
_RARE = 5
"""The inverse frequency from which a shared word is more than chance."""


class _Text(NamedTuple):
    words: dict[str, float]
    """Each with its inverse frequency."""
    pairs: frozenset[tuple[str, str]]
    habits: Array


def habits_of(text: str) -> list[float]:
    return [math.log1p(len(text.split())) / 2, *(habit.search(text) is not None for habit in _HABITS)]


class Matcher:
    def __init__(self, vocabulary: Vocabulary, idf: Array, habits: Array) -> None:
        """`habits` has the mean and the spread of each among agents' messages."""
        self._vocabulary, self._idf, self._habits = vocabulary, [*idf.tolist(), float(idf.max(initial=1)) + 1], habits
        self._texts = TextCache(lambda texts: map(self._read, texts), 10_000)

    def features(self, messages: Sequence[Message], said: Array, drafts: Sequence[Anonymized], meant: Array) -> Array:
        """A row for each draft. `said` and `meant` are the unit vectors of the latest messages and of the drafts."""
        messages = messages[-_MESSAGES:]
        customers = [place for place, message in enumerate(messages) if message.role is Role.CUSTOMER]
        agents = [place for place, message in enumerate(messages) if message.role is not Role.CUSTOMER]
        latest = [place for place in customers if not agents or place > agents[-1]]
        texts, candidates = self._texts.get([message.text for message in messages]), self._texts.get(drafts)
        cosines, unseen = meant @ said.T, len(messages) - len(said)
        columns = []
        for group in (latest, customers, agents[-1:], agents):
            near = cosines[:, [place - unseen for place in group if place >= unseen]]
            columns.append(
                np.stack([near.max(axis=1), near.mean(axis=1)], axis=1) if near.size else np.zeros((len(drafts), 2))
            )
            known = set().union(*(texts[place].words for place in group))
            pairs = set().union(*(texts[place].pairs for place in group))
            columns.append(np.array([_shared(candidate, known, pairs) for candidate in candidates]))
        usual = sum(texts[place].habits for place in agents) / (len(agents) + 1)
        return np.hstack([*columns, np.array([candidate.habits for candidate in candidates]) * usual])

    def _read(self, text: str) -> _Text:
        said = words(text)
        idf = {word: self._idf[self._vocabulary.place(word)] for word in said}
        habits = (np.array(habits_of(text), dtype=np.float32) - self._habits[0]) / self._habits[1]
        return _Text(idf, frozenset(itertools.pairwise(said)), habits)


def _shared(draft: _Text, known: set[str], pairs: set[tuple[str, str]]) -> tuple[float, float, float, float]:
    shared = [draft.words[word] for word in known.intersection(draft.words)]
    return (
        math.fsum(shared) / (sum(draft.words.values()) + 5),
        max(shared, default=0) / 10,
        math.log1p(math.fsum(weight - _RARE for weight in shared if weight > _RARE)),
        len(draft.pairs & pairs) / (len(draft.pairs) + 3),
    )
