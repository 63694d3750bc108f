"""The actor's loss on remembered steps, given the critic's values of their actions."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from workers.recommender.model import Recommender
from workers.recommender.network import LIST, Actor, Situation, rule_drafts, rule_root
from workers.recommender.replay import Steps

_DESCRIPTION_WORDS = 20
_CRITIC_FIRST = 0.2
_CAUTION = 1.2
_CERTAIN = 1e4


class PublishedObjective(nn.Module):
    """Eq. 14 and 15: the action's log-probability is raised, and the distance lowered, by the action's value."""

    def __init__(self, model: Recommender, titles: Sequence[str]) -> None:
        super().__init__()
        self.actor, self._text_steps, self._titles = model.actor, model.text_steps, titles
        # Eq. 13 compares a node's C outputs with a state of the GRU, so one must be projected.
        self.projection = nn.Linear(self.actor.items.tree.branching, model.method.width, device=self.actor.device)

    def paces(self, done: float) -> tuple[float, float]:
        """Of the critic and of the actor, as shares of their learning rates."""
        return 1, 1

    def probabilities(self, steps: Steps) -> Tensor:
        """A step has only the action that was sampled."""
        return steps.is_open.float()

    def forward(self, situations: Sequence[Situation], steps: Steps, values: Tensor) -> Tensor:
        actor, hidden = self.actor, self.actor.hidden(self.actor.state(situations))
        lists, leaves, values = steps.kinds[:, 0] == LIST, steps.leaves[:, 0], values[:, 0]
        root = actor.root_logit(hidden, steps.summary)
        objective = (values * logsigmoid(torch.where(lists, root, -root)) * steps.could_ask).sum()
        objective += values[~lists] @ actor.questions(hidden[~lists], leaves[~lists])[0].sum(-1)
        if lists.any():
            path, outputs = actor.items(hidden[lists], leaves[lists])
            texts = [self._text_steps(self._titles[leaf], _DESCRIPTION_WORDS) for leaf in leaves[lists].tolist()]
            distance = (self.projection(outputs.exp()) - actor.read(texts)).norm(dim=-1)  # Eq. 13.
            objective += values[lists] @ path.sum(-1) - values[lists].clamp(min=0) @ distance
        # Section 3.6.2 says that Eq. 12 makes the actor predict the true path, so it is applied to that one too.
        objective += actor.items(hidden, steps.wanted)[0].sum()
        return -objective / len(situations)


class DefaultObjective(nn.Module):
    """Eq. 15 summed over the few open actions, not sampled, less a charge for straying from the warm start.

    The charge falls with the root of the number of episodes, as the critic's error does. So a small shop keeps the
    entropy rule unless its critic is sure of something better.
    """

    def __init__(self, actor: Actor, episodes: int) -> None:
        super().__init__()
        self.actor, self._caution = actor, _CAUTION / max(episodes, 1) ** 0.5

    def paces(self, done: float) -> tuple[float, float]:
        """An actor that starts well waits for its critic."""
        return 1 - done, (1 - done) * (done >= _CRITIC_FIRST)

    def probabilities(self, steps: Steps) -> Tensor:
        return self._log_probabilities(steps.hidden, steps).exp()

    def forward(self, situations: Sequence[Situation], steps: Steps, values: Tensor) -> Tensor:
        said, user = self.actor.state(situations)
        ours = self._log_probabilities(self.actor.hidden((said, user.detach())), steps)
        rule = _along_paths(rule_root(steps.summary), rule_drafts(steps.traits[:, 1:]), steps)
        gain: Tensor = ours.exp() * (values - self._caution * (ours - rule))
        return -gain.sum(1).mean()

    def _log_probabilities(self, hidden: Tensor, steps: Steps) -> Tensor:
        drafts = self.actor.questions(hidden[:, None], steps.leaves[:, 1:])[0].sum(-1)
        drafts = drafts + self.actor.draft_logits(steps.summary, steps.traits[:, 1:])
        return _along_paths(self.actor.root_logit(hidden, steps.summary), drafts, steps)


def _along_paths(root: Tensor, drafts: Tensor, steps: Steps) -> Tensor:
    """Eq. 7, from logits: the log-probabilities of the list and of each draft."""
    root = root.masked_fill(~steps.could_ask, _CERTAIN)[:, None]
    drafts = drafts.masked_fill(~steps.is_open[:, 1:], -_CERTAIN).log_softmax(-1)
    return torch.cat([logsigmoid(root), logsigmoid(-root) + drafts], dim=1)
