"""`make bench-ablation`: what the tree's depth (Figure 7) and actor-critic training are worth."""

import random
import statistics
import time
from dataclasses import replace as changed
from functools import partial
from pathlib import Path

import click
from msgspec.structs import replace

from ingest.readers import read_items, read_purchases
from shared.shopping import Purchase
from tests.benchmarks.catalogs import generate
from workers.recommender import training
from workers.recommender.evaluation import measure, p_values, shoppers_for
from workers.recommender.method import DEFAULT, PAPER
from workers.recommender.model import Recommender
from workers.recommender.policy import act

HELD_OUT = 2000


def split(items, purchases, size):
    """The products, the purchases to learn from, and shoppers for the others."""
    records = (list(read_items([items], print)), list(read_purchases([purchases], print))) if items else generate(size)
    items, purchases = records
    products = [item.product() for item in items]
    bought = [Purchase(str(purchase.user_id).encode(), str(purchase.item_id)) for purchase in purchases]
    spared = set(random.Random(0).sample(range(len(bought)), min(HELD_OUT, len(bought) // 4)))
    known = [purchase for number, purchase in enumerate(bought) if number not in spared]
    return products, known, shoppers_for(products, known, [bought[number] for number in sorted(spared)], HELD_OUT)


def row(name, figures):
    click.echo(f"{name:44}" + "".join(f"  {key} {value:.3f}" for key, value in figures.items()))


def means(measures):
    return {key: statistics.fmean(values) for key, values in measures.items()}


@click.group()
def main():
    pass


@main.command()
@click.option("--size", default=2000, help="Of the generated catalogue.")
@click.option("--episodes", default=4000)
def depth(size, episodes):
    """Both methods at each depth, after the same number of episodes."""
    products, known, shoppers = split(None, None, size)
    for name, method in (("paper", PAPER), ("default", DEFAULT)):
        for levels in range(1, 6):
            began = time.perf_counter()
            model = Recommender.load(training.train(products, known, replace(method, depth=levels, episodes=episodes)))
            seconds = time.perf_counter() - began
            figures = means(measure(model, partial(act, model), shoppers, name))
            row(f"{name}, depth {levels}, C {model.actor.items.tree.branching}", figures | {"training s": seconds})


@main.command()
@click.argument("items", type=click.Path(exists=True, path_type=Path), required=False)
@click.argument("purchases", type=click.Path(exists=True, path_type=Path), required=False)
def learning(items, purchases):
    """The default with and without actor-critic training, on these files or on 10,000 generated items."""
    products, known, shoppers = split(items, purchases, 10_000)
    models = {
        name: Recommender.load(training.train(products, known, replace(DEFAULT, episodes=episodes)))
        for name, episodes in (("warm start", 0), ("actor-critic", DEFAULT.episodes))
    }
    for case, changes in {
        "exact": {},
        "noisy": {"noise": 0.1},
        "noisy and vague": {"noise": 0.1, "request": ""},
    }.items():
        people = [changed(shopper, **changes) for shopper in shoppers]
        results = {name: measure(model, partial(act, model), people, name) for name, model in models.items()}
        for name, measures in results.items():
            row(f"{case}, {name}", means(measures))
        row(f"{case}, p-value", p_values(*results.values()))


if __name__ == "__main__":
    main()
