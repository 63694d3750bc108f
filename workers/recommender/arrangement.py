"""Line 2 of Algorithm 1: mine the terms, cluster the items and the questions, and so fix a model's layout."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from shared.bundle import Array
from shared.progress import progress
from shared.shopping import CATEGORY, OPTIONS, WORD, Product, Purchase
from shared.shopping.wording import stem, words
from workers.arrays import unit
from workers.recommender.facts import Facts, reviewed_facts
from workers.recommender.glossary import Glossary
from workers.recommender.inventory import UNSOLD, Shelving, fingerprint, prices_of
from workers.recommender.keywords import KeywordFinder, mine_keywords
from workers.recommender.method import Method
from workers.recommender.model import MARKERS, Layout
from workers.recommender.taste import neighbours_of, purchase_matrix
from workers.recommender.tree import Tree

WordVectors = Callable[[list[str]], Array]

_WORDS = 20_000
_CATEGORY_WEIGHT = 2.0
_PURCHASE_WEIGHT = 0.7


@dataclass(frozen=True)
class Arrangement:
    layout: Layout
    products: list[Product]
    """In the order of the item tree's leaves, as are the rows of `memberships` and `item_vectors`."""
    memberships: sparse.csr_array
    item_vectors: Array
    word_vectors: Array | None

    def shelving(self, purchases: Sequence[Purchase]) -> Shelving:
        matrix, counts = _bought(self.products, purchases)
        return Shelving(
            ids=[product.id for product in self.products],
            memberships=self.memberships,
            neighbours=neighbours_of(matrix),
            popularity=counts + UNSOLD,
            prices=prices_of(self.products),
            available=np.array([product.in_stock for product in self.products]),
            fingerprints=np.array([fingerprint(product) for product in self.products], dtype=np.uint32),
        )


def arrange(
    products: Sequence[Product], purchases: Sequence[Purchase], method: Method, revision: int, embed: WordVectors | None
) -> Arrangement:
    """With `embed`, an item is the mean of its words' vectors, as published; else its terms and its buyers count."""
    keywords = mine_keywords(products)
    facts = Facts.of(progress(products, "Reading items", "items"), KeywordFinder(keywords), reviewed_facts(purchases))
    glossary = Glossary.mine(facts, method.options)
    memberships = glossary.memberships(facts)
    del facts

    known = [number for number, term in enumerate(glossary.terms) if term.facet == WORD][:_WORDS]
    spelled = {glossary.terms[number].gist: glossary.labels[number] for number in known}
    spelled |= {stem(word): word for facet in glossary.facets for word in words(facet) if stem(word) not in spelled}
    word_vectors = None
    if embed:
        word_vectors = _reduced(embed([*(marker.strip("<>") for marker in MARKERS), *spelled.values()]), method.width)
        vectors = normalize(memberships[:, known], "l1") @ word_vectors[len(MARKERS) :][: len(known)] if known else None
    else:
        vectors = _described(memberships, glossary, _bought(products, purchases)[0], method.width)
    if vectors is None:
        vectors = np.zeros((len(products), method.width), dtype=np.float32)

    order = Tree(len(products), method.depth).cluster(vectors)
    questions = _questions(glossary, unit(memberships[:, : glossary.options].T @ vectors), method.depth)
    users = [] if method.weighs_answers else list(dict.fromkeys(purchase.user_key for purchase in purchases))
    layout = Layout(method, revision, glossary.entries, sorted(keywords), questions, [*MARKERS, *spelled], users)
    return Arrangement(layout, [products[row] for row in order], memberships[order], vectors[order], word_vectors)


def histories(purchases: Sequence[Purchase]) -> dict[bytes, list[str]]:
    by_user: dict[bytes, list[str]] = {}
    for purchase in purchases:
        by_user.setdefault(purchase.user_key, []).append(purchase.item_id)
    return by_user


def _bought(products: Sequence[Product], purchases: Sequence[Purchase]) -> tuple[sparse.csr_array, Array]:
    rows = {product.id: row for row, product in enumerate(products)}
    baskets = [[rows[item] for item in items] for items in histories(purchases).values()]
    counts = np.bincount(np.fromiter(itertools.chain(*baskets), int), minlength=len(products))
    return purchase_matrix(baskets, len(products)), counts


def _described(memberships: sparse.csr_array, glossary: Glossary, bought: sparse.csr_array, width: int) -> Array | None:
    options = memberships[:, : glossary.options]
    weights = np.log((options.shape[0] + 1) / (options.sum(axis=0) + 1)).clip(max=4)
    weights *= [_CATEGORY_WEIGHT if term.facet == CATEGORY else 1 for term in glossary.terms[: glossary.options]]
    parts = [(options * weights, 1), (bought.T, _PURCHASE_WEIGHT)]
    scaled = [normalize(sparse.csr_array(part, dtype=np.float32)) * weight for part, weight in parts if part.nnz]
    return unit(_reduced(sparse.hstack(scaled, format="csr"), width)) if scaled else None


def _reduced(matrix: Array | sparse.csr_array, width: int) -> Array:
    """Its rows in their first `width` singular directions, padded if there are fewer."""
    left, values, _ = randomized_svd(matrix.astype(np.float32), min(width, *matrix.shape), n_iter=3, random_state=0)
    return np.pad(left * values, ((0, 0), (0, width - len(values)))).astype(np.float32)


def _questions(glossary: Glossary, option_vectors: Array, depth: int) -> list[list[int]]:
    """Up to five options of one facet that describe similar items, in the order of the question tree's leaves."""
    by_facet: dict[str, list[int]] = {}
    for option in Tree(glossary.options, depth).cluster(option_vectors).tolist() if glossary.options else ():
        by_facet.setdefault(glossary.terms[option].facet, []).append(option)
    questions = [run[start : start + OPTIONS] for run in by_facet.values() for start in range(0, len(run), OPTIONS)]
    questions.append([])
    vectors = unit(np.array([option_vectors[options].sum(axis=0) for options in questions]))
    return [questions[row] for row in Tree(len(questions), depth).cluster(vectors)]
