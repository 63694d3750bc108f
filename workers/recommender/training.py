"""Training a recommender: arrange the trees, warm-start the default's, and run actor-critic."""

import itertools
import random
from collections.abc import Iterator, Mapping, Sequence

import msgspec
import torch

from shared.shopping import Product, Purchase
from workers.fitting import best_device, seeded
from workers.recommender import curves
from workers.recommender.actor_critic import train_actor_critic
from workers.recommender.arrangement import WordVectors, arrange, histories
from workers.recommender.method import Method
from workers.recommender.model import Recommender
from workers.recommender.simulation import Shopper, any_request, category_request
from workers.recommender.warm_start import fit_item_tree, fit_weigher

_PRACTICE_SHARE = 0.1
_MOST_PRACTICE = 10_000
_EPISODES_AN_ITEM = 10
_FEWEST_EPISODES = 640
_LIST_LENGTHS = {1: 1, 3: 2, 5: 2, 10: 12, 20: 1, 50: 1, 100: 1}
_NOISES = (0, 0, 0.1, 0.1, 0.2)


def train(
    products: Sequence[Product],
    purchases: Sequence[Purchase],
    method: Method,
    revision: int = 0,
    embed: WordVectors | None = None,
) -> dict[str, bytes]:
    """Every purchase is of one of `products`."""
    rng = random.Random(0)
    # A prior knows its own purchases too well, and an actor that practised on those would list too soon.
    count = min(int(len(purchases) * _PRACTICE_SHARE), _MOST_PRACTICE) if method.weighs_answers else 0
    spared = set(rng.sample(range(len(purchases)), count))
    learned = [purchase for place, purchase in enumerate(purchases) if place not in spared]
    practice = [purchases[place] for place in sorted(spared)] if method.weighs_answers else purchases

    with seeded():
        arrangement = arrange(products, learned, method, revision, embed)
        model = Recommender(arrangement.layout, arrangement.shelving(learned))
        model.actor.to(best_device())
        bought, leaves = histories(learned), model.inventory.leaves
        for_sale = [product for product in arrangement.products if product.in_stock] or arrangement.products
        wishes = [(purchase, arrangement.products[leaves[purchase.item_id]]) for purchase in practice]
        wishes = [wish for wish in wishes if wish[1].in_stock]
        shoppers = _shoppers(wishes, for_sale, bought, method, rng)
        if arrangement.word_vectors is not None:
            model.actor.words.weight.data.copy_(torch.from_numpy(arrangement.word_vectors) * method.width**0.5)
        if method.weighs_answers:
            fit_item_tree(model, arrangement, learned)
            fit_weigher(model, list(itertools.islice(shoppers, len(wishes))))
        episodes = min(method.episodes, max(_FEWEST_EPISODES, _EPISODES_AN_ITEM * len(products)))
        course = train_actor_critic(model, shoppers, [product.title for product in arrangement.products], episodes)
        if spared:
            fit_item_tree(model, arrangement, purchases)
    return model.files(arrangement.shelving(purchases)) | {curves.FILE: msgspec.json.encode(course)}


def _shoppers(
    wishes: Sequence[tuple[Purchase, Product]],
    for_sale: Sequence[Product],
    bought: Mapping[bytes, list[str]],
    method: Method,
    rng: random.Random,
) -> Iterator[Shopper]:
    """Each real purchase in turn, for ever. Where there are few, unknown users who want any item follow each round."""
    while True:
        people: list[tuple[bytes | None, Product]] = [(purchase.user_key, product) for purchase, product in wishes]
        rng.shuffle(people)
        people += [(None, rng.choice(for_sale)) for _ in range(_FEWEST_EPISODES - len(people))]
        for user_key, product in people:
            if not method.weighs_answers:
                yield Shopper(product, category_request(product, rng), user_key, seed=rng.getrandbits(32))
                continue
            known = bought.get(user_key, ()) if user_key and rng.random() < 0.85 else ()
            [top_k] = rng.choices(list(_LIST_LENGTHS), list(_LIST_LENGTHS.values()))
            request = any_request(product, rng)
            yield Shopper(product, request, user_key, known, top_k, rng.choice(_NOISES), rng.getrandbits(32))
