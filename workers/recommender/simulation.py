"""Dialogs with simulated shoppers, each of whom wants one item (Algorithm 2, for a batch at once)."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from shared.shopping import PRICE, TURNS, Asked, Clue, Dialog, Product
from shared.shopping.prices import range_of
from shared.shopping.wording import words
from workers.recommender.evidence import MISSED_ASPECT, is_aspect
from workers.recommender.model import Recommender
from workers.recommender.policy import Move, Visit
from workers.recommender.stock import within

Policy = Callable[[Sequence[Visit]], list[Move]]


@dataclass(frozen=True)
class Shopper:
    wants: Product
    request: str
    user_key: bytes | None = None
    purchases: Sequence[str] = ()
    top_k: int = 10
    noise: float = 0
    """The chance of being unsure, and else of answering about some other item."""
    seed: int = 0


@dataclass
class Episode:
    shopper: Shopper
    moves: list[Move] = field(default_factory=list)
    rank: int | None = None
    """Of the wanted item among all that were listed, in order: the frozen ranking of section 4.2.1."""


def category_request(product: Product, rng: random.Random) -> str:
    """Section 4.1.1: the category's words, each once. An item with no category is asked for by one attribute."""
    values = [value for values in product.attributes.values() for value in values]
    named = product.category or rng.sample(values, min(1, len(values)))
    return " ".join(dict.fromkeys(word for word in words(" ".join(named)) if word != "and"))


def any_request(product: Product, rng: random.Random) -> str:
    """People also ask by a few of the title's words, by the category's own name, or for nothing in particular."""
    title = words(product.title)
    requests = (
        category_request(product, rng),
        " ".join(rng.sample(title, min(len(title), rng.randint(1, 2)))),
        " ".join(product.category[-1:]),
        "",
    )
    return rng.choices(requests, weights=(5, 1, 1, 3))[0]


def opening(model: Recommender, shopper: Shopper) -> Visit:
    clue = Clue(wanted=tuple(model.mentions.wanted(words(shopper.request))))
    return Visit(Dialog(clues=[clue]), shopper.top_k, shopper.user_key, shopper.purchases)


def play(model: Recommender, policy: Policy, shoppers: Sequence[Shopper]) -> list[Episode]:
    episodes = [Episode(shopper) for shopper in shoppers]
    running = [(episode, opening(model, episode.shopper), random.Random(episode.shopper.seed)) for episode in episodes]
    while running:
        for (episode, visit, rng), move in zip(running, policy([visit for _, visit, _ in running]), strict=True):
            dialog, wanted = visit.dialog, episode.shopper.wants.id
            episode.moves.append(move)
            dialog.advance(move.question, [model.inventory.id_at(place) for place in move.places.tolist()])
            if move.question:
                dialog.clues.append(_answer(model, move.question, episode.shopper, rng))
            elif wanted in dialog.listed:
                episode.rank = len(dialog.rejected) + dialog.listed.index(wanted) + 1
            dialog.rejected += dialog.listed
            dialog.ended |= episode.rank is not None or dialog.turn == TURNS
        running = [entry for entry in running if not entry[1].dialog.ended]
    return episodes


def _answer(model: Recommender, asked: Asked, shopper: Shopper, rng: random.Random) -> Clue:
    if rng.random() < shopper.noise:
        return Clue(asked, unsure=True)
    inventory = model.inventory
    place, price = inventory.places_of([shopper.wants.id]), shopper.wants.price
    if rng.random() < shopper.noise:
        place = np.array([rng.randrange(inventory.trained.policy.tree.size)])
        price = inventory.trained.stock.prices[place[0]]
    if asked.facet == PRICE:
        fitting = [label for label in asked.labels if within(np.array(price, dtype=float), range_of(label))]
        return Clue(asked, budget=range_of(fitting[0])) if fitting else Clue(asked, unsure=True)
    chances = inventory.memberships([model.glossary.ids[term] for term in asked.terms], place)[:, 0]
    chances *= 1 - MISSED_ASPECT * is_aspect(asked.facet)
    return Clue(asked, chosen=tuple(n for n, chance in enumerate(chances.tolist()) if rng.random() < chance + 1e-4))
