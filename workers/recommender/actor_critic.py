"""Algorithm 1: play a batch of episodes, remember them, and update the critic and the actor from the memory."""

import copy
import random
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from shared.progress import progress
from workers.recommender.curves import POINTS, Curves, Outcome
from workers.recommender.model import Recommender
from workers.recommender.network import ASK, LIST, Critic
from workers.recommender.optimizer import Optimizer
from workers.recommender.outlook import TRAITS
from workers.recommender.policy import Decision, act
from workers.recommender.rewards import rewards
from workers.recommender.simulation import Episode, Shopper, play

_EPISODES_AT_ONCE = 64
_BATCH = 256
_TARGET_SHARE = 0.05
"""How far the critic's target parameters follow it at each update."""
_CRITIC_FIRST = 0.15
"""The share of the training in which a warm-started actor waits for its critic to learn."""
_EXPLORATION = 0.004
_DESCRIPTION_WORDS = 20


@dataclass(frozen=True)
class _Transition:
    decision: Decision
    reward: float
    following: Decision | None
    wanted: int


@dataclass(frozen=True)
class _Batch:
    """Decisions as tensors, with their actions padded to one number."""

    state: tuple[Tensor, Tensor]
    summary: Tensor
    kinds: Tensor
    leaves: Tensor
    traits: Tensor
    is_open: Tensor
    could_ask: Tensor


