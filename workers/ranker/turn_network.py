"""The turn model's two towers. A reply fits a context by the dot product of their vectors."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize

from workers.ranker.turn_inputs import ECHO_WIDTH, STYLE_WIDTH, WINDOW

_HIDDEN = 128
_JOINED_WIDTH = 192
_DROPOUT = 0.3
_SCALE = 12


class ContextTower(nn.Module):
    """An LSTM over a conversation's messages, with the issue type as its first cell state.

    That is equation 1 of the paper, a level up: its LSTM steps through words, and reads each again for every
    suggestion.
    """

    def __init__(self, width: int, issue_types: int) -> None:
        super().__init__()
        self.echo_width = min(ECHO_WIDTH, width - STYLE_WIDTH)
        self.dropout = nn.Dropout(_DROPOUT)
        self.first_cell = nn.Linear(issue_types, _HIDDEN)
        self.read = nn.Linear(width, _HIDDEN)
        self.speaker = nn.Embedding(3, _HIDDEN)
        self.lstm = nn.LSTM(_HIDDEN, _HIDDEN, batch_first=True)
        self.expect = nn.Linear(_HIDDEN, _HIDDEN)
        self.attend = nn.Linear(_HIDDEN, _HIDDEN)
        self.recency = nn.Embedding(3 * (WINDOW + 1), 1)
        nn.init.normal_(self.speaker.weight, std=0.3)
        nn.init.zeros_(self.recency.weight)

    def forward(self, inputs: Tensor, speakers: Tensor, last: Tensor, issue: Tensor) -> Tensor:
        """`inputs` and `speakers` are padded at the end, and `last` is the place of each row's last step."""
        cell = self.first_cell(3 * issue)[None]
        steps = gelu(self.read(inputs) + self.speaker(speakers))
        states, _ = self.lstm(steps, (torch.zeros_like(cell), cell))
        age = last[:, None] - torch.arange(inputs.shape[1], device=last.device)
        state = (states * (age == 0)[..., None]).sum(1)
        # Signed weights: a reply takes up the customer's words, and does not repeat the agent's.
        attention = 0.3 * (states * self.attend(state)[:, None]).sum(-1)
        weights = (attention + 5 * self.recency(3 * age.clamp(min=0) + speakers)[..., 0]) * (age >= 0)
        echo = (weights[..., None] * inputs[..., : self.echo_width]).sum(1) / 48
        return torch.cat([_SCALE * normalize(self.expect(self.dropout(state)), dim=1), echo], dim=1)


class ReplyTower(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.echo_width = min(ECHO_WIDTH, width - STYLE_WIDTH)
        self.layers = nn.Sequential(nn.Linear(width, 512), nn.GELU(), nn.Dropout(_DROPOUT), nn.Linear(512, _HIDDEN))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.cat([normalize(self.layers(inputs), dim=1), inputs[:, : self.echo_width]], dim=1)


class Committee(nn.Module):
    """Several pairs of towers as one pair, whose score is the mean of theirs.

    Their learned parts are joined and then projected, so that searching a library costs what it does for one pair.
    """

    def __init__(self, members: Sequence[nn.ModuleDict]) -> None:
        super().__init__()
        self.context = _Contexts([member["context"] for member in members])
        self.reply = _Replies([member["reply"] for member in members])

    @torch.no_grad()
    def compress(self, inputs: Tensor) -> None:
        """Keep the directions in which the vectors of these replies lie."""
        learned = torch.cat([tower(inputs)[:, :_HIDDEN] for tower in self.reply.towers], dim=1)
        axes = torch.linalg.eigh(learned.T @ learned).eigenvectors[:, -_JOINED_WIDTH:]
        self.context.axes = self.reply.axes = axes.contiguous()


class _Joined(nn.Module):
    def __init__(self, towers: Sequence[nn.Module]) -> None:
        super().__init__()
        self.towers = nn.ModuleList(towers)
        self.axes = nn.Buffer(torch.empty(0))

    def join(self, vectors: Sequence[Tensor], weight: float) -> Tensor:
        learned = torch.cat([vector[:, :_HIDDEN] for vector in vectors], dim=1) @ self.axes
        echo = torch.stack([vector[:, _HIDDEN:] for vector in vectors]).mean(0)
        return torch.cat([weight * learned, echo], dim=1)


class _Contexts(_Joined):
    def forward(self, inputs: Tensor, speakers: Tensor, last: Tensor, issue: Tensor) -> Tensor:
        return self.join([tower(inputs, speakers, last, issue) for tower in self.towers], 1 / len(self.towers))


class _Replies(_Joined):
    def forward(self, inputs: Tensor) -> Tensor:
        return self.join([tower(inputs) for tower in self.towers], 1)
