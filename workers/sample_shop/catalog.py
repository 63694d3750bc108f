"""The sample shop's products, and made-up people's purchases of them."""

import random
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ingest.records import Item, RawPurchase


def _range() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("catalog.toml").read_text(encoding="utf-8"))


def items(prices: Mapping[str, float]) -> Iterator[Item]:
    """The same every time. `prices` are those that the sample chats quote, by title."""
    shop, rng = _range(), random.Random(0)
    titles = [(f"{line} {name}", kind) for name, kind in shop["kinds"].items() for line in shop["lines"]]
    for number, (title, kind) in enumerate(titles, 1):
        details = {"brand": shop["brands"], "colour": shop["colours"], "material": kind["material"]}
        yield Item(
            id=f"k{number}",
            title=title,
            description=" ".join(rng.sample(kind["features"], rng.randint(1, 2))),
            category=tuple(kind["category"]),
            attributes={name: (rng.choice(values),) for name, values in details.items()},
            price=prices.get(title, rng.randint(*kind["price"])),
        )


def purchases(people: int = 300) -> Iterator[RawPurchase]:
    """Each person favours one brand and one colour."""
    shop, rng, products = _range(), random.Random(0), list(items({}))
    details = [item.product().attributes for item in products]
    for person in range(people):
        brand, colour = (rng.choice(shop["brands"]),), (rng.choice(shop["colours"]),)
        appeal = [(1 + 7 * (found["brand"] == brand)) * (1 + 7 * (found["colour"] == colour)) for found in details]
        for item in {item.id: item for item in rng.choices(products, appeal, k=rng.randint(2, 6))}.values():
            praise = shop["kinds"][item.title.partition(" ")[2]]["praise"]
            part, qualities = random.Random(item.title).choice(list(praise.items()))
            review = rng.choice(shop["reviews"]).format(part=part, quality=random.Random(item.id).choice(qualities))
            yield RawPurchase(f"u{person}", item.id, review)
