"""The state (section 3.2), the actor (3.3) and the critic (3.4), as torch modules."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from workers.recommender.candidates import SIGNALS
from workers.recommender.method import Method
from workers.recommender.outlook import LIST_AT, SUMMARY, TRAITS
from workers.recommender.tree import Tree, TreePolicy

LIST, ASK = 0, 1
"""The root's two choices."""

_HEAD_WIDTH = 32
_FIRMNESS = 8
_DROPOUT = 0.5


class Situation(NamedTuple):
    """What the state is made from."""

    steps: list[list[int]]
    """The words of each of the GRU's steps."""
    user: list[int]
    """Rows of the user embedding, to be averaged. An unknown user has none."""


def feed_forward(inputs: int, width: int, layers: int, outputs: int = 0) -> nn.Sequential:
    """Eq. 5. An output layer starts at zero, so that the network starts with no opinion."""
    sizes = itertools.pairwise([inputs, *[width] * layers])
    network = nn.Sequential(*(part for size in sizes for part in (nn.Linear(*size), nn.SiLU())))
    if outputs:
        network.append(last := nn.Linear(width, outputs))
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
    return network


def rule_root(summary: Tensor) -> Tensor:
    """The entropy rule as a logit of listing. The default's actor learns what to add to it, and to `rule_drafts`."""
    return _FIRMNESS * (summary[:, 0] - LIST_AT)


def rule_drafts(traits: Tensor) -> Tensor:
    return _FIRMNESS * traits[..., 0]


class TreeModule(nn.Module):
    """The policies of a tree's inner nodes, stacked. Only those on a path get a gradient."""

    def __init__(self, tree: Tree, width: int) -> None:
        super().__init__()
        self.tree = tree
        self.weights = _table(torch.zeros(len(tree.bounds), tree.branching * width))
        self.biases = _table(torch.from_numpy(tree.biases(torch.ones(tree.size).numpy())))

    def forward(self, hidden: Tensor, leaves: Tensor) -> tuple[Tensor, Tensor]:
        """Eq. 6 on the way to each leaf: the choices' log-probabilities, and all those of the leaf's parent."""
        nodes, choices = self._paths(leaves)
        weights = self.weights(nodes).unflatten(-1, (self.tree.branching, -1))
        outputs = ((weights @ hidden[..., None, :, None]).squeeze(-1) + self.biases(nodes)).log_softmax(-1)
        return outputs.gather(-1, choices[..., None]).squeeze(-1), outputs[..., -1, :]

    def embed(self, leaves: Tensor) -> Tensor:
        """An action as the critic sees it: the weights of the choices on its path."""
        nodes, choices = self._paths(leaves)
        weights: Tensor = self.weights.weight.detach().unflatten(-1, (self.tree.branching, -1))
        return weights[nodes, choices].sum(-2)

    def policy(self) -> TreePolicy:
        """For descents, which take microseconds in NumPy. On the CPU it shares this module's memory."""
        return TreePolicy(self.tree, *(table.weight.detach().cpu().numpy() for table in (self.weights, self.biases)))

    def _paths(self, leaves: Tensor) -> tuple[Tensor, Tensor]:
        nodes, choices = torch.as_tensor(
            np.array(self.tree.paths(leaves.cpu().numpy())), device=self.biases.weight.device
        )
        return nodes, choices


class Weigher(nn.Module):
    """A candidate's log prior, from the tree's and from what the user has bought."""

    def __init__(self) -> None:
        super().__init__()
        self.centre, self.spread = nn.Buffer(torch.zeros(SIGNALS)), nn.Buffer(torch.ones(SIGNALS))
        self.correction = feed_forward(SIGNALS, 16, 1, 1)

    def forward(self, signals: Tensor) -> Tensor:
        prior: Tensor = signals[..., 0] + 2 * self.correction((signals - self.centre) / self.spread).squeeze(-1)
        return prior


