"""A recommender's parts, and its files."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Self

import torch
from msgspec import Struct
from scipy import sparse

from shared.bundle import Array, Bundle, pack, unpack
from shared.shopping import Clue, Term
from shared.shopping.wording import stem, words
from workers.recommender.glossary import Entries, Glossary
from workers.recommender.inventory import Inventory, Shelving
from workers.recommender.keywords import KeywordFinder, Phrase
from workers.recommender.mentions import Mentions
from workers.recommender.method import Method
from workers.recommender.network import Actor, Situation
from workers.recommender.tree import Tree
from workers.vocabulary import Vocabulary

MARKERS = START, YES, NO, UNSURE = "<start>", "<yes>", "<no>", "<unsure>"
"""The first of the GRU's words."""

_SPARSE = ("data", "indices", "indptr")


class Layout(Struct):
    """All that a training fixes before the actor learns."""

    method: Method
    revision: int
    """Of the catalogue as it was trained on."""
    entries: Entries
    keywords: list[Phrase]
    questions: list[list[int]]
    """The options at each leaf of the question tree. The leaf with none asks about price."""
    words: list[str]
    users: list[bytes]
    """Those with an embedding of their own."""


class Recommender:
    def __init__(self, layout: Layout, shelving: Shelving, weights: dict[str, Array] | None = None) -> None:
        """Without `weights`, its actor is untrained."""
        self.layout, self.method = layout, layout.method
        self.revision = layout.revision
        """Of the catalogue, as far as the inventory has followed it."""
        self.glossary = Glossary(layout.entries)
        self.mentions = Mentions(self.glossary)
        self.question_of = {option: leaf for leaf, options in enumerate(layout.questions) for option in options}
        self.price_question = layout.questions.index([])
        self._vocabulary = Vocabulary.of(layout.words)
        self._users = {key: row for row, key in enumerate(layout.users)}
        self._words_of = lru_cache(1 << 14)(self._look_up)

        trees = (Tree(size, self.method.depth) for size in (len(shelving.ids), len(layout.questions)))
        users = len(shelving.ids if self.method.weighs_answers else layout.users)
        self.actor = Actor(self.method, len(layout.words), max(users, 1), *trees)
        if weights:
            self.actor.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()}, assign=True)
        self.question_policy = self.actor.questions.policy()
        self.inventory = Inventory(shelving, self.glossary, KeywordFinder(layout.keywords), self.actor.items.policy())

    @classmethod
    def load(cls, bundle: Bundle) -> Self:
        layout, weights = unpack(bundle, "actor", Layout)
        ids, arrays = unpack(bundle, "items", _Ids)
        matrices = {
            name: sparse.csr_array(tuple(arrays.pop(f"{name}.{part}") for part in _SPARSE), (len(ids.ids), columns))
            for name, columns in (("memberships", len(layout.entries.terms)), ("neighbours", len(ids.ids)))
        }
        return cls(layout, Shelving(ids.ids, **matrices, **arrays), weights)

    @staticmethod
    def without(bundle: Bundle, users: Collection[bytes]) -> dict[str, bytes]:
        """The files that change when these users become strangers. Nothing leads to their embeddings after that."""
        layout, weights = unpack(bundle, "actor", Layout)
        layout.users = [str(row).encode() if key in users else key for row, key in enumerate(layout.users)]
        return pack("actor", layout, **weights)

    def files(self, shelving: Shelving) -> dict[str, bytes]:
        arrays = {name: getattr(shelving, name) for name in ("popularity", "prices", "available", "fingerprints")}
        for name in ("memberships", "neighbours"):
            arrays |= {f"{name}.{part}": getattr(getattr(shelving, name), part) for part in _SPARSE}
        weights = {name: tensor.cpu().numpy() for name, tensor in self.actor.state_dict().items()}
        return pack("actor", self.layout, **weights) | pack("items", _Ids(shelving.ids), **arrays)

    def refresh_policies(self) -> None:
        """After the actor has learned on a GPU, whose memory the descents do not share."""
        self.question_policy = self.actor.questions.policy()
        self.inventory.trained.policy = self.actor.items.policy()

    def situation(self, clues: Sequence[Clue], user_key: bytes | None, history: Sequence[int]) -> Situation:
        """The paper's GRU takes a word a step, and each user has a row; the default's takes a turn, and purchases."""
        turns = [[0], *([word for part in self._parts(clue) for word in self._words_of(part)] for clue in clues)]
        if self.method.weighs_answers:
            return Situation(turns, list(history))
        row = self._users.get(user_key or b"")
        return Situation([[word] for turn in turns for word in turn], [] if row is None else [row])

    def text_steps(self, text: str, most: int) -> list[list[int]]:
        return [[word] for word in (0, *self._look_up(text)[:most])]

    def _parts(self, clue: Clue) -> Iterator[str | Term]:
        if clue.asked:
            yield clue.asked.facet
            if not clue.chosen:
                yield UNSURE if clue.chosen is None else NO
                yield from clue.asked.terms
        for marker, terms in ((YES, clue.confirmed), (NO, clue.unwanted)):
            if terms:
                yield marker
                yield from terms

    def _look_up(self, part: str | Term) -> list[int]:
        if isinstance(part, Term):
            part = self.glossary.labels[self.glossary.ids[part]] if part in self.glossary.ids else ""
        rows: list[int] = self._vocabulary.ids([part] if part in MARKERS else map(stem, words(part))).tolist()
        return rows


class _Ids(Struct):
    ids: list[str]
