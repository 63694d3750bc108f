"""How likely a dialog's clues are, if the shopper wants an item with such and such terms."""

from collections.abc import Callable, Sequence

import numpy as np

from shared.bundle import Array
from shared.shopping import KEYWORD, MINED, SHELF, WORD, Clue, Term
from shared.shopping.prices import overall
from workers.recommender.glossary import Glossary

_WRONG_ANSWER = 0.08
"""The chance that an answer is about some other item altogether."""
_MISSED = 0.03
"""That an option which holds is not chosen."""
MISSED_ASPECT = 0.6
"""The same for an aspect: a shopper may want the item for other reasons."""
_STRAY = 0.05
"""A term that does not hold is still said, at this times its share of the catalogue."""
_LACKS = {SHELF: 0.003}
_LACKS_PHRASE = 0.15
"""What is left to an item that has a phrase's words, but not as the value or category that they spell."""
_UNWANTED = 1e-4
EVERYWHERE = 0.98


def is_aspect(facet: str) -> bool:
    return facet.startswith(MINED) and facet != KEYWORD


class Evidence:
    """No likelihood is zero, so a wrong answer lowers an item and never rules it out."""

    def __init__(self, clues: Sequence[Clue], glossary: Glossary, rate: Callable[[int], float]) -> None:
        """`rate` gives a term's share of the catalogue. A term that this model does not know says nothing."""
        self.terms: list[int] = []
        self.confirmed = [glossary.ids[term] for clue in clues for term in clue.confirmed if term in glossary.ids]
        self.budget = overall([clue.budget for clue in clues if clue.budget])
        self._glossary, self._rate = glossary, rate
        self._chances: list[tuple[float, float]] = []
        self._answers: list[tuple[int, int, float]] = []
        stances: dict[Term, bool] = {}
        for clue in clues:  # A change of mind replaces what was said before.
            stances |= dict.fromkeys(clue.wanted, True) | dict.fromkeys(clue.unwanted, False)
        for term, wanted in stances.items():
            self._add_stance(term, wanted)
        self._stances = len(self.terms)
        for clue in clues:
            self._add_answer(clue)
        lacking, having = np.array(self._chances, dtype=np.float32).reshape(-1, 2).T
        self._lacking, self._slopes = lacking[:, None, None], (having - lacking)[:, None, None]

    def log_likelihood(self, shares: Array) -> Array:
        """From `Postings.shares` of `terms`. Within an inner node, terms are taken to be independent."""
        chances = self._lacking + self._slopes * shares
        total: Array = np.log(chances[: self._stances]).sum(axis=0)
        for start, end, by_chance in self._answers:
            total += np.log(chances[start:end].prod(axis=0) + _WRONG_ANSWER * by_chance)
        return total

    def _add_stance(self, term: Term, wanted: bool) -> None:
        if (number := self._glossary.ids.get(term)) is None or (rate := self._rate(number)) > EVERYWHERE:
            return
        lacking = max(_STRAY * rate, 1e-9) if term.facet == WORD else _LACKS.get(term.facet, _LACKS_PHRASE)
        self.terms.append(number)
        self._chances.append((lacking, 1) if wanted else (1, _UNWANTED))

    def _add_answer(self, clue: Clue) -> None:
        if clue.chosen is None or clue.asked is None:
            return
        start, by_chance = len(self.terms), 1.0
        taken = 1 - (MISSED_ASPECT if is_aspect(clue.asked.facet) else _MISSED)
        for place, term in enumerate(clue.asked.terms):
            if (number := self._glossary.ids.get(term)) is not None:
                rate = min(max(self._rate(number), 1e-6), EVERYWHERE)
                chosen = place in clue.chosen
                self.terms.append(number)
                self._chances.append((_STRAY * rate, taken) if chosen else (1, 1 - taken))
                by_chance *= rate if chosen else 1 - rate
        self._answers.append((start, len(self.terms), by_chance))
