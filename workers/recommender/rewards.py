"""What each move of an episode earned."""

import numpy as np

from shared.bundle import Array
from workers.recommender.model import Recommender
from workers.recommender.simulation import Episode

_TURN = 0.25
_FAILURE = 8 * _TURN


def rewards(model: Recommender, episode: Episode) -> list[float]:
    return _costs(episode) if model.method.weighs_answers else _published(model, episode)


def _costs(episode: Episode) -> list[float]:
    """Eq. 10 pays for every question while success ends the pay, which teaches stalling. So charge for each turn."""
    costs = [-_TURN] * len(episode.moves)
    costs[-1] -= _FAILURE * (episode.rank is None)
    return costs


def _published(model: Recommender, episode: Episode) -> list[float]:
    """Eq. 9 and 10, scaled to at most 1. A level earns only while the path is still right."""
    policy = model.inventory.trained.policy
    powers: Array = 10.0 ** np.arange(policy.tree.depth)
    powers /= powers.sum()
    wanted = model.inventory.places_of([episode.shopper.wants.id])
    earned = []
    for turn, move in enumerate(episode.moves):
        if move.question:
            after = episode.moves[turn + 1].decision
            assert after
            earned.append(float(powers @ np.exp(policy.path_log_probabilities(after.hidden, wanted)[0])))
        else:
            taken, true = policy.tree.paths(np.concatenate([move.places, wanted]))[1]
            earned.append(float(powers @ np.cumprod(taken == true)))
    return earned
