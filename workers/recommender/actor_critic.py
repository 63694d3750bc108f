"""Algorithm 1: play a batch of episodes, remember them, and update the critic and the actor from the memory."""

import copy
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from shared.progress import progress
from workers.recommender.curves import POINTS, Curves, Outcome
from workers.recommender.drafts import MOST_DRAFTS
from workers.recommender.model import Recommender
from workers.recommender.network import ASK, Critic
from workers.recommender.objectives import DefaultObjective, PublishedObjective
from workers.recommender.optimizer import Optimizer
from workers.recommender.policy import act
from workers.recommender.replay import Replay, Steps
from workers.recommender.rewards import rewards
from workers.recommender.simulation import Episode, Shopper, play

_EPISODES_AT_ONCE = 64
_BATCH = 256
_CRITIC_UPDATES = 4
"""For each of the actor's: the critic should learn faster."""
_TARGET_SHARE = 0.05
"""How far the critic's target parameters follow it at each update."""


def train_actor_critic(model: Recommender, shoppers: Iterator[Shopper], titles: Sequence[str], count: int) -> Curves:
    """`titles` describe the item tree's leaves."""
    rng, curves, stretch = np.random.default_rng(0), Curves(), list[Outcome]()
    learner, rounds = _Learner(model, titles, count, rng), -(-count // _EPISODES_AT_ONCE)
    for number in progress(range(rounds), "Playing dialogs", "batches"):
        for episode in play(model, partial(act, model, rng=rng), [next(shoppers) for _ in range(_EPISODES_AT_ONCE)]):
            earned = rewards(model, episode)
            decisions = [move.decision for move in episode.moves if move.decision]
            learner.memory.add(decisions, earned, model.inventory.leaves[episode.shopper.wants.id])
            stretch.append(_outcome(episode, earned))
        for _ in range(model.method.updates):
            learner.learn(number / rounds)
        model.refresh_policies()
        if (rounds - 1 - number) % -(-rounds // POINTS) == 0:
            curves.add(stretch)
            stretch = []
    return curves


def _outcome(episode: Episode, earned: list[float]) -> Outcome:
    paid = list(zip(episode.moves, earned, strict=True))
    asks, lists = ([amount for move, amount in paid if bool(move.question) is asking] for asking in (True, False))
    return asks, lists, episode.rank is not None


class _Learner:
    def __init__(self, model: Recommender, titles: Sequence[str], episodes: int, rng: np.random.Generator) -> None:
        self._actor, self._method, self._rng = model.actor, model.method, rng
        weighs = self._method.weighs_answers
        self.memory = Replay(self._method.memory, 1 + weighs * MOST_DRAFTS, self._method.width)
        self._objective = DefaultObjective(model.actor, episodes) if weighs else PublishedObjective(model, titles)
        self._critic = Critic(self._method).to(self._actor.device)
        self._target = copy.deepcopy(self._critic).requires_grad_(False).eval()
        self._critic_steps = Optimizer([self._critic], self._method.critic_rate)
        self._actor_steps = Optimizer([self._objective], self._method.actor_rate)

    def learn(self, done: float) -> None:
        """`done` is the share of the training that is over."""
        critic_pace, actor_pace = self._objective.paces(done)
        for _ in range(_CRITIC_UPDATES):
            self._critic_steps.step(self._critic_loss(), critic_pace)
            for target, learned in zip(self._target.parameters(), self._critic.parameters(), strict=True):
                target.lerp_(learned.detach(), _TARGET_SHARE)
        if actor_pace:
            places = self.memory.sample(_BATCH, self._rng)
            steps = self.memory.steps(places, self._actor.device)
            loss = self._objective(self.memory.situations(places), steps, self._values(self._target, steps))
            self._actor_steps.step(loss, actor_pace)

    def _critic_loss(self) -> Tensor:
        """Eq. 11. Where several actions were open next, their values are averaged under the actor."""
        places = self.memory.sample(_BATCH, self._rng)
        steps, following = (self.memory.steps(places + ahead, self._actor.device) for ahead in (0, 1))
        with torch.no_grad():
            ahead = (self._values(self._target, following) * self._objective.probabilities(following)).sum(1)
        values = self._values(self._critic, steps).gather(1, steps.taken[:, None])[:, 0]
        return nn.functional.mse_loss(values, steps.reward + self._method.discount * steps.goes_on * ahead)

    def _values(self, critic: Critic, steps: Steps) -> Tensor:
        asks = steps.kinds == ASK
        actions = self._actor.questions.embed(steps.leaves * asks) * asks[..., None]
        if not self._method.weighs_answers:  # The default's list is no one path.
            actions = actions + self._actor.items.embed(steps.leaves * ~asks) * ~asks[..., None]
        values: Tensor = critic(steps.hidden, steps.summary, steps.kinds, actions, steps.traits)
        return values
