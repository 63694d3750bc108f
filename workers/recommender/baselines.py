"""What AC-CRS is measured against. Both look at every item in every turn."""

from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from shared.bundle import Array
from shared.shopping import TURNS, WORD, Dialog, Product
from shared.shopping.wording import stem, words
from workers.arrays import softmax, top
from workers.ranker.bm25 import Bm25
from workers.recommender.candidates import Candidates
from workers.recommender.drafts import draft
from workers.recommender.evidence import Evidence
from workers.recommender.model import Recommender
from workers.recommender.outlook import LIST_AT
from workers.recommender.policy import Move, Visit, history_of, search, weigh
from workers.recommender.timing import Descents


class Paging:
    """A search engine: BM25 on the request's words, a page a turn."""

    def __init__(self, model: Recommender, products: Sequence[Product]) -> None:
        self._inventory = model.inventory
        products = [product for product in products if product.in_stock]
        self._places = self._inventory.places_of(product.id for product in products)
        self._index = Bm25.of([[stem(word) for word in words(_text(product))] for product in products])

    def __call__(self, visits: Sequence[Visit]) -> list[Move]:
        moves = []
        for visit in visits:
            scores = self._index.scores([term.gist for term in visit.dialog.clues[0].wanted if term.facet == WORD])
            seen = len(visit.dialog.rejected)
            moves.append(Move(places=self._places[np.argsort(-scores, kind="stable")[seen : seen + visit.top_k]]))
        return moves


class EntropyRule:
    """An exact belief over all items. It asks the question of highest entropy until a list holds 45% of the belief.

    It has the model's own prior, likelihoods and options, so it differs only in scanning and in following a rule.
    """

    def __init__(self, model: Recommender) -> None:
        self._model = model
        self._priors: LRUCache[tuple[str, ...], tuple[Candidates, Array]] = LRUCache(1)

    def __call__(self, visits: Sequence[Visit]) -> list[Move]:
        return list(map(self._move, visits))

    def prior(self, visit: Visit) -> tuple[Candidates, Array]:
        """Kept for the latest user, so it is paid once a dialog if dialogs are played one at a time."""
        if (key := tuple(visit.purchases)) not in self._priors:
            model, inventory, history = self._model, self._model.inventory, history_of(self._model, visit)
            user = model.actor.bag(model.actor.users, [history])[0].detach().numpy()
            everything = 2 * sum(len(section.origins) for section in inventory.sections)
            found = search(model, Dialog(), inventory.tastes.of(history)).candidates(user, everything, Descents())
            if model.method.weighs_answers:
                self._priors[key] = found, weigh(model, [found])[0] + found.log_likelihoods
            else:  # The paper's actor has no prior to lend: popularity, co-purchase and likeness count alike.
                self._priors[key] = found, found.signals[:, 1:4].sum(axis=1) + found.log_likelihoods
        return self._priors[key]

    def _move(self, visit: Visit) -> Move:
        inventory, dialog = self._model.inventory, visit.dialog
        candidates, log_priors = self.prior(visit)
        evidence = Evidence(dialog.clues, self._model.glossary, inventory.rate)
        parts = []
        for section in inventory.sections:
            fit = section.stock.of_leaves(np.arange(len(section.origins)), evidence.budget) if evidence.budget else 1
            parts.append(evidence.log_likelihood(section.postings.dense(evidence.terms))[0] + np.log(fit + 1e-30))
        log_likelihoods = np.concatenate(parts)
        log_likelihoods[inventory.places_of(dialog.rejected)] = -np.inf
        scores = log_priors + log_likelihoods[candidates.places]
        if not np.isfinite(scores).any():
            return Move()
        belief = softmax(scores)
        best = top(belief, visit.top_k)
        if belief[best].sum() < LIST_AT and dialog.turn < TURNS - 1:
            if drafts := draft(candidates, belief, dialog.clues, self._model.glossary):
                return Move(question=drafts[0].asked)
        return Move(places=candidates.places[best[belief[best] > 0]])


def _text(product: Product) -> str:
    values = (value for values in product.attributes.values() for value in values)
    return " ".join((product.title, product.description, *product.category, *values))
