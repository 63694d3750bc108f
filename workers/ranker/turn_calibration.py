"""Weighing the turn model's evidence and turning it into chances, on chats that it has not seen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logit
from sklearn.linear_model import LogisticRegression

from shared.bundle import Array
from shared.chat import Anonymized
from workers.arrays import sigmoid
from workers.ranker import Context, Wish
from workers.ranker.meaning import Meanings
from workers.ranker.turn_model import Calibration, TurnModel

_WRONG_DRAFTS = 39
_SHRINKAGE = 12
"""How many turns' worth of belief there is that the second pass adds nothing."""
_SILENT_SHARE = 0.15
_ALWAYS_WORTH_SHOWING = 0.15
_STRANGE_SHARE = 0.08
_ALWAYS_FAMILIAR = 0.4


class Trial(NamedTuple):
    """What an uncalibrated model made of turns that it had not seen."""

    evidence: Array
    """By turn, draft and feature. The first draft is the agent's real reply."""
    confidences: Array
    fits: Array
    """Of each of the first three suggestions."""
    best: Array
    familiarity: Array


def try_out(model: TurnModel, contexts: Sequence[Context], replies: Sequence[Anonymized], meanings: Meanings) -> Trial:
    others = np.random.default_rng(0).integers(len(replies), size=(len(replies), _WRONG_DRAFTS))
    drafts = [[real, *(replies[place] for place in row)] for real, row in zip(replies, others, strict=True)]
    picks = model.suggest(contexts, [Wish(top_k=3, min_confidence=0)] * len(contexts))
    shown = [(pick, real) for row, real in zip(picks, replies, strict=True) for pick in row]
    return Trial(
        evidence=np.array(list(model.evidence(contexts, drafts, with_matches=True))),
        confidences=np.array([pick.confidence for pick, _ in shown]),
        fits=meanings.same([pick.template.text for pick, _ in shown], [real for _, real in shown]),
        best=np.array([row[0].confidence if row else 0 for row in picks]),
        familiarity=np.array([model.familiarity(context.messages) for context in contexts]),
    )


def calibrate(trial: Trial) -> Calibration:
    evidence, confidences, fits, best, familiarity = trial
    weights = _second_pass(evidence)
    score = _platt((evidence[:, :2] @ weights).ravel(), np.tile([True, False], len(evidence)))
    slope, intercept = _platt(logit(confidences), fits)
    quiet = float(np.quantile(sigmoid(slope * logit(best) + intercept), _SILENT_SHARE))
    strange = min(max(float(np.quantile(familiarity, _STRANGE_SHARE)), 0), _ALWAYS_FAMILIAR)
    return Calibration(
        score, (slope, intercept), min(quiet, _ALWAYS_WORTH_SHOWING), tuple(weights[1:].tolist()), strange
    )


def _second_pass(evidence: Array) -> Array:
    """The weights that best find each real reply among its wrong drafts, scaled so that the towers' is 1."""
    spread = evidence.std(axis=(0, 1)) + 0.03
    features, penalty = evidence / spread, np.append(0, np.full(len(spread) - 1, _SHRINKAGE))

    def loss(weights: Array) -> tuple[float, Array]:
        chances = log_softmax(features @ weights, axis=1)
        slope = np.einsum("td,tdf->f", np.exp(chances), features) - features[:, 0].sum(axis=0)
        return -chances[:, 0].sum() + penalty @ weights**2, slope + 2 * penalty * weights

    bounds = [(0.5, None), *[(None, None)] * (len(spread) - 1)]
    weights: Array = minimize(loss, np.eye(len(spread))[0], jac=True, bounds=bounds).x / spread
    return weights / float(weights[0])


def _platt(evidence: Array, outcomes: Array) -> tuple[float, float]:
    """Two made-up cases, a hit on top and a miss at the bottom, keep a small sample from giving certainty."""
    evidence = np.clip(evidence, -30, 30)
    values = np.append(evidence, [evidence.max(initial=0) + 1, evidence.min(initial=0) - 1])
    model = LogisticRegression().fit(values[:, None], np.append(outcomes, [True, False]))
    if model.coef_[0, 0] <= 0:  # By chance, on a few chats. It would turn the ranking upside down.
        return 1, 0
    return float(model.coef_[0, 0]), float(model.intercept_[0])