def train_actor_critic(model: Recommender, shoppers: Iterator[Shopper], titles: Sequence[str], count: int) -> Curves:
    """`titles` describe the item tree's leaves."""
    learner, rng, curves, stretch = _Learner(model, titles), np.random.default_rng(0), Curves(), list[Outcome]()
    rounds = -(-count // _EPISODES_AT_ONCE)
    for number in progress(range(rounds), "Playing dialogs", "batches"):
        episodes = play(model, partial(act, model, rng=rng), [next(shoppers) for _ in range(_EPISODES_AT_ONCE)])
        earned = [rewards(model, episode) for episode in episodes]
        learner.remember(episodes, earned)
        learner.learn(number / rounds)
        model.refresh_policies()
        stretch += map(_outcome, episodes, earned)
        if (rounds - 1 - number) % -(-rounds // POINTS) == 0:
            curves.add(stretch)
            stretch = []
    return curves


def _outcome(episode: Episode, earned: list[float]) -> Outcome:
    paid = list(zip(episode.moves, earned, strict=True))
    asks, lists = ([amount for move, amount in paid if bool(move.question) is asking] for asking in (True, False))
    return asks, lists, episode.rank is not None


class _Learner:
    def __init__(self, model: Recommender, titles: Sequence[str]) -> None:
        self._model, self._actor, self._method, self._titles = model, model.actor, model.method, titles
        self._critic = Critic(self._method).to(self._actor.device)
        self._target = copy.deepcopy(self._critic).requires_grad_(False)
        # Eq. 13 compares a node's C outputs with a state of the GRU, so one must be projected.
        self._projection = nn.Linear(self._actor.items.tree.branching, self._method.width, device=self._actor.device)
        self._critic_steps = Optimizer([self._critic], self._method.critic_rate)
        self._actor_steps = Optimizer([self._actor, self._projection], self._method.actor_rate)
        self._memory: deque[_Transition] = deque(maxlen=self._method.memory)
        self._rng = random.Random(0)

    def remember(self, episodes: Sequence[Episode], earned: Sequence[list[float]]) -> None:
        for episode, amounts in zip(episodes, earned, strict=True):
            decisions = [move.decision for move in episode.moves if move.decision]
            wanted = self._model.inventory.leaves[episode.shopper.wants.id]
            steps = zip(decisions, amounts, [*decisions[1:], None], strict=True)
            self._memory.extend(_Transition(*step, wanted) for step in steps)

    def learn(self, done: float) -> None:
        """`done` is the share of the training that is over."""
        weighs = self._method.weighs_answers
        for _ in range(self._method.updates):
            transitions = self._rng.choices(self._memory, k=_BATCH)
            batch = self._collate([transition.decision for transition in transitions])
            values = self._values(self._critic, batch)
            self._critic_steps.step(self._critic_loss(transitions, values), 1 - done if weighs else 1)
            for target, learned in zip(self._target.parameters(), self._critic.parameters(), strict=True):
                target.lerp_(learned.detach(), _TARGET_SHARE)
            if not weighs:
                self._actor_steps.step(self._published_loss(transitions, batch, values.detach()[:, 0]))
            elif done >= _CRITIC_FIRST:
                self._actor_steps.step(self._expected_loss(batch, values.detach()), 1 - done)

    def _critic_loss(self, transitions: Sequence[_Transition], values: Tensor) -> Tensor:
        """Eq. 11. Where several actions were open next, their values are averaged under the actor."""
        with torch.no_grad():
            following = self._collate([t.following or t.decision for t in transitions])
            ahead = self._values(self._target, following)
            if self._method.weighs_answers:
                ahead = ahead * self._log_probabilities(following).exp()
            paid, goes_on = values.new_tensor([(t.reward, t.following is not None) for t in transitions]).T
        taken = torch.tensor([[transition.decision.taken] for transition in transitions], device=values.device)
        return nn.functional.mse_loss(
            values.gather(1, taken)[:, 0], paid + self._method.discount * goes_on * ahead.sum(1)
        )

    def _expected_loss(self, batch: _Batch, values: Tensor) -> Tensor:
        """Eq. 15 summed over the few open actions, not sampled. A little entropy keeps each of them tried."""
        log_probabilities = self._log_probabilities(batch)
        return -(log_probabilities.exp() * (values - _EXPLORATION * log_probabilities)).sum(1).mean()

    def _published_loss(self, transitions: Sequence[_Transition], batch: _Batch, values: Tensor) -> Tensor:
        """Eq. 14 and 15: the action's log-probability is raised, and the distance lowered, by the action's value."""
        actor, hidden = self._actor, self._actor.hidden(batch.state)
        lists, leaves = batch.kinds[:, 0] == LIST, batch.leaves[:, 0]
        root = actor.root_logit(hidden, batch.summary)
        objective = (values * nn.functional.logsigmoid(torch.where(lists, root, -root)) * batch.could_ask).sum()
        objective += values[~lists] @ actor.questions(hidden[~lists], leaves[~lists])[0].sum(-1)
        if lists.any():
            path, outputs = actor.items(hidden[lists], leaves[lists])
            texts = [self._model.text_steps(self._titles[leaf], _DESCRIPTION_WORDS) for leaf in leaves[lists].tolist()]
            distance = (self._projection(outputs.exp()) - actor.read(texts)).norm(dim=-1)  # Eq. 13.
            objective += values[lists] @ path.sum(-1) - values[lists].clamp(min=0) @ distance
        # Section 3.6.2 says that Eq. 12 makes the actor predict the true path, so it is applied to that one too.
        objective += actor.items(hidden, torch.tensor([transition.wanted for transition in transitions]))[0].sum()
        return -objective / len(transitions)

    def _log_probabilities(self, batch: _Batch) -> Tensor:
        """Of the list and of each draft."""
        hidden = self._actor.hidden((batch.state[0], batch.state[1].detach()))
        root = self._actor.root_logit(hidden, batch.summary).masked_fill(~batch.could_ask, 1e4)[:, None]
        logits = self._actor.questions(hidden[:, None], batch.leaves[:, 1:])[0].sum(-1)
        logits = logits + self._actor.draft_logits(batch.summary, batch.traits[:, 1:])
        drafts = logits.masked_fill(~batch.is_open[:, 1:], -1e4).log_softmax(-1)
        return torch.cat([nn.functional.logsigmoid(root), nn.functional.logsigmoid(-root) + drafts], dim=1)

    def _values(self, critic: Critic, batch: _Batch) -> Tensor:
        asks = batch.kinds == ASK
        actions = self._actor.questions.embed(batch.leaves * asks) * asks[..., None]
        if not self._method.weighs_answers:  # The default's list is no one path.
            actions = actions + self._actor.items.embed(batch.leaves * ~asks) * ~asks[..., None]
        state = torch.cat(batch.state, dim=-1).detach()
        values: Tensor = critic(state, batch.summary, batch.kinds, actions, batch.traits)
        return values

    def _collate(self, decisions: Sequence[Decision]) -> _Batch:
        shape = len(decisions), max(1 + self._method.weighs_answers, *(len(d.kinds) for d in decisions))
        kinds, leaves, traits = np.full(shape, -1), np.zeros(shape, int), np.zeros((*shape, TRAITS), np.float32)
        for row, decision in enumerate(decisions):
            open_ones = slice(len(decision.kinds))
            kinds[row, open_ones], leaves[row, open_ones] = decision.kinds, decision.leaves
            traits[row, open_ones] = decision.traits
        summary, could_ask = np.array([d.summary for d in decisions]), np.array([d.could_ask for d in decisions])
        arrays = summary, np.abs(kinds), leaves, traits, kinds >= 0, could_ask
        tensors = (torch.from_numpy(array).to(self._actor.device) for array in arrays)
        return _Batch(self._actor.state([decision.situation for decision in decisions]), *tensors)
