"""What a dialog must not ask about any more."""

from collections.abc import Sequence

from shared.shopping import KEYWORD, PRICE, WORD, Clue, Term
from shared.shopping.wording import content
from workers.recommender.glossary import Glossary


class Spent:
    """Holds each option that was offered or said, or whose answer follows from those."""

    def __init__(self, clues: Sequence[Clue], glossary: Glossary) -> None:
        self._glossary = glossary
        self.facets: set[str] = set()
        """Those that are settled."""
        self._options: set[int] = set()
        self._said: set[str] = set()
        self._refused: list[frozenset[str]] = []
        for clue in clues:
            self._add(clue)

    def __contains__(self, option: int) -> bool:
        facet, stems = self._glossary.terms[option].facet, content(self._glossary.labels[option])
        if option in self._options or facet in self.facets or (facet == KEYWORD and stems <= self._said):
            return True
        return any(refused <= stems for refused in self._refused)  # No "Dress Up & Pretend Play" after "Dress Up".

    def _add(self, clue: Clue) -> None:
        glossary, offered = self._glossary, clue.asked.terms if clue.asked else ()
        self._options.update(n for term in (*offered, *clue.wanted, *clue.unwanted) for n in glossary.twins(term))
        self._said.update(stem for term in clue.confirmed for stem in self._stems(term))
        passed = [term for term in offered if clue.chosen is not None and term not in clue.confirmed]
        in_text = [term for term in (*passed, *clue.unwanted) if term.facet in (KEYWORD, WORD)]
        self._refused += filter(None, map(self._stems, in_text))
        settled = [term.facet for term in clue.confirmed] + ([clue.asked.facet] if clue.asked and clue.unsure else [])
        self.facets.update(facet for facet in settled if facet in glossary.facets and glossary.facets[facet].single)
        if clue.budget or (clue.asked and clue.asked.facet == PRICE):
            self.facets.add(PRICE)

    def _stems(self, term: Term) -> frozenset[str]:
        number = self._glossary.ids.get(term)
        return frozenset() if number is None else content(self._glossary.labels[number])