class Actor(nn.Module):
    def __init__(self, method: Method, words: int, users: int, items: Tree, questions: Tree) -> None:
        super().__init__()
        width = method.width
        self.words = nn.EmbeddingBag(words, width, sparse=True)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.users = nn.EmbeddingBag.from_pretrained(torch.zeros(users, width), freeze=False, sparse=True)
        self.trunk = feed_forward(2 * width, width, method.layers).append(nn.LayerNorm(width))
        self.items, self.questions = TreeModule(items, width), TreeModule(questions, width)
        self.root = feed_forward(width + SUMMARY, _HEAD_WIDTH, 1, 1)
        self.appeal = feed_forward(TRAITS + SUMMARY, _HEAD_WIDTH, 1, 1)
        self.weigher = Weigher()
        self._starts_from_rule = method.weighs_answers

    @property
    def device(self) -> torch.device:
        return self.words.weight.device

    def read(self, texts: Sequence[list[list[int]]]) -> Tensor:
        """Eq. 2: the GRU's last hidden state for each text, which has at least one step."""
        lengths = torch.tensor([len(steps) for steps in texts], device=self.device)
        longest = max(map(len, texts))
        padded = [step for steps in texts for step in (*steps, *[[]] * (longest - len(steps)))]
        outputs: Tensor = self.gru(self.bag(self.words, padded).view(len(texts), longest, -1))[0]
        return outputs[torch.arange(len(texts), device=self.device), lengths - 1]

    def state(self, situations: Sequence[Situation]) -> tuple[Tensor, Tensor]:
        """Eq. 3, as its two halves."""
        steps, users = zip(*situations, strict=True)
        return self.read(steps), self.bag(self.users, users)

    def hidden(self, state: tuple[Tensor, Tensor]) -> Tensor:
        hidden: Tensor = self.trunk(torch.cat(state, dim=-1))
        return hidden

    def root_logit(self, hidden: Tensor, summary: Tensor) -> Tensor:
        """Of listing against asking."""
        logit: Tensor = self.root(torch.cat([hidden, summary], -1)).squeeze(-1)
        return logit + rule_root(summary) if self._starts_from_rule else logit

    def draft_logits(self, summary: Tensor, traits: Tensor) -> Tensor:
        """What each drafted question adds to its leaf's log-probability."""
        both = torch.cat([traits, summary[:, None].expand(-1, traits.shape[1], -1)], dim=-1)
        logits: Tensor = self.appeal(both).squeeze(-1) + rule_drafts(traits)
        return logits

    def bag(self, table: nn.EmbeddingBag, bags: Sequence[Sequence[int]]) -> Tensor:
        rows = torch.tensor([row for bag in bags for row in bag], dtype=torch.long, device=self.device)
        starts = torch.tensor([0, *itertools.accumulate(map(len, bags[:-1]))], device=self.device)
        means: Tensor = table(rows, starts)
        return means


class Critic(nn.Module):
    """Q(s, a), with a head for each kind of action."""

    def __init__(self, method: Method) -> None:
        super().__init__()
        self.situation = feed_forward(2 * method.width, method.width, 1, _HEAD_WIDTH)
        # Beside a summary of the belief, most of what a critic finds in a state is chance.
        self.situation.insert(0, nn.Dropout(_DROPOUT * method.weighs_answers))
        self.values = feed_forward(_HEAD_WIDTH + SUMMARY + TRAITS, max(method.width, 64), max(method.layers, 2), 2)

    def forward(self, state: Tensor, summary: Tensor, kinds: Tensor, actions: Tensor, traits: Tensor) -> Tensor:
        """A value for each of each state's actions."""
        state, summary = (part[:, None].expand(-1, kinds.shape[1], -1) for part in (state, summary))
        situation = self.situation(torch.cat([state, actions], dim=-1))
        values: Tensor = self.values(torch.cat([situation, summary, traits], dim=-1))
        return values.gather(-1, kinds[..., None]).squeeze(-1)


def _table(values: Tensor) -> nn.Embedding:
    table: nn.Embedding = nn.Embedding.from_pretrained(values, freeze=False, sparse=True)
    return table
