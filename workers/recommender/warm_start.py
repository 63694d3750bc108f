"""Before any dialog is played, the item tree learns what people buy, and the weigher how far to trust it."""

import random
from collections.abc import Sequence

import numpy as np
import torch

from shared.bundle import Array
from shared.progress import progress
from shared.shopping import HISTORY, Purchase
from workers.fitting import fit
from workers.recommender.arrangement import Arrangement, histories
from workers.recommender.candidates import SIGNALS
from workers.recommender.inventory import UNSOLD
from workers.recommender.model import Recommender
from workers.recommender.optimizer import Optimizer
from workers.recommender.policy import history_of, search
from workers.recommender.simulation import Shopper, opening
from workers.recommender.timing import Descents
from workers.recommender.tree import NEVER

_BATCH = 512
_EPOCHS = 3
_MOST_STEPS = 2000
_RATE = 0.01
_SHARPNESS = 4
_WEIGHED = 512
_FEWEST_EXAMPLES = 200


def fit_item_tree(model: Recommender, arrangement: Arrangement, purchases: Sequence[Purchase]) -> None:
    """Start from popularity and from the clusters' own vectors; then predict each purchase from the user's others."""
    actor, tree, vectors = model.actor, model.actor.items.tree, arrangement.item_vectors
    baskets = [[model.inventory.leaves[item] for item in items] for items in histories(purchases).values()]
    popularity = UNSOLD + np.bincount([leaf for basket in baskets for leaf in basket], minlength=tree.size)
    centres = tree.totals(vectors) / np.maximum(np.diff(tree.bounds), 1)[..., None]
    with torch.no_grad():
        actor.users.weight.copy_(torch.from_numpy(vectors))
        actor.items.weights.weight.copy_(torch.from_numpy(_SHARPNESS * centres).flatten(1))
        actor.items.biases.weight.copy_(torch.from_numpy(tree.biases(popularity)))
    examples = [(basket, place) for basket in baskets if basket[1:] for place in range(len(basket))]
    rng, optimizer = random.Random(0), Optimizer([actor.users, actor.items.weights], _RATE)
    steps = min(_EPOCHS * len(examples) // _BATCH, _MOST_STEPS)
    for step in progress(range(steps), "Learning from purchases", "steps"):
        batch = rng.choices(examples, k=_BATCH)
        others = [[*basket[max(0, n - HISTORY) : n], *basket[n + 1 : HISTORY + 1]] for basket, n in batch]
        bought = torch.tensor([basket[place] for basket, place in batch])
        optimizer.step(-actor.items(actor.bag(actor.users, others), bought)[0].sum(-1).mean(), 1 - step / steps)
        actor.items.biases.zero_grad()  # They stay at popularity, and sparse gradients would pile up.
    model.refresh_policies()


def fit_weigher(model: Recommender, shoppers: Sequence[Shopper]) -> None:
    """On purchases that nothing else has learned from: each should come first among its opening's candidates."""
    signals, offsets = [], []
    for shopper in progress(shoppers, "Weighing purchases", "dialogs"):
        visit = opening(model, shopper)
        history = history_of(model, visit)
        user = model.actor.bag(model.actor.users, [history])[0].detach().cpu().numpy()
        found = search(model, visit.dialog, model.inventory.tastes.of(history)).candidates(
            user, model.method.beam, Descents()
        )
        wanted = found.places == model.inventory.leaves[shopper.wants.id]
        if wanted.any():
            rows, offset = _thinned(found.signals[:, 0] + found.log_likelihoods, wanted, shopper.seed)
            spare = _WEIGHED - len(rows)
            signals.append(np.pad(found.signals[rows], ((0, spare), (0, 0))))
            offsets.append(np.pad(found.log_likelihoods[rows] + offset, (0, spare), constant_values=NEVER))
    if len(signals) < _FEWEST_EXAMPLES:
        return
    weigher, device = model.actor.weigher, model.actor.device
    inputs = torch.tensor(np.array(signals), device=device).view(-1, _WEIGHED, SIGNALS)
    known = torch.tensor(np.array(offsets), dtype=torch.float32, device=device)

    real = inputs[known > NEVER]
    weigher.centre.copy_(real.mean(0))
    weigher.spread.copy_(real.std(0).clamp(min=0.1))

    def loss(places: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = weigher(inputs[places]) + known[places]
        return -scores.log_softmax(-1)[:, 0].mean()

    fit(weigher, loss, len(inputs), epochs=20, decay=0.02, title="Weighing purchases")


def _thinned(scores: Array, wanted: Array, seed: int) -> tuple[Array, Array]:
    """A priority sample with the wanted one first, and the logarithm of how many each stands for."""
    priorities = np.where(wanted, np.inf, scores - np.log(np.random.default_rng(seed).random(len(scores))))
    order = np.argsort(-priorities)
    rows, threshold = order[:_WEIGHED], priorities[order[_WEIGHED]] if len(order) > _WEIGHED else -np.inf
    return rows, np.maximum(threshold - scores[rows], 0)
