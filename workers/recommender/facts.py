"""Everything that can be said of each item, as its record and its reviews spell it."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from shared.shopping import CATEGORY, KEYWORD, MINED, SHELF, WORD, Product, Purchase
from shared.shopping.aspects import aspects
from shared.shopping.wording import FUNCTION_WORDS, words
from workers.recommender.keywords import KeywordFinder

Fact = tuple[str, str]
"""A facet and a value."""

_REVIEWERS = 3
"""Fewer people's opinion is not offered to others."""


@dataclass(frozen=True)
class Facts:
    spellings: list[Fact]
    matrix: sparse.csr_array
    """Items by spellings."""

    @classmethod
    def of(cls, products: Iterable[Product], keywords: KeywordFinder, reviewed: Mapping[str, Sequence[Fact]]) -> Self:
        numbers: dict[Fact, int] = {}
        columns, starts = array("i"), [0]
        for product in products:
            facts = dict.fromkeys((*_facts(product, keywords), *reviewed.get(product.id, ())))
            columns.extend(numbers.setdefault(fact, len(numbers)) for fact in facts)
            starts.append(len(columns))
        parts = np.ones(len(columns), dtype=np.float32), np.asarray(columns), np.array(starts, dtype=np.int32)
        return cls(list(numbers), sparse.csr_array(parts, shape=(len(starts) - 1, len(numbers))))


def reviewed_facts(purchases: Sequence[Purchase]) -> dict[str, list[Fact]]:
    """By item, the pairs in its reviews that several people have used."""
    uses = {(pair, purchase.user_key) for purchase in purchases for pair in purchase.aspects}
    people = Counter(pair for pair, _ in uses)
    facts = defaultdict(list)
    for purchase in purchases:
        for aspect, value in purchase.aspects:
            if people[aspect, value] >= _REVIEWERS:
                facts[purchase.item_id].append((MINED + aspect, value))
    return facts


def _facts(product: Product, keywords: KeywordFinder) -> Iterator[Fact]:
    values = [(name, value) for name, values in product.attributes.items() for value in values]
    yield from values
    if product.category:
        yield from ((CATEGORY, name) for name in product.category)
        yield SHELF, " > ".join(product.category)
    text = " | ".join((product.title, product.description, *product.category))
    yield from ((KEYWORD, phrase) for phrase in keywords(text))
    yield from ((MINED + aspect, value) for aspect, value in aspects(product.description))
    # Of "waterproof: yes", the name is what a shopper would say.
    stated = " ".join(name if value.casefold() in ("yes", "true") else value for name, value in values)
    yield from ((WORD, word) for word in words(f"{text} {stated}") if word not in FUNCTION_WORDS)
