"""The items worth weighing this turn: the item tree's beam, steered by the evidence. Its size is fixed."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from shared.bundle import Array
from workers.recommender.evidence import Evidence
from workers.recommender.inventory import UNSOLD, Inventory, Section
from workers.recommender.postings import single_leaves
from workers.recommender.taste import Taste, rows_of
from workers.recommender.timing import Descents
from workers.recommender.tree import Beam

SIGNALS = 8

_BOUGHT_AGAIN = 0.02
_RELATED_MASS = 0.5
_RELATED_LEADS = 128
_TERM_LEADS = 1024


@dataclass(frozen=True)
class Candidates:
    places: Array
    log_likelihoods: Array
    signals: Array
    """What `Weigher` makes a prior of. The first is the tree's log-probability."""
    prices: Array
    options: Array
    owners: Array
    """Candidate `owners[i]` has option `options[i]`."""
    stands_for: Array
    """The logarithm of how many items each stands for, of those that the beam left out."""

    @classmethod
    def of(
        cls,
        section: Section,
        leaves: Array,
        log_priors: Array,
        log_likelihoods: Array,
        taste: Taste,
        stands_for: Array,
    ) -> Self:
        options, _, owners = rows_of(section.options, leaves)
        origins, lengths = section.origins[leaves], section.lengths[leaves]
        signals = np.empty((len(leaves), SIGNALS), dtype=np.float32)
        signals[:, 0] = log_priors
        signals[:, 1] = section.popularity[leaves] - UNSOLD
        signals[:, 2] = 50 * taste.related.of(origins)
        signals[:, 3] = 5 * np.bincount(owners, taste.profile[options], len(leaves)) / lengths
        signals[:, 4] = 300 * taste.remote.of(origins)
        signals[:, 5] = len(taste.bought.leaves)
        signals[:, 6] = lengths
        signals[:, 7] = np.bincount(owners, minlength=len(leaves))
        np.log1p(signals[:, 1:], out=signals[:, 1:])  # The factors above bring a faint signal to about 1.
        log_likelihoods = log_likelihoods + np.log(_BOUGHT_AGAIN) * taste.bought.of(origins)
        places = leaves.astype(np.int64) + section.first
        return cls(places, log_likelihoods, signals, section.stock.prices[leaves], options, owners, stands_for)

    def __add__(self, other: "Candidates") -> "Candidates":
        return Candidates(
            np.concatenate([self.places, other.places]),
            np.concatenate([self.log_likelihoods, other.log_likelihoods]),
            np.concatenate([self.signals, other.signals]),
            np.concatenate([self.prices, other.prices]),
            np.concatenate([self.options, other.options]),
            np.concatenate([self.owners, other.owners + len(self.places)]),
            np.concatenate([self.stands_for, other.stands_for]),
        )


@dataclass(frozen=True)
class Search:
    inventory: Inventory
    evidence: Evidence
    taste: Taste
    rejected: Array
    samples: bool = False

    def candidates(self, hidden: Array, children: int, descents: Descents) -> Candidates:
        """Priors are log-probabilities times the weight of their tree, so they are on popularity's scale."""
        found = []
        for section in self.inventory.sections:
            beam = self._descend(section, hidden, children, descents)
            log_priors = beam.log_probabilities + np.log(section.postings.total)
            log_likelihoods = beam.scores - beam.log_probabilities
            found.append(Candidates.of(section, beam.leaves, log_priors, log_likelihoods, self.taste, beam.stands_for))
        return sum(found[1:], found[0])

    def _descend(self, section: Section, hidden: Array, children: int, descents: Descents) -> Beam:
        tree, rejected = section.policy.tree, section.leaves_among(self.rejected)
        leads, running = self._leads(section, rejected) if tree.size > children else (np.zeros(0), np.zeros(1))

        def guide(nodes: Array, log_probabilities: Array, are_leaves: bool) -> Array:
            bounds = tree.bounds[nodes]
            if are_leaves:
                return log_probabilities + self._weigh_leaves(section, bounds, rejected)
            fit = section.stock.of_nodes(bounds, self.evidence.budget) * section.stock.share_left(bounds, rejected)
            scores = log_probabilities + self._log_likelihood(section, bounds) + np.log(fit)
            led: Array = np.logaddexp(scores, np.log(np.diff(running[leads.searchsorted(bounds)])))
            return led

        with np.errstate(divide="ignore"), descents.timed():
            beam = section.policy.beam(hidden if section.first == 0 else hidden[:1], children, guide, self.samples)
        descents.visited += beam.visited
        return beam

    def _leads(self, section: Section, rejected: Array) -> tuple[Array, Array]:
        """A few leaves that the beam must not miss, and their running mass.

        A node's shares cannot show the one item in it that has every term, or that people like this user bought.
        So the related items are weighed one by one, and so are those of the narrowest clue, if they are few.
        """
        fitting = [section.postings.leaves(term) for term in self.evidence.confirmed]
        fitting += [section.stock.priced(self.evidence.budget)] if self.evidence.budget else []
        named = min(filter(len, fitting), key=len, default=rejected[:0])
        named = named if len(named) <= _TERM_LEADS else named[:0]
        related = self.taste.related.best(_RELATED_LEADS).leaves if section.first == 0 else named[:0]
        leaves = np.union1d(named, related).astype(np.int32)
        priors = section.popularity[leaves] / section.postings.total
        if len(related):
            priors += _RELATED_MASS * self.taste.related.of(leaves) / self.taste.related.values.sum()
        with np.errstate(divide="ignore"):
            log_likelihoods = self._weigh_leaves(section, single_leaves(leaves), rejected)[:, 0]
        return leaves, np.concatenate([[0], np.cumsum(priors * np.exp(log_likelihoods, dtype=np.float64))])

    def _weigh_leaves(self, section: Section, bounds: Array, rejected: Array) -> Array:
        leaves = np.minimum(bounds[:, :-1], len(section.origins) - 1)
        fit = section.stock.of_leaves(leaves, self.evidence.budget)
        if len(rejected):
            fit = fit * ~np.isin(leaves, rejected, kind="sort")
        weighed: Array = self._log_likelihood(section, bounds) + np.log(fit, dtype=np.float32)
        return weighed

    def _log_likelihood(self, section: Section, bounds: Array) -> Array:
        return self.evidence.log_likelihood(section.postings.shares(self.evidence.terms, bounds))
