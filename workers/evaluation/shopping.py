"""Measuring the recommender on simulated shoppers, beside its baselines."""

from dataclasses import dataclass, replace

import msgspec

from shared.store.catalog import Catalog
from shared.store.models import StoredBundle, Version
from workers.evaluation.measures import Table
from workers.installation import Installation
from workers.recommender import curves
from workers.recommender.evaluation import compare, shoppers_for
from workers.recommender_training import held_out

_SHOPPERS = 1000
_FEWEST_SHOPPERS = 50
_SCANNED = 50_000_000
"""Shoppers times items, at most: the baselines look at every item in every turn."""


@dataclass(frozen=True)
class ShoppingFigures:
    dialogs: int
    from_purchases: bool
    """Else there were too few to hold any out, and shoppers wanted items at random."""
    top_k: int
    noise: float
    figures: Table
    p_values: Table
    """Of each baseline's difference from the model."""
    training: curves.Curves


def measure_shopping(installation: Installation, version: Version, top_k: int, noise: float) -> ShoppingFigures | None:
    """None if nothing is in stock."""
    bundle, model = StoredBundle(installation.model_store, version), installation.models.recommender(version.id)
    products, purchases, _ = Catalog(installation.database).load()
    model.inventory.update(products)
    unseen = [purchases.pop(number) for number in held_out(bundle) if number in purchases]
    count = max(min(_SHOPPERS, _SCANNED // len(products)), _FEWEST_SHOPPERS)
    shoppers = shoppers_for(products, list(purchases.values()), unseen, count)
    if not (shoppers := [replace(shopper, top_k=top_k, noise=noise) for shopper in shoppers]):
        return None
    figures, p_values = compare(model, version.method, products, shoppers)
    training = msgspec.json.decode(bundle[curves.FILE], type=curves.Curves)
    return ShoppingFigures(len(shoppers), bool(shoppers[0].user_key), top_k, noise, figures, p_values, training)
