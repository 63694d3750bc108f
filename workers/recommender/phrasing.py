"""What the shopper reads: a question's text, and why each listed item is there."""

from collections.abc import Sequence

import numpy as np

from shared.bundle import Array
from shared.replies import Question
from shared.shopping import CATEGORY, KEYWORD, MINED, PRICE, SHELF, WORD, Asked, Clue
from shared.shopping.wording import stem, words
from workers.recommender.evidence import EVERYWHERE, Evidence
from workers.recommender.glossary import VARIANT, Glossary
from workers.recommender.inventory import UNSOLD
from workers.recommender.model import Recommender
from workers.recommender.policy import Visit, history_of
from workers.recommender.stock import within

_DESCRIBING = (
    "Do any of these describe what you're after?",
    "How about any of these?",
    "Does any of these fit?",
    "And any of these?",
)
_ORDER = {SHELF: 0, WORD: 2}
_REASONS = 4
_POPULAR = 10
"""Purchases, from which an item is called popular."""


def question(asked: Asked, clues: Sequence[Clue], glossary: Glossary) -> Question:
    name = PRICE if asked.facet == PRICE else glossary.facets[asked.facet].name
    times = sum(1 for clue in clues if clue.asked and clue.asked.facet == asked.facet)
    return Question(name, _text(asked, name, times, glossary), list(asked.labels))


def _text(asked: Asked, name: str, times: int, glossary: Glossary) -> str:
    noun = name.removeprefix(MINED).replace("_", " ")
    noun = noun.lower() if noun.istitle() else noun
    if asked.facet == PRICE:
        return "How much would you like to spend?"
    if {label.casefold() for label in asked.labels} <= {"yes", "no", "true", "false"}:
        return f"{noun[:1].upper()}{noun[1:]}: yes or no?"
    if asked.facet == CATEGORY:
        return "Would it be in one of these categories?" if times else "Which category fits best?"
    if asked.facet == KEYWORD or noun in ("tag", "tags"):
        return _DESCRIBING[times % len(_DESCRIBING)] if asked.labels[1:] else f"Does “{asked.labels[0]}” describe it?"
    if name.startswith(MINED):
        return f"What should the {noun} be like?"
    if times:
        return f"For the {noun}, how about one of these?"
    return f"Which {noun} would you like?" if glossary.facets[asked.facet].single else f"Any wishes for the {noun}?"


def reasons(model: Recommender, visit: Visit, places: Array) -> list[str]:
    """For each item, only what is true of it."""
    inventory, glossary = model.inventory, model.glossary
    evidence = Evidence(visit.dialog.clues, glossary, inventory.rate)
    terms = [n for n in evidence.confirmed if inventory.rate(n) <= EVERYWHERE]
    terms.sort(key=lambda number: (_ORDER.get(glossary.terms[number].facet, 1), -len(glossary.labels[number])))
    taste, whys = inventory.tastes.of(history_of(model, visit)), []
    for place, holds in zip(places.tolist(), inventory.memberships(terms, places).T.tolist(), strict=True):
        section, leaf = inventory.locate(place)
        named = _distinct(
            [_named(term, glossary) for term, held in zip(terms, holds, strict=True) if held > 2 * VARIANT]
        )
        parts = [f"matches {_listed(named[:_REASONS])}"] if named else []
        if evidence.budget and not np.isnan(price := section.stock.prices[leaf]):
            parts.append("in your price range" if within(price, evidence.budget) else "outside your price range")
        if taste.related.of(section.origins[leaf : leaf + 1])[0]:
            parts.append("bought by people who bought what you did")
        elif section.origins[leaf] < 0:
            parts.append("new in the shop")
        elif section.popularity[leaf] >= UNSOLD + _POPULAR:
            parts.append("popular with other shoppers")
        why = "; ".join(parts) or "the nearest to what you have said so far"
        whys.append(f"{why[0].upper()}{why[1:]}.")
    return whys


def _named(term: int, glossary: Glossary) -> str:
    label, facet = glossary.labels[term], glossary.terms[term].facet
    if facet.startswith(MINED) and facet != KEYWORD:
        return f"{label} {facet.removeprefix(MINED)}"
    return f"{facet}: {label}" if label.casefold() in ("yes", "no", "true", "false") or len(label) < 3 else label


def _distinct(labels: Sequence[str]) -> list[str]:
    """Without those whose words are all in earlier ones. Of a category path, only its end is named."""
    kept, seen = [], set[str]()
    for label in labels:
        if not (stems := set(map(stem, words(label)))) <= seen:
            kept.append(label.rpartition(" > ")[2])
            seen |= stems
    return kept


def _listed(labels: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(labels[:-1]), labels[-1])))
