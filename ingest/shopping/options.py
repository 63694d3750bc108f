"""Finding a question's options in a typed answer: spelled out, by a part, or by their number."""

import difflib
import re
from collections.abc import Mapping, Sequence

from shared.lexicon import word_set
from shared.shopping import PRICE, Asked, Clue
from shared.shopping.prices import range_of, span
from shared.shopping.wording import TOKEN, gist, is_filler, stem, word, words

MARKS = "\ue000\ue001\ue002\ue003\ue004"
"""Private-use characters that stand in a text for the options that it spells."""

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_PICK = re.compile(rf"\b(?:{'|'.join(_ORDINALS)}|last|\d\d?(?:st|nd|rd|th)?)\b")
_BESIDE_A_PICK = word_set("number option item")
_CHANGES_A_PICK = word_set("about but cheaper dont more neither no none nor not over than to under up within without")


def answer(asked: Asked | None, chosen: Sequence[int]) -> Clue:
    """The clue of choosing these options. For a question of price, that is a budget."""
    if asked and asked.facet == PRICE:
        return Clue(asked, budget=span([range_of(asked.labels[place]) for place in chosen]) if chosen else None)
    return Clue(asked, tuple(sorted(set(chosen))) if asked else None)


def marked(text: str, labels: Mapping[int, str]) -> str:
    """The text's words folded, and each option that it spells replaced by its mark. The longest option wins."""
    text = _folded(text.translate(dict.fromkeys(map(ord, MARKS))))
    for place, label in sorted(labels.items(), key=lambda option: -len(option[1])):
        gap = r"\W*" if re.search(r"[,;!?.]", label) else r"[^\w,;!?.]*"
        spelled = gap.join(map(re.escape, words(label)))
        text = re.sub(rf"(?<![\w.]){spelled}(?![\w+#]|\.\d)", f" {MARKS[place]} ", text)
    return text


def nearest(said: str, labels: Sequence[str], stands_alone: bool) -> str | None:
    """The mark of the one option that a word means: "game" for Games, "matel" for Mattel, "fisher" for Fisher-Price.

    A word that `stands_alone` in the catalogue is not taken for a part: "lego" is not LEGO City.
    """
    near = [place for place, label in enumerate(labels) if gist(words(label)) == stem(said)]
    if not near and not stands_alone:
        spellings = ([*map(stem, words(label)), gist(words(label))] for label in labels)
        cutoff = 0.85 if len(said) > 4 else 1
        near = [
            place for place, parts in enumerate(spellings) if difflib.get_close_matches(stem(said), parts, 1, cutoff)
        ]
    return MARKS[near[0]] if len(near) == 1 else None


def picks(text: str, count: int) -> list[int]:
    """The places, of `count`, that a text such as "the second one" or "1 and 3" names, if it does nothing else."""
    said = " ".join(words(text.replace(",", " ")))
    rest = _PICK.sub("", said).split()
    if re.search(r"[$€£¥₹<>]", text) or not _CHANGES_A_PICK.isdisjoint(rest):
        return []
    if not all(part in _BESIDE_A_PICK or is_filler(part) for part in rest):
        return []
    names = {name: place for place, name in enumerate(_ORDINALS)} | {"last": count - 1}
    places = [names[name] if name in names else int(name.rstrip("stndrh")) - 1 for name in _PICK.findall(said)]
    return places if all(0 <= place < count for place in places) else []


def _folded(text: str) -> str:
    return TOKEN.sub(lambda found: " and " if found[0] == "&" else word(found[0]), text)
