"""Which words are ordinary English, and which are people's names. NOTICE credits the lists."""

import gzip
import unicodedata
from functools import cache
from pathlib import Path

WORDS_FILE = Path(__file__).with_name("words.tsv.gz")


class Trait:
    """Bits that describe a word. Plain integers, as every word of every message is tested."""

    COMMON = 1
    EVERYDAY = 2
    KNOWN = 4
    PROPER = 8
    GIVEN_NAME = 16
    SURNAME = 32

    WORD = COMMON | EVERYDAY | KNOWN
    NAME = GIVEN_NAME | SURNAME


_CHAT_WORDS = """
    ah ahh alright app apps asap aww btw bye cant cc couldnt cvv didnt dm dms doesnt dont eg email emailed emails
    etc faq faqs fyi gonna gotcha gotta haha hadnt hasnt havent hello hey heya hi hiya hmm hows howdy id idk ids
    ill im info isnt ive lemme lets login logout lol maam madam mam mr mrs ms nah nope np oh ok okay okey omg
    online oops pls plz promo reship sec shouldnt sir sms ssn thanks thanx thats theres theyre thx ty u uh um ur
    url username usernames wanna wasnt webpage website werent whats wheres wifi wont wouldnt ya yay yea yeah yep
    i i'd i'll i'm i've um umm ummm youre youve yup zip zipcode monday tuesday wednesday thursday friday saturday sunday
"""


@cache
def traits() -> dict[str, int]:
    """The traits of each listed word, in the spelling that `fold` gives."""
    table: dict[str, int] = {}
    for line in gzip.decompress(WORDS_FILE.read_bytes()).decode().splitlines():
        bits, _, words = line.partition("\t")
        table.update(dict.fromkeys(words.split(), int(bits)))
    return table | dict.fromkeys(_CHAT_WORDS.split(), Trait.COMMON)


def fold(word: str) -> str:
    """Without case, accents or a final `'s`."""
    if not word.isascii():
        letters = unicodedata.normalize("NFKD", word.replace("’", "'"))
        word = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return word.casefold().removesuffix("'s")


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())
