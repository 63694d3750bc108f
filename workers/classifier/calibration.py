"""Making a classifier's confidence honest, on chats that it was not fitted to."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

from shared.bundle import Array
from workers.arrays import softmax

_FOLDS = 5


def fit_sharpness(scores_for: Callable[[Array], Array], labels: Array, chats: Array, enough: int) -> float:
    """The factor for scores under which their softmax best predicts held-out labels (temperature scaling).

    `scores_for(held_out)` fits a model to the other rows and scores these. Rows of one chat stay together, and
    folds are taken until `enough` rows are scored.
    """
    scores: list[Array] = []
    truths: list[Array] = []
    for fold in range(_FOLDS):
        held_out = chats % _FOLDS == fold
        held_out &= np.isin(labels, labels[~held_out])  # A label that only this fold has stays in training.
        if held_out.any() and sum(map(len, truths)) < enough:
            scores.append(scores_for(held_out))
            truths.append(labels[held_out])
    if not scores:
        return 1.0
    every_score, truth = np.concatenate(scores), np.concatenate(truths)
    doubt = 1 / (len(truth) + 2)  # No number of right answers proves certainty.

    def loss(sharpness: float) -> float:
        logs = np.log(softmax(sharpness * every_score) + 1e-300)
        return float(-(1 - doubt) * logs[np.arange(len(truth)), truth].mean() - doubt * logs.mean())

    return float(minimize_scalar(loss, bounds=(0.1, 10), method="bounded").x)
