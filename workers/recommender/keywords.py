"""The words and phrases in a catalogue's text that would make sense as the options of a question."""

import random
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from shared.lexicon import word_set
from shared.shopping import Product
from shared.shopping.aspects import QUALITIES
from shared.shopping.wording import FUNCTION_WORDS, PRAISE, TOKEN, stem, word, words

Phrase = tuple[str, ...]
"""Of stems."""

_LONGEST = 6
"""Phrases of this length are counted only to tell the shorter ones that are cut out of them."""
_SAMPLE = 100_000
_DESCRIPTION_CHARACTERS = 2_000
_COHESION = 0.4
"""Wherever a phrase is cut in two, this share of one half's occurrences must be in the phrase."""
_BOUND = 0.6
"""With this share of its occurrences inside one longer phrase, it is a fragment: "Wars", say."""
_ALONE = 0.3
"""So is a word with a lower share of its occurrences outside all phrases."""

_BREAK = re.compile(r",(?!\d)|[;:!?()\[\]{}/|\"“”]|\s[-–—]+\s|\.\s")  # noqa: RUF001
_JOINERS = word_set("and de for la le n of the to up")
_UNITS = word_set("cm count ft gb inch kg lb liter litre ml mm oz pack pc pcs piece player quart volt watt")
_FUNCTION_STEMS = frozenset(map(stem, FUNCTION_WORDS))
_EMPTY = _UNITS | {
    stem(word)
    for word in words("""
    accessory action age along approx around assorted assortment available away back basic brand bundle center channel
    class co collection color colour come company compatible complete corp create ct day design designed discontinued
    dozen early easy edition exclusive extra feature first fit free fun full get gift go got grow high inc include
    included including international item large learn let level life lil line little llc loose lot ltd made make making
    manufacturer medium mega model multi new number official old original package packaging pair part pk play plus
    pop select
    premium pro product quality random ready real run sale say second see series set single size small special stand
    standard style super supply system take thru time title top total toy two three four five six ten ultimate ultra
    unit use value varies vary version vol volume wave way work world year
    """)
}
"""Packaging, sales talk and words too loose to choose by. In a phrase they are fine: "Little People", "Train Set"."""


def mine_keywords(products: Sequence[Product]) -> set[Phrase]:
    """From titles and categories, content words and fixed phrases; from descriptions, fixed pairs and qualities."""
    sample = random.Random(0).sample(products, min(len(products), _SAMPLE))
    fewest = 2 if len(sample) < 20_000 else 3
    names = [name for product in sample for name in product.category]
    values = {value for product in sample for values in product.attributes.values() for value in values}
    named = {run for name in {*names, *values} for run in _runs(name)}
    named |= {run for name in set(names) for run in _runs(name.replace("&", ","))}
    cut_short = {part for name in set(names) for run in _runs(name) for part in _parts(run) if part[1:]} - named
    described = _units((product.description[:_DESCRIPTION_CHARACTERS] for product in sample), fewest + 1, ())
    return (_units((*names, *(product.title for product in sample)), fewest, named) - cut_short) | {
        phrase
        for phrase in described
        if (len(phrase) == 2 and not any(part.endswith("ly") or part in _EMPTY for part in phrase))
        or " ".join(phrase) in QUALITIES
    }


class KeywordFinder:
    def __init__(self, keywords: Collection[Phrase]) -> None:
        self._keywords = set(keywords)
        self._starts = {phrase[:length] for phrase in keywords for length in range(1, len(phrase) + 1)}

    def __call__(self, text: str) -> Iterator[str]:
        """Each keyword in the text, as the text spells it."""
        for part in _BREAK.split(text):
            tokens = list(TOKEN.finditer(part))
            stems = tuple(stem(word(token[0])) for token in tokens)
            for start in range(len(stems)):
                end = start + 1
                while end <= len(stems) and (phrase := stems[start:end]) in self._starts:
                    if phrase in self._keywords:
                        yield part[tokens[start].start() : tokens[end - 1].end()]
                    end += 1


def _runs(text: str) -> Iterator[Phrase]:
    return (tuple(map(stem, words(part))) for part in _BREAK.split(text))


def _units(texts: Iterable[str], fewest: int, named: Collection[Phrase]) -> set[Phrase]:
    """The phrases that hold together, less fragments. What the catalogue has `named` holds together."""
    runs: Counter[Phrase] = Counter()
    for text, repeats in Counter(texts).items():
        for run in _runs(text):
            runs[run] += repeats
    counts = _frequent(runs, fewest)
    fixed = {p for p in counts if _is_measure(p) or (_reads_well(p) and (p in named or _is_cohesive(p, counts)))}
    fragments = {part for phrase in fixed for part in _parts(phrase) if counts[phrase] >= _BOUND * counts[part]}
    alone: Counter[Phrase] = Counter()
    for run, repeats in runs.items():
        spans = (range(start, start + size) for start in range(len(run)) for size in range(2, _LONGEST + 1))
        bound = {n for span in spans if span.stop <= len(run) and run[span.start : span.stop] in fixed for n in span}
        for place in set(range(len(run))) - bound:
            alone[run[place : place + 1]] += repeats
    fragments |= {
        phrase for phrase in fixed.difference(named) if not phrase[1:] and alone[phrase] < _ALONE * counts[phrase]
    }
    return {phrase for phrase in fixed - fragments if len(phrase) < _LONGEST}


def _parts(phrase: Phrase) -> set[Phrase]:
    return {phrase[start:end] for end in range(len(phrase) + 1) for start in range(end)} - {phrase}


def _frequent(runs: Counter[Phrase], fewest: int) -> dict[Phrase, int]:
    """A phrase is counted only if the one before its last word was frequent, which bounds the memory."""
    counts: dict[Phrase, int] = {}
    for length in range(1, _LONGEST + 1):
        found: Counter[Phrase] = Counter()
        for run, repeats in runs.items():
            for start in range(len(run) - length + 1):
                if length == 1 or run[start : start + length - 1] in counts:
                    found[run[start : start + length]] += repeats
        counts |= {phrase: count for phrase, count in found.items() if count >= fewest}
    return counts


def _is_measure(phrase: Phrase) -> bool:
    return len(phrase) == 2 and phrase[0][0].isdigit() and phrase[1] in _UNITS


def _is_cohesive(phrase: Phrase, counts: dict[Phrase, int]) -> bool:
    halves = (min(counts[phrase[:cut]], counts[phrase[cut:]]) for cut in range(1, len(phrase)))
    return all(counts[phrase] >= _COHESION * rarer for rarer in halves)


def _reads_well(phrase: Phrase) -> bool:
    content = [part for part in phrase if part not in _JOINERS]
    if (
        phrase[0] in _JOINERS
        or (phrase[-1] in _JOINERS and phrase[-1] != "up")
        or not all(part.isalpha() and part[1:] for part in phrase)
    ):
        return False
    if any(part in _FUNCTION_STEMS for part in (content[1:] if phrase[0] == "my" else content)):
        return False
    return any(len(part) > 2 and part not in _EMPTY and part not in PRAISE for part in content)
