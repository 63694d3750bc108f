"""Listed phrases in a line: product titles to mask, and an operator's terms to keep."""

from collections.abc import Iterable, Iterator, Sequence

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from ingest.anonymizer.tokens import Line
from shared.lexicon import Trait, traits


class Phrases:
    """Finds them as whole words, whatever their case, accents and punctuation."""

    def __init__(self, phrases: Iterable[Sequence[str]]) -> None:
        spelled = {_spelled(words) for words in phrases if words}
        self._empty = not spelled
        self._automaton = AhoCorasick(spelled, MatchKind.LeftmostLongest, False, Implementation.ContiguousNFA)

    def __bool__(self) -> bool:
        return not self._empty

    def find(self, line: Line) -> Iterator[tuple[int, int]]:
        """The characters of each, in order."""
        spelled, position, stop = _spelled(line.words), 0, 0
        for _, start, end in self._automaton.find_matches_as_indexes(spelled):
            first = stop + spelled.count("[", position, start)
            position, stop = end, first + spelled.count("[", start, end)
            yield line.extent(first, stop)


def product_phrases(titles: Iterable[str]) -> Phrases:
    """A title that is one dictionary word, such as "Sorry!", would mask that word in every chat, and is left out."""
    phrases = (Line(title).words for title in titles)
    return Phrases(words for words in phrases if words[1:] or not all(map(_is_ordinary, words)))


def _is_ordinary(word: str) -> bool:
    return word.isdecimal() or bool(traits().get(word, 0) & Trait.WORD)


def _spelled(words: Sequence[str]) -> str:
    return f"[{']['.join(words)}]"
