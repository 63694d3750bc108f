"""The catalogue as it is now: the trained tree's items, and under a second tree those that have changed since."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from scipy import sparse

from shared.bundle import Array
from shared.shopping import Product
from workers.recommender.facts import Facts
from workers.recommender.glossary import Glossary
from workers.recommender.keywords import KeywordFinder
from workers.recommender.postings import Postings, single_leaves
from workers.recommender.stock import Stock
from workers.recommender.taste import Tastes
from workers.recommender.tree import Tree, TreePolicy

UNSOLD = 1.0
"""An item's popularity is its purchases and this."""


def fingerprint(product: Product) -> int:
    """Of all but its price and stock."""
    described = product.title, product.description, product.category, product.attributes
    return zlib.crc32(msgspec.json.encode(described, order="deterministic"))


def prices_of(products: Iterable[Product]) -> Array:
    return np.array([product.price for product in products], dtype=np.float64)


@dataclass
class Section:
    """Items under one tree."""

    first: int
    """An item's place in the inventory is its leaf and this."""
    policy: TreePolicy
    postings: Postings
    stock: Stock
    options: sparse.csr_array
    lengths: Array
    popularity: Array
    origins: Array
    """Each item's leaf in the trained tree, or -1."""

    def leaves_among(self, places: Array) -> Array:
        leaves: Array = places[(places >= self.first) & (places < self.first + len(self.origins))] - self.first
        return leaves


@dataclass(frozen=True)
class Shelving:
    """The trained tree's items, in the order of its leaves."""

    ids: list[str]
    memberships: sparse.csr_array
    neighbours: sparse.csr_array
    popularity: Array
    prices: Array
    available: Array
    fingerprints: Array


class Inventory:
    def __init__(self, shelving: Shelving, glossary: Glossary, keywords: KeywordFinder, policy: TreePolicy) -> None:
        self.glossary, self._keywords = glossary, keywords
        self._ids, self._fingerprints = shelving.ids, shelving.fingerprints
        self.leaves = {item: leaf for leaf, item in enumerate(shelving.ids)}
        options = self._options(shelving.memberships)
        self.tastes = Tastes(shelving.neighbours, options)
        self.trained = Section(
            first=0,
            policy=policy,
            postings=Postings(shelving.memberships, shelving.popularity),
            stock=Stock(policy.tree, shelving.prices.copy(), shelving.available.copy()),
            options=options,
            lengths=self.tastes.lengths,
            popularity=shelving.popularity,
            origins=np.arange(len(shelving.ids), dtype=np.int32),
        )
        self.sections, self.size = [self.trained], len(self._ids)
        self._fresh: dict[str, tuple[Product, Array, Array]] = {}
        self._fresh_ids: list[str] = []
        self._fresh_places: dict[str, int] = {}

    def locate(self, place: int) -> tuple[Section, int]:
        """Its section, and its leaf there."""
        section = self.sections[place >= len(self._ids)]
        return section, place - section.first

    def id_at(self, place: int) -> str:
        return self._ids[place] if place < len(self._ids) else self._fresh_ids[place - len(self._ids)]

    def places_of(self, ids: Iterable[str]) -> Array:
        """Unknown ids are left out."""
        places = (self._fresh_places.get(item, self.leaves.get(item)) for item in ids)
        return np.array([place for place in places if place is not None], dtype=np.int64)

    def prices(self, ids: Iterable[str]) -> list[float]:
        """Of those that have one."""
        found = (section.stock.prices[leaf] for section, leaf in map(self.locate, self.places_of(ids).tolist()))
        return [float(price) for price in found if not np.isnan(price)]

    def rate(self, term: int) -> float:
        """The term's share of the catalogue, by popularity."""
        postings = [section.postings for section in self.sections]
        return sum(part.weight(term) for part in postings) / sum(part.total for part in postings)

    def memberships(self, terms: Sequence[int], places: Array) -> Array:
        """Terms by places."""
        found = np.zeros((len(terms), len(places)), dtype=np.float32)
        for section in self.sections:
            leaves = section.leaves_among(places)
            inside = (places >= section.first) & (places < section.first + len(section.origins))
            found[:, inside] = section.postings.shares(terms, single_leaves(leaves))[..., 0]
        return found

    def update(self, products: Sequence[Product]) -> None:
        """Take up changed items. The work is that of the changes, not of a training."""
        known = {self.leaves[product.id]: product for product in products if product.id in self.leaves}
        as_trained = {product.id for leaf, product in known.items() if self._fingerprints[leaf] == fingerprint(product)}
        available = np.array([product.in_stock and product.id in as_trained for product in known.values()], dtype=bool)
        self.trained.stock.change(np.array(list(known), dtype=np.int64), prices_of(known.values()), available)

        described, before = [product for product in products if product.id not in as_trained], len(self._fresh)
        for item in as_trained:
            self._fresh.pop(item, None)
        if described:
            rows = self.glossary.memberships(Facts.of(described, self._keywords, {}))
            for product, start, end in zip(described, rows.indptr[:-1], rows.indptr[1:], strict=True):
                self._fresh[product.id] = product, rows.indices[start:end], rows.data[start:end]
        if described or len(self._fresh) != before:
            self._shelve_fresh()

    def _shelve_fresh(self) -> None:
        """Their tree follows categories and titles, and its policy is their popularity alone."""
        entries = sorted(self._fresh.values(), key=lambda entry: (entry[0].category, entry[0].title, entry[0].id))
        self._fresh_ids = [product.id for product, _, _ in entries]
        self._fresh_places = {item: place for place, item in enumerate(self._fresh_ids, len(self._ids))}
        self.sections, self.size = [self.trained], len(self._ids) + len(self._fresh.keys() - self.leaves.keys())
        if not entries:
            return
        products, terms, weights = zip(*entries, strict=True)
        parts = np.concatenate(weights), np.concatenate(terms), np.cumsum([0, *map(len, terms)])
        memberships = sparse.csr_array(parts, shape=(len(entries), len(self.glossary.terms)))
        origins = np.array([self.leaves.get(item, -1) for item in self._fresh_ids], dtype=np.int32)
        usual = np.median(self.trained.popularity)
        popularity = np.where(origins < 0, usual, self.trained.popularity[origins])
        tree, options = Tree(len(entries), self.trained.policy.tree.depth), self._options(memberships)
        biases = tree.biases(popularity)
        fresh = Section(
            first=len(self._ids),
            policy=TreePolicy(tree, np.zeros((*biases.shape, 1), dtype=np.float32), biases),
            postings=Postings(memberships, popularity),
            stock=Stock(tree, prices_of(products), np.array([product.in_stock for product in products])),
            options=options,
            lengths=self.tastes.lengths_of(options),
            popularity=popularity,
            origins=origins,
        )
        self.sections.append(fresh)

    def _options(self, memberships: sparse.csr_array) -> sparse.csr_array:
        return sparse.csr_array(memberships[:, : self.glossary.options] == 1, dtype=np.float32)
