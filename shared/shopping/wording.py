"""Words of a catalogue or a shopper, reduced to what two spellings of one thing share. The lists are model-written."""

import re
from collections.abc import Iterable
from functools import lru_cache

from shared.lexicon import fold, word_set

TOKEN = re.compile(r"\d+(?:[.,]\d+)+|[^\W_]+(?:['’][^\W_]+)*(?:\+{1,3}|#)?(?!\w)|[^\W_]+|&")

FUNCTION_WORDS = word_set("""
    a about after again all also am an and any anything are as at be because been before being both but by can cant
    could de did do does doesnt dont each either else etc even ever every for from had has have he her here him his how
    i id if ill im in into is isnt it its ive just la le may maybe me might more most much must my neither no none nor
    not nothing now of off on one ones only onto or other others our out over own per quite rather really same she
    should so some someone something such than that the their them then there these they thing things this those though
    through to too under until up upon us very via vs was we were what when where whether which while who why will
    with within without would yet you your
""")

PRAISE = word_set("""
    amazing awesome awful bad beautiful best better brilliant disappointed disappointing enjoy enjoyed enjoying enjoys
    enough excellent excited fantastic favorite favorites favourite favourites fine glad good great happy hate horrible
    ideal impressed like liked likes love loved lovely loves loving nice nicely perfect perfectly pleased poor pretty
    recommend recommended right terrible thrilled well wonderful worse worst worth wow
""")
"""Opinions, which tell one item from another only for whoever held them."""

CHATTER = word_set("""
    actually anyone birthday boyfriend brother buy dad daughter definitely father find friend get gift girlfriend give
    go granddaughter grandson guess hello help hey hi hmm husband idea ideas instead interested kind kinda look looking
    mom mother mum need nephew new niece oh ok okay option options please pls prefer preferably present probably
    searching see shopping show sister son sort sounds stuff suggest sure take thank thanks think try type um want
    wanted wife yeah yep yes
""")
"""What shoppers say around the thing that they want."""


@lru_cache(1 << 16)
def word(token: str) -> str:
    return "and" if token == "&" else fold(token).replace("'", "")


def words(text: str) -> list[str]:
    return list(map(word, TOKEN.findall(text)))


@lru_cache(1 << 16)
def stem(word: str) -> str:
    """The same for a singular and its plural. It need not be a word."""
    if len(word) < 4 or not word.isalpha():
        return word
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    if word.endswith(("sse", "che", "she", "xe", "oe")) and len(word) > 3:
        return word[:-1]
    return word[:-2] + "y" if word.endswith("ie") and len(word) > 3 else word


def gist(phrase: Iterable[str]) -> str:
    """The same for "Post-Rock" and "postrock", or "Games & Puzzles" and "game puzzle"; not for "1-2" and "12"."""
    joined = ""
    for part in phrase:
        if part != "and":
            joined += (" " if joined[-1:].isdigit() and part[:1].isdigit() else "") + stem(part)
    return joined


@lru_cache(1 << 14)
def content(label: str) -> frozenset[str]:
    """The stems of its words that carry meaning."""
    return frozenset(stem(word) for word in words(label) if word not in FUNCTION_WORDS)


def is_filler(word: str) -> bool:
    return word in FUNCTION_WORDS or word in PRAISE or word in CHATTER
