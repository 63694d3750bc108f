"""Aspect-value pairs in prose: "the handle stays cool" gives ("handle", "cool").

A value is one of a model-written list of qualities that a shopper might ask for, and an aspect is a dictionary word.
So a pair from a review holds nothing personal, and never a complaint.
"""

import re
from collections.abc import Iterator

from shared.lexicon import Trait, traits, word_set
from shared.shopping.wording import is_filler, words

QUALITIES = word_set("""
    absorbent accurate adjustable airtight big breathable bright challenging clear colorful colourful comfortable
    compact cool cordless cozy creamy crisp cuddly cushioned deep detachable detailed durable educational efficient
    elegant ergonomic fast firm flat flexible fluffy foldable fragrant fresh gentle glossy heavy insulated interactive
    intuitive large lightweight long loud magnetic matte mild narrow nonstick padded portable powerful precise quick
    quiet realistic rechargeable reliable removable responsive reusable reversible rich roomy round rugged secure sharp
    short silent silky simple sleek slim small smooth snug soft solid spacious spicy stable stretchy strong sturdy
    subtle sweet tall thick thin tough transparent versatile vibrant vivid warm washable waterproof wide
    wireless
""")

_LINKS = word_set("is are was were stay stays stayed feel feels felt look looks looked seem seems sound sounds")
_DEGREES = word_set("very really so super quite pretty extremely surprisingly incredibly also still nice and")
_ARTICLES = word_set("a an the its their with has have")
_SPOILERS = word_set("not no never too hardly barely isnt wasnt arent werent doesnt didnt dont wish if less")
VAGUE = word_set("""
    addition amount bit day deal delivery item lot money order overall piece price problem product purchase
    quality said seller service shipping time value way
""")
"""Nouns that name no side of a product."""
_CLAUSE = re.compile(r"[.,;:!?()<>\n]|\bbut\b")


def aspects(text: str) -> Iterator[tuple[str, str]]:
    for clause in _CLAUSE.split(text):
        said = words(clause)
        if not _SPOILERS.isdisjoint(said):
            continue
        subject = None
        for place, current in enumerate(said):
            before = said[place - 1] if place else ""
            if current in _LINKS:
                subject = before
            elif current in QUALITIES:
                after = said[place + 1] if place + 1 < len(said) else ""
                modifies = not before or before in _ARTICLES or before in _DEGREES or before in QUALITIES
                if is_aspect(aspect := after if modifies and is_aspect(after) else subject or ""):
                    yield aspect, current
            elif current not in _DEGREES:
                subject = None


def is_aspect(word: str) -> bool:
    """Whether it can name a part or a side of a product."""
    found = traits().get(word, 0)
    ordinary = found & Trait.WORD and (found & (Trait.COMMON | Trait.EVERYDAY) or not found & Trait.NAME)
    return bool(ordinary) and len(word) > 2 and not (is_filler(word) or word in QUALITIES or word in VAGUE)
