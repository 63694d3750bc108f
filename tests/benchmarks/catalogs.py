"""Generated catalogues of any size, with as many purchases as items."""

import itertools
import random

from ingest.records import Item, RawPurchase

COLOURS = ["black", "white", "grey", "red", "blue", "green", "yellow", "pink", "brown", "orange", "purple", "silver"]
MATERIALS = ["steel", "wood", "plastic", "cotton", "glass", "leather", "ceramic", "wool"]


def made_up_words(count, rng):
    syllables = ["".join(letters) for letters in itertools.product("bdfgklmnprtvz", "aeiou")]
    numbers = rng.sample(range(len(syllables) ** 3), count)
    return [
        "".join(syllables[n // len(syllables) ** place % len(syllables)] for place in range(3)).title() for n in numbers
    ]


def skewed(rng, count):
    """A number below `count`, by Zipf's law."""
    return int((count + 1) ** rng.random()) - 1


def generate(size):
    """There are √size categories. Each has its own brands and title words, and shares some with all the others."""
    rng, kinds = random.Random(size), int(size**0.5)
    pool = made_up_words(min(100_000, 20 * kinds + 5000), rng)
    names, brands, words = pool[: kinds + 20], pool[kinds + 20 : 3 * kinds], pool[3 * kinds :]
    items, by_kind = [], [[] for _ in range(kinds)]
    for number in range(size):
        kind = int(kinds * rng.random() ** 1.5)
        brand = brands[(7 * kind + skewed(rng, 30)) % len(brands)]
        own = [words[(41 * kind + skewed(rng, 150)) % len(words)] for _ in range(3)]
        attributes = {
            "brand": (brand,),
            "colour": (COLOURS[skewed(rng, 12)],),
            "material": (MATERIALS[skewed(rng, 8)],),
        }
        title = " ".join([brand, *own, words[skewed(rng, len(words))], names[20 + kind]])
        price = round(rng.lognormvariate(2.5 + kind % 3, 0.6), 2)
        items.append(Item(f"i{number}", title, None, (names[kind % 20], names[20 + kind]), attributes, price))
        by_kind[kind].append(number)
    by_kind = [numbers for numbers in by_kind if numbers]
    purchases = []
    for user in range(size // 5):
        liked = [by_kind[int(len(by_kind) * rng.random() ** 1.5)] for _ in range(2)]
        bought = {(numbers := rng.choice(liked))[int(len(numbers) * rng.random() ** 3)] for _ in range(5)}
        purchases += [RawPurchase(f"u{user}", f"i{number}") for number in sorted(bought)]
    return items, purchases
