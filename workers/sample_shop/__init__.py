"""A made-up kitchen shop for `cuecard demo`. Its chats are drawn from model-written scripts.

They show how cuecard works, and are far too regular to say how well.
"""

import random
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ingest.records import Item, RawChat
from shared.chat import Role
from shared.messages import RawMessage
from workers.sample_shop import catalog

NAME = "Copper Spoon"

VISITOR = (
    "hi, i sent back the Juniper Chef Knife on March 3rd and im still waiting for my $64",
    "im Ana Ruiz, order 40213377, ana.ruiz@example.com",
    "ok, how long until it shows on my card?",
)
"""The customer's side of the demo's chat."""

SHOPPER = "I need a present for my dad, under $80 and not plastic"
"""How the demo's shopping dialog opens."""

_CHOICE = re.compile(r"\[([^\[\]]*)\]")
_ROLES = {"C": Role.CUSTOMER, "A": Role.AGENT, "S": Role.SYSTEM}


def _shop() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("shop.toml").read_text(encoding="utf-8"))


def items() -> list[Item]:
    return list(catalog.items(_shop()["products"]))


def chats(count: int = 280) -> Iterator[RawChat]:
    """The same every time."""
    shop, rng = _shop(), random.Random(0)
    for number in range(count):
        script = shop["scripts"][number % len(shop["scripts"])]
        values, hasty = _details(shop, rng), rng.random() < 0.4
        messages = []
        for line in _lines(f"@hello\n{script['chat']}\n@goodbye", shop["parts"], rng):
            role, text = _ROLES[line[0]], line[3:]
            while _CHOICE.search(text):
                text = _CHOICE.sub(lambda found: rng.choice(found[1].split("|")), text)
            text = " ".join(text.format_map(values).split())
            if hasty and role is Role.CUSTOMER:
                text = text.lower().replace("'", "").rstrip(".?")
            messages.append(RawMessage(role, text))
        yield RawChat(tuple(messages), f"sample-{number}", script["type"], script["subtype"])


def _lines(script: str, parts: dict[str, list[str]], rng: random.Random) -> Iterator[str]:
    for line in filter(None, map(str.strip, script.splitlines())):
        if line.startswith("@"):
            yield from _lines(rng.choice(parts[line[1:]]), parts, rng)
        elif line[1] != "?" or rng.random() < 0.5:
            yield line


def _details(shop: dict[str, Any], rng: random.Random) -> dict[str, str]:
    values = {name: rng.choice(options) for name, options in shop["values"].items()}
    product, price = rng.choice(list(shop["products"].items()))
    return values | {
        "product": product,
        "amount": f"${price}",
        "name": f"{values['first']} {values['last']}",
        "email": f"{values['first']}.{values['last']}@example.com".lower(),
        "order": str(rng.randrange(10**7, 10**8)),
        "phone": f"{rng.randrange(201, 990)}-555-01{rng.randrange(100):02}",
        "address": f"{rng.randrange(2, 4000)} {values['street']}, {values['town']} {rng.randrange(10**4, 10**5)}",
        "date": f"{values['month']} {rng.randrange(4, 21)}th",
    }
