"""A recommender beside BM25 and the entropy rule, on the same simulated shoppers (section 4.2.1)."""

import math
import random
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import fmean

import numpy as np
from scipy import stats

from shared.progress import progress
from shared.shopping import TURNS, Product, Purchase
from workers.recommender.arrangement import histories
from workers.recommender.baselines import EntropyRule, Paging
from workers.recommender.model import Recommender
from workers.recommender.policy import act
from workers.recommender.simulation import Episode, Policy, Shopper, category_request, play

Measures = dict[str, list[float]]
"""For each measure, a value for each dialog."""


def shoppers_for(
    products: Sequence[Product], known: Sequence[Purchase], unseen: Sequence[Purchase], count: int
) -> list[Shopper]:
    """Each wants what someone bought, unseen by the model. With no such purchases, strangers want items at random."""
    rng, bought = random.Random(0), histories(known)
    for_sale = {product.id: product for product in products if product.in_stock}
    wishes = [(p.user_key, for_sale[p.item_id]) for p in unseen if p.item_id in for_sale] or [
        (b"", product) for product in for_sale.values()
    ]
    return [
        Shopper(product, category_request(product, rng), user_key, bought.get(user_key, ()), seed=seed)
        for seed, (user_key, product) in enumerate(rng.sample(wishes, min(count, len(wishes))))
    ]


def compare(
    model: Recommender, name: str, products: Sequence[Product], shoppers: Sequence[Shopper]
) -> tuple[dict[str, dict[str, float]], dict[str, dict[str, float]]]:
    """Each method's means, and for each baseline the p-values of its differences from the model."""
    policies: dict[str, Policy] = {
        name: partial(act, model),
        "entropy rule": EntropyRule(model),
        "BM25": Paging(model, products),
    }
    results = {method: measure(model, policy, shoppers, method) for method, policy in policies.items()}
    means = {method: {key: fmean(values) for key, values in found.items()} for method, found in results.items()}
    return means, {method: p_values(results[name], found) for method, found in results.items() if method != name}


def measure(model: Recommender, policy: Policy, shoppers: Sequence[Shopper], title: str) -> Measures:
    """A dialog that fails counts as all of its turns."""
    episodes: list[Episode] = [play(model, policy, [shopper])[0] for shopper in progress(shoppers, title, "dialogs")]
    ranks = [episode.rank or math.inf for episode in episodes]
    return {
        "success": [rank < math.inf for rank in ranks],
        "turns": [len(episode.moves) if episode.rank else TURNS for episode in episodes],
        "MRR": [1 / rank for rank in ranks],
        "NDCG@10": [(rank <= 10) / math.log2(rank + 1) for rank in ranks],
    }


def p_values(ours: Mapping[str, list[float]], theirs: Mapping[str, list[float]]) -> dict[str, float]:
    """Of a two-tailed paired t-test."""
    gaps = {key: np.subtract(ours[key], theirs[key], dtype=float) for key in ours}
    # Where every dialog differs by the same amount, the test is undefined.
    return {
        key: float(stats.ttest_1samp(gap, 0).pvalue) if np.ptp(gap) else float(len(gap) < 2 or not gap[0])
        for key, gap in gaps.items()
    }
