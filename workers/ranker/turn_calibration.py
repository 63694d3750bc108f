"""Turning the turn model's evidence into chances (Platt scaling), on chats that it has not seen."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from shared.bundle import Array
from shared.chat import Anonymized
from workers.arrays import sigmoid
from workers.ranker import Context, Wish
from workers.ranker.turn_model import Calibration, TurnModel

_SAME_MEANING = 0.4
"""The cosine from which a suggestion counts as saying what the agent said."""
_SILENT_SHARE = 0.15
_ALWAYS_WORTH_SHOWING = 0.15


def calibrate(
    model: TurnModel,
    contexts: Sequence[Context],
    replies: Sequence[Anonymized],
    meanings: Callable[[Sequence[Anonymized]], Array],
) -> Calibration:
    """`model` is uncalibrated, so the log-odds of what it returns are its raw evidence."""
    others = [replies[place] for place in np.random.default_rng(0).permutation(len(replies))]
    scores = np.array(model.score(contexts, list(zip(replies, others, strict=True))))
    score = _platt(logit(scores.ravel()), np.tile([True, False], len(replies)))

    picks = model.suggest(contexts, [Wish(top_k=3)] * len(contexts))
    owners = [number for number, row in enumerate(picks) for _ in row]
    suggested = meanings([pick.template.text for row in picks for pick in row])
    fits = (suggested * meanings(replies)[owners]).sum(axis=1) >= _SAME_MEANING
    slope, intercept = _platt(logit([pick.confidence for row in picks for pick in row]), fits)

    best = sigmoid(slope * logit([row[0].confidence for row in picks]) + intercept)
    return Calibration(score, (slope, intercept), min(float(np.quantile(best, _SILENT_SHARE)), _ALWAYS_WORTH_SHOWING))


def _platt(evidence: Array, outcomes: Array) -> tuple[float, float]:
    """Two made-up cases, a hit on top and a miss at the bottom, keep a small sample from giving certainty."""
    evidence = np.clip(evidence, -30, 30)
    values = np.append(evidence, [evidence.max() + 1, evidence.min() - 1])
    model = LogisticRegression().fit(values[:, None], np.append(outcomes, [True, False]))
    if model.coef_[0, 0] <= 0:  # By chance, on a few chats. It would turn the ranking upside down.
        return 1, 0
    return float(model.coef_[0, 0]), float(model.intercept_[0])
