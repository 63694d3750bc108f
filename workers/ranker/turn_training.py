"""Training the default ranker. The encoder is frozen, so each distinct text is encoded once for all epochs."""

from collections.abc import Sequence

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from shared.bundle import Array, pack
from shared.chat import Anonymized, Chat
from workers.arrays import unit
from workers.classifier import Classifier
from workers.encoder import Encoder
from workers.encoder.export import to_onnx
from workers.fitting import best_device, fit, seeded
from workers.ranker.consensus import Phrases
from workers.ranker.examples import Example, agent_turns, contexts
from workers.ranker.library import mine
from workers.ranker.turn_calibration import calibrate
from workers.ranker.turn_inputs import WINDOW, Inputs, speakers
from workers.ranker.turn_model import CONTEXT_GRAPH, PART, REPLY_GRAPH, Calibration, Config, TurnModel
from workers.ranker.turn_network import ContextTower, ReplyTower

_WEIGHTS = "towers.safetensors"
_EPOCHS = 12
_NEGATIVES = 512
_INPUT_DROPOUT = 0.3
_ISSUE_DROPOUT = 0.3
"""The classifier has seen these chats, so it is surer of them than it will be of new ones."""
_CALIBRATION_CHATS = 200


def train(chats: Sequence[Chat], encoder: Encoder, classifier: Classifier | None) -> dict[str, bytes]:
    """Calibrate on chats that a first model has not seen, then learn from them all."""
    corpus = _Corpus(chats, encoder, classifier)
    cut = len(chats) - min(len(chats) // 10, _CALIBRATION_CHATS)
    calibration = Calibration()
    if (unseen := list(agent_turns(chats[cut:]))) and mine((e.reply for e in agent_turns(chats[:cut])), chats[:cut]):
        trial = TurnModel(corpus.learn(chats[:cut], calibration, "Training a trial ranker"), encoder)
        replies = [example.reply.text for example in unseen]
        calibration = calibrate(trial, list(contexts(unseen, classifier)), replies, corpus.meanings)
    return corpus.learn(chats, calibration, "Training the ranker")


class _Corpus:
    """The examples as tensors of places in one table of inputs, whose row 0 is the START step's."""

    def __init__(self, chats: Sequence[Chat], encoder: Encoder, classifier: Classifier | None) -> None:
        self._encoder, self._device = encoder, best_device()
        self._examples = list(agent_turns(chats, with_parts=True))
        windows = [example.dialog[max(0, example.place - WINDOW) : example.place] for example in self._examples]
        said = [message.text for window in windows for message in window]
        texts = list(dict.fromkeys([*said, *(example.reply.text for example in self._examples)]))
        vectors = encoder.encode_corpus(texts, "Encoding messages")
        self._inputs = Inputs.fit(vectors[:: len(vectors) // 50_000 + 1])
        self._table = self._tensor(np.pad(self._inputs.of(texts, vectors), ((1, 0), (0, 0))))

        rows = {text: row for row, text in enumerate(texts, 1)}
        self._windows = self._padded([[0, *(rows[message.text] for message in window)] for window in windows])
        self._speakers = self._padded([speakers(window) for window in windows])
        self._last = self._tensor([len(window) for window in windows])
        self._replies = self._tensor([rows[example.reply.text] for example in self._examples])
        issues = [context.probabilities for context in contexts(self._examples, classifier)]
        types = max(1, *map(len, issues))
        self._issues = self._tensor(np.array([issue or [0] * types for issue in issues], dtype=np.float32))

    def meanings(self, texts: Sequence[Anonymized]) -> Array:
        """Unit vectors."""
        vectors = self._inputs.of(texts, self._encoder.encode(texts))[:, : self._encoder.width]
        return unit(vectors)

    def learn(self, chats: Sequence[Chat], calibration: Calibration, title: str) -> dict[str, bytes]:
        """A model of `chats`, which are the corpus's first."""
        examples: list[Example] = list(agent_turns(chats, with_parts=True))
        width, types = self._table.shape[1], self._issues.shape[1]
        with seeded():
            context_tower, reply_tower = ContextTower(width, types), ReplyTower(width)
            towers = nn.ModuleDict({"context": context_tower, "reply": reply_tower}).to(self._device)
            fit(towers, lambda batch: self._loss(towers, batch, len(examples)), len(examples), _EPOCHS, 0.3, title)

        templates = mine((example.reply for example in examples), chats)
        texts = [template.text for template in templates]
        phrases = Phrases.of(texts)
        inputs = self._inputs.of(texts, self._encoder.encode_corpus(texts, "Encoding the library"))
        with torch.no_grad():
            replies = reply_tower(self._tensor(inputs)).half().cpu().numpy()
        sample = {name: value.cpu() for name, value in self._context(torch.zeros(3, dtype=torch.long), WINDOW).items()}
        return {
            CONTEXT_GRAPH: to_onnx(context_tower, sample, dynamic_axes=1).SerializeToString(),
            REPLY_GRAPH: to_onnx(reply_tower, {"inputs": torch.ones(3, width)}, dynamic_axes=1).SerializeToString(),
            _WEIGHTS: safetensors.torch.save(towers.state_dict()),
            **pack(
                PART,
                Config(types, templates, calibration),
                replies=replies,
                phrases=phrases.hashes,
                phrase_starts=phrases.starts,
                mean=self._inputs.mean,
                whitening=self._inputs.whitening,
            ),
        }

    def _loss(self, towers: nn.ModuleDict, batch: Tensor, examples: int) -> Tensor:
        """Find each context's reply among the batch's and a random sample of the others."""
        context = self._context(batch, int(self._last[batch].max()))
        context["inputs"] = _drop(context["inputs"])
        context["issue"] *= torch.rand(len(batch), 1, device=self._device) > _ISSUE_DROPOUT
        sampled = torch.cat([batch, torch.randint(examples, [_NEGATIVES])])
        replies, places = self._replies[sampled].unique(return_inverse=True)
        scores = towers["context"](**context) @ towers["reply"](_drop(self._table[replies])).T
        return cross_entropy(scores, places[: len(batch)])

    def _context(self, batch: Tensor, length: int) -> dict[str, Tensor]:
        return {
            "inputs": self._table[self._windows[batch, : length + 1]],
            "speakers": self._speakers[batch, : length + 1],
            "last": self._last[batch],
            "issue": self._issues[batch],
        }

    def _padded(self, rows: Sequence[list[int]]) -> Tensor:
        return self._tensor([row + [0] * (WINDOW + 1 - len(row)) for row in rows])

    def _tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self._device)


def _drop(inputs: Tensor) -> Tensor:
    return nn.functional.dropout(inputs, _INPUT_DROPOUT)
