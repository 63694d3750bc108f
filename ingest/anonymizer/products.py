"""Product names from the catalogue."""

from collections.abc import Iterable, Iterator, Sequence

from ahocorasick_rs import AhoCorasick, Implementation, MatchKind

from ingest.anonymizer.spans import Span
from ingest.anonymizer.tokens import Token, plain, tokenize
from shared.placeholders import Kind


class Products:
    """Finds titles as whole words, whatever their case, accents and punctuation."""

    def __init__(self, titles: Iterable[str]) -> None:
        # A title that is one dictionary word, such as "Sorry!", would mask that word in every chat.
        tokenized = (tokenize(plain(title)) for title in titles)
        phrases = {_phrase(tokens) for tokens in tokenized if tokens[1:] or not _is_ordinary(tokens)}
        self._empty = not phrases
        self._automaton = AhoCorasick(phrases, MatchKind.LeftmostLongest, False, Implementation.ContiguousNFA)

    def find(self, tokens: Sequence[Token]) -> Iterator[Span]:
        if self._empty:
            return
        phrase, position, place = _phrase(tokens), 0, 0
        for _, start, end in self._automaton.find_matches_as_indexes(phrase):
            first = place + phrase.count("[", position, start)
            position, place = end, first + phrase.count("[", start, end)
            yield Span(tokens[first].start, tokens[place - 1].end, Kind.PRODUCT, own=True)


def _is_ordinary(tokens: Sequence[Token]) -> bool:
    return all(token.is_word or token.text.isdecimal() for token in tokens)


def _phrase(tokens: Sequence[Token]) -> str:
    return "".join(f"[{token.folded}]" for token in tokens)
