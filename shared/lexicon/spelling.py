"""Typos: "pasword" still labels a secret, and "recieved" is nobody's name."""

from collections.abc import Iterator
from functools import cache

from shared.lexicon import Trait, traits

_LENGTHS = range(4, 20)
_FREQUENT = Trait.COMMON | Trait.EVERYDAY
_PREFERRED = ("name", "phone", "email", "address", "password", "username", "account", "order", "number", "street")


def meant(word: str) -> str:
    """The frequent word that is one slip from a folded word which the lexicon lacks; else the word itself."""
    if len(word) not in _LENGTHS or traits().get(word, 0) & Trait.FAMILIAR or not word.isalpha():
        return word
    near = [found for key in _shortened(word) if (found := _frequent_words().get(key)) and _is_slip(word, found)]
    return min(near, key=_rank, default=word)


def is_two_words(word: str) -> bool:
    """Whether it is two frequent words with the space left out."""
    listed = traits().get
    cuts = range(2, len(word) - 1) if len(word) in _LENGTHS else ()
    return any(listed(word[:cut], 0) & _FREQUENT and listed(word[cut:], 0) & _FREQUENT for cut in cuts)


@cache
def _frequent_words() -> dict[str, str]:
    """Two words one slip apart become equal when each loses at most a letter, so words are listed under those forms."""
    frequent = sorted((word for word, listed in traits().items() if listed & _FREQUENT), key=_rank, reverse=True)
    return {key: word for word in [*frequent, *_PREFERRED] for key in _shortened(word)}


def _shortened(word: str) -> Iterator[str]:
    yield word
    yield from (word[:place] + word[place + 1 :] for place in range(len(word)))


def _is_slip(typed: str, word: str) -> bool:
    """Given that they share a shortened form. A slip seldom hits the first letter, or changes two."""
    if typed[0] != word[0]:
        return False
    return len(typed) != len(word) or sorted(typed) == sorted(word) or sum(map(str.__ne__, typed, word)) == 1


def _rank(word: str) -> tuple[bool, bool]:
    return word not in _PREFERRED, not traits()[word] & Trait.COMMON
