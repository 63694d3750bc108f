"""A shopping dialog as it is stored: in the catalogue's own terms, never in the shopper's words."""

from typing import NamedTuple

from msgspec import Struct

from shared.shopping.prices import Range

TURNS = 7
"""The last of them is a list."""
OPTIONS = 5
HISTORY = 50
"""A user's latest purchases that count."""

CATEGORY = "category"
PRICE = "price:range"
MINED = "text:"
"""The start of every facet that comes from an item's text or reviews."""
KEYWORD = f"{MINED}keyword"
WORD = ":word"
SHELF = ":shelf"
"""An item's whole category path. Like WORD, it is understood but never asked about."""


class Product(Struct, frozen=True):
    id: str
    title: str
    description: str = ""
    category: tuple[str, ...] = ()
    attributes: dict[str, tuple[str, ...]] = {}
    price: float | None = None
    in_stock: bool = True


class Purchase(NamedTuple):
    user_key: bytes
    item_id: str
    aspects: tuple[tuple[str, str], ...] = ()
    """What its review said, as in ("handle", "sturdy")."""


class Term(NamedTuple):
    """Something that an item can have. It is spelled out, not numbered, so a dialog outlasts a model."""

    facet: str
    gist: str


class Asked(Struct, frozen=True):
    facet: str
    labels: tuple[str, ...]
    terms: tuple[Term, ...] = ()
    """One for each label; but a question of price has none."""


class Clue(Struct, frozen=True, omit_defaults=True):
    """What one turn told."""

    asked: Asked | None = None
    chosen: tuple[int, ...] | None = None
    """The places of the options that hold, if the shopper said so."""
    unsure: bool = False
    wanted: tuple[Term, ...] = ()
    unwanted: tuple[Term, ...] = ()
    budget: Range | None = None

    @property
    def volunteers(self) -> bool:
        """Whether it tells anything beyond the options of its question."""
        return bool(self.wanted or self.unwanted or self.budget)

    @property
    def confirmed(self) -> tuple[Term, ...]:
        """What the item should have, whether chosen or volunteered."""
        offered = self.asked.terms if self.asked else ()
        return (*(offered[place] for place in self.chosen or () if offered), *self.wanted)


class Dialog(Struct, omit_defaults=True):
    turn: int = 0
    clues: list[Clue] = []
    shown: list[str] = []
    rejected: list[str] = []
    question: Asked | None = None
    """The last turn's, as is `listed`."""
    listed: list[str] = []
    ended: bool = False

    def advance(self, question: Asked | None = None, listed: list[str] | None = None) -> None:
        """With neither a question nor a list, the dialog ends."""
        self.turn += 1
        self.question, self.listed, self.ended = question, listed or [], not (question or listed)
        self.shown += [item for item in self.listed if item not in self.shown]
