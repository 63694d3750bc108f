"""The default ranker's training data as tensors. The encoder is frozen, so each distinct text is encoded once."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from shared.chat import Chat
from workers.classifier import Classifier
from workers.encoder import Encoder
from workers.fitting import best_device
from workers.ranker.examples import agent_turns, contexts
from workers.ranker.turn_inputs import WINDOW, Inputs, speakers
from workers.ranker.turn_network import ContextTower, ReplyTower

_NEGATIVES = 512
_INPUT_DROPOUT = 0.3
_ISSUE_DROPOUT = 0.3
"""The classifier has seen these chats, so it is surer of them than it will be of new ones."""
_MASKS = 4096


class Examples:
    """Each as places in one table of inputs, whose row 0 is the START step's."""

    def __init__(self, chats: Sequence[Chat], encoder: Encoder, classifier: Classifier | None) -> None:
        self.device = best_device()
        numbered = [(number, e) for number, chat in enumerate(chats) for e in agent_turns([chat], with_parts=True)]
        self.chat_of, examples = torch.tensor([number for number, _ in numbered]), [e for _, e in numbered]
        windows = [example.dialog[max(0, example.place - WINDOW) : example.place] for example in examples]
        said = [message.text for window in windows for message in window]
        texts = list(dict.fromkeys([*said, *(example.reply.text for example in examples)]))
        vectors = encoder.encode_corpus(texts, "Encoding messages")
        self.inputs = Inputs.fit(vectors[:: len(vectors) // 50_000 + 1])
        self.table = self._tensor(np.pad(self.inputs.of(texts, vectors), ((1, 0), (0, 0))))

        self.rows = rows = {text: row for row, text in enumerate(texts, 1)}
        self._windows = self._padded([[0, *(rows[message.text] for message in window)] for window in windows])
        self._speakers = self._padded([speakers(window) for window in windows])
        self._last = self._tensor([len(window) for window in windows])
        self._replies = self._tensor([rows[example.reply.text] for example in examples])
        issues = [context.probabilities for context in contexts(examples, classifier)]
        self.issue_types = max(1, *map(len, issues))
        self._issues = self._tensor(np.array([issue or [0] * self.issue_types for issue in issues], dtype=np.float32))
        # On a CPU, drawing a mask for every input would take a third of the training.
        kept = torch.rand(_MASKS, self.table.shape[1], generator=torch.Generator().manual_seed(0)) > _INPUT_DROPOUT
        self._masks = self._tensor(kept / (1 - _INPUT_DROPOUT))

    def new_towers(self) -> nn.ModuleDict:
        width = self.table.shape[1]
        return nn.ModuleDict({"context": ContextTower(width, self.issue_types), "reply": ReplyTower(width)}).to(
            self.device
        )

    def loss(self, towers: nn.ModuleDict, batch: Tensor, among: Tensor) -> Tensor:
        """Find each context's reply among the batch's and a random sample of those in `among`."""
        context = self.context(batch, int(self._last[batch].max()))
        context["inputs"] = self._drop(context["inputs"])
        context["issue"] *= torch.rand(len(batch), 1, device=self.device) > _ISSUE_DROPOUT
        sampled = torch.cat([batch, among[torch.randint(len(among), [_NEGATIVES])]])
        replies, places = self._replies[sampled].unique(return_inverse=True)
        scores = towers["context"](**context) @ towers["reply"](self._drop(self.table[replies])).T
        return cross_entropy(scores, places[: len(batch)])

    def context(self, batch: Tensor, length: int) -> dict[str, Tensor]:
        return {
            "inputs": nn.functional.embedding(self._windows[batch, : length + 1], self.table),
            "speakers": self._speakers[batch, : length + 1],
            "last": self._last[batch],
            "issue": self._issues[batch],
        }

    def _drop(self, inputs: Tensor) -> Tensor:
        return inputs.mul_(
            nn.functional.embedding(torch.randint(_MASKS, inputs.shape[:-1], device=self.device), self._masks)
        )

    def _padded(self, rows: Sequence[list[int]]) -> Tensor:
        return self._tensor([row + [0] * (WINDOW + 1 - len(row)) for row in rows])

    def _tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self.device)
