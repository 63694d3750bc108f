"""Which of the catalogue's terms a run of a shopper's words names."""

import string
from collections.abc import Iterator, Sequence

from shared.lexicon import Trait, traits
from shared.shopping import Term
from shared.shopping.wording import is_filler
from workers.recommender.glossary import Glossary

_LONGEST_PHRASE = 6
_CORRECTED = range(5, 16)


class Mentions:
    def __init__(self, glossary: Glossary) -> None:
        self._glossary = glossary

    def is_phrase(self, said: Sequence[str]) -> bool:
        return self._glossary.phrase(said) is not None

    def wanted(self, said: Sequence[str], facet: str = "") -> list[Term]:
        """Each word, each phrase, and the category. A phrase is taken as a value of `facet` if it is one."""
        said = list(map(self._corrected, said))
        terms: list[Term | None] = [self._glossary.shelf(said)]
        for unit, phrase in self._units(said, facet):
            terms += [phrase, *map(self._glossary.word, unit)]
        return list(dict.fromkeys(filter(None, terms)))

    def unwanted(self, said: Sequence[str], facet: str = "") -> list[Term]:
        """Whoever does not want Star Wars may still want stars, so a phrase stands for its words."""
        units = self._units(list(map(self._corrected, said)), facet)
        terms = (phrase if unit[1:] else self._glossary.word(unit[0]) or phrase for unit, phrase in units)
        return list(dict.fromkeys(filter(None, terms)))

    def _units(self, said: Sequence[str], facet: str) -> Iterator[tuple[Sequence[str], Term | None]]:
        """The longest phrases from left to right, and the words between them. Filler counts only if it is all."""
        if said and (whole := self._glossary.phrase(said, facet)):
            yield said, whole
            return
        start = 0
        while start < len(said):
            for end in range(min(start + _LONGEST_PHRASE, len(said)), start, -1):
                unit = said[start:end]
                if "and" not in (unit[0], unit[-1]) and not all(map(is_filler, unit)):
                    if (phrase := self._glossary.phrase(unit, facet)) or len(unit) == 1:
                        yield unit, phrase
                        break
            start = end

    def _corrected(self, word: str) -> str:
        """The commonest catalogue word one slip away, for what is neither in the catalogue nor a word or name."""
        if len(word) not in _CORRECTED or not word.isalpha() or traits().get(word, 0) & Trait.FAMILIAR:
            return word
        if self._glossary.word(word) or is_filler(word) or self.is_phrase([word]):
            return word
        known = {slip: self._glossary.ids[term] for slip in _slips(word) if (term := self._glossary.word(slip))}
        return min(known, key=known.__getitem__, default=word)


def _slips(word: str) -> Iterator[str]:
    for cut in range(1, len(word) + 1):
        head, tail = word[:cut], word[cut:]
        yield from (head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:])
        yield from (head + letter + rest for letter in string.ascii_lowercase for rest in (tail, tail[1:]))
