"""Training the default ranker: a committee of towers, the first of which leaves out chats to be calibrated on."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
import safetensors.torch
import torch
from sklearn.cluster import MiniBatchKMeans
from torch import nn

from shared.bundle import Array, pack
from shared.chat import Anonymized, Chat, Role, spoken, words
from workers.arrays import unit
from workers.classifier import Classifier
from workers.encoder import Encoder
from workers.encoder.export import to_onnx
from workers.fitting import fit, seeded, steps_for
from workers.ranker.consensus import phrases_of
from workers.ranker.examples import agent_replies, agent_turns, contexts
from workers.ranker.index import cluster
from workers.ranker.library import mine
from workers.ranker.meaning import Meanings
from workers.ranker.second_pass import habits_of
from workers.ranker.turn_calibration import calibrate, try_out
from workers.ranker.turn_examples import Examples
from workers.ranker.turn_inputs import WINDOW
from workers.ranker.turn_model import CONTEXT_GRAPH, PART, REPLY_GRAPH, Calibration, Config, Tower, TurnModel
from workers.ranker.turn_network import Committee
from workers.vocabulary import Vocabulary, inverse_frequency, recurring

_WEIGHTS = "towers.safetensors"
_EPOCHS = 12
_MEMBERS, _FEWER_MEMBERS = 4, 2
_WORTH_MORE_MEMBERS = range(600, 4000)
"""Training steps. With fewer there is too little to learn, and with more, members agree and each takes minutes."""
_CALIBRATION_CHATS = 1000
_TOWER_CHATS = 60_000
"""The towers learn from the newest so many, which bounds their time and memory. The library is mined from all."""
_TOPICS = 512
_WORDS = 50_000


def train(
    chats: Sequence[Chat], encoder: Encoder, classifier: Classifier | None, known_ids: Collection[str] = ()
) -> dict[str, bytes]:
    """`known_ids` are of the templates that supervisors may have seen, which then keep their wording."""
    trainer = _Trainer(recent := chats[-_TOWER_CHATS:], encoder, classifier)
    seen, calibration = without_calibration_chats(recent), Calibration()
    many = steps_for(len(trainer.examples.chat_of), _EPOCHS) in _WORTH_MORE_MEMBERS
    with seeded():
        members = [trainer.learn(len(seen), "Training ranker 1")]
        if unseen := list(agent_turns(recent[len(seen) :])):
            files = trainer.library(alone := Committee(members), seen, calibration)
            model = TurnModel(files, encoder, (_as_tower(alone.context), _as_tower(alone.reply)))
            replies, meanings = [turn.reply.text for turn in unseen], Meanings(encoder, trainer.examples.inputs)
            calibration = calibrate(try_out(model, list(contexts(unseen, classifier)), replies, meanings))
            for number in range(2, (_MEMBERS if many else _FEWER_MEMBERS) + 1):
                members.append(trainer.learn(len(recent), f"Training ranker {number}"))
        committee = Committee(members)
        return trainer.library(committee, chats, calibration, known_ids) | trainer.graphs(committee)


def without_calibration_chats(chats: Sequence[Chat]) -> Sequence[Chat]:
    """Neither the encoder nor the first pair of towers may learn from the rest."""
    return chats[: len(chats) - min(len(chats[-_TOWER_CHATS:]) // 10, _CALIBRATION_CHATS)]


class _Trainer:
    def __init__(self, chats: Sequence[Chat], encoder: Encoder, classifier: Classifier | None) -> None:
        self._chats, self._encoder = chats, encoder
        self.examples = Examples(chats, encoder, classifier)

    def learn(self, chats: int, title: str) -> nn.ModuleDict:
        """From so many of the first chats; or from all, if those have no reply."""
        examples, towers = self.examples, self.examples.new_towers()
        among = torch.arange(int((examples.chat_of < chats).sum()) or len(examples.chat_of))
        fit(towers, lambda batch: examples.loss(towers, batch, among), len(among), _EPOCHS, 0.3, title)
        return towers.cpu()

    def library(
        self,
        committee: Committee,
        chats: Sequence[Chat],
        calibration: Calibration,
        known_ids: Collection[str] = (),
    ) -> dict[str, bytes]:
        """All of a model but its graphs, mined from `chats`. The committee is compressed to suit it."""
        examples = self.examples
        templates = mine(agent_replies(chats), chats, known_ids)
        texts = [template.text for template in templates]
        committee.compress(self._inputs(texts[:: len(texts) // 20_000 + 1]))
        with torch.no_grad():
            parts = (texts[start : start + 8192] for start in range(0, len(texts) or 1, 8192))
            replies = np.concatenate([committee.reply(self._inputs(part)).half().numpy() for part in parts])
        order = np.argsort(clusters := cluster(replies), kind="stable")
        phrases = [phrases_of(texts[place]) for place in order]
        return pack(
            PART,
            Config(examples.issue_types, [templates[place] for place in order], calibration),
            replies=replies[order],
            clusters=clusters[order],
            phrases=np.concatenate([np.empty(0, np.uint32), *phrases]),
            phrase_starts=np.cumsum([0, *map(len, phrases)]),
            topics=self._topics(chats),
            mean=examples.inputs.mean,
            whitening=examples.inputs.whitening,
            **self._statistics,
        )

    def graphs(self, committee: Committee) -> dict[str, bytes]:
        sample = {name: value.cpu() for name, value in self.examples.context(torch.zeros(3).long(), WINDOW).items()}
        replies = {"inputs": sample["inputs"][:, 0].clone()}
        return {
            CONTEXT_GRAPH: to_onnx(committee.context, sample, dynamic_axes=1).SerializeToString(),
            REPLY_GRAPH: to_onnx(committee.reply, replies, dynamic_axes=1).SerializeToString(),
            _WEIGHTS: safetensors.torch.save({name: weight.clone() for name, weight in committee.state_dict().items()}),
        }

    def _inputs(self, texts: Sequence[Anonymized]) -> torch.Tensor:
        """Most are in the examples' table already."""
        examples = self.examples
        inputs = examples.table[[examples.rows.get(text, 0) for text in texts]].cpu()
        if new := [place for place, text in enumerate(texts) if text not in examples.rows]:
            missing = [texts[place] for place in new]
            inputs[new] = torch.from_numpy(
                examples.inputs.of(missing, self._encoder.encode_corpus(missing, "Encoding replies"))
            )
        return inputs

    def _topics(self, chats: Sequence[Chat]) -> Array:
        """Unit vectors around which customers' messages gather."""
        said = dict.fromkeys(m.text for chat in chats for m in chat.messages if m.role is Role.CUSTOMER)
        texts = [text for text in said if text in self.examples.rows][-20_000:]
        vectors = unit(self._inputs(texts).numpy()[:, : self._encoder.width])
        if len(vectors) <= _TOPICS:
            return vectors
        return unit(
            MiniBatchKMeans(_TOPICS, init="random", n_init=1, batch_size=4096, random_state=0)
            .fit(vectors)
            .cluster_centers_
        )

    @cached_property
    def _statistics(self) -> dict[str, Array]:
        messages = [message for chat in self._chats for message in spoken(chat.messages)]
        counts = recurring((words(message.text) for message in messages), 2, _WORDS)
        habits = np.array(
            [habits_of(m.text) for m in messages[-40_000:] if m.role is Role.AGENT] or [habits_of("")], "f"
        )
        return {
            "words": Vocabulary.of(counts).hashes,
            "idf": inverse_frequency(counts.values(), len(messages)),
            "habits": np.stack([habits.mean(axis=0), habits.std(axis=0) + 0.1]),
        }


def _as_tower(module: nn.Module) -> Tower:
    @torch.no_grad()
    def run(**inputs: Array) -> Array:
        vectors: Array = module(**{name: torch.from_numpy(array) for name, array in inputs.items()}).numpy()
        return vectors

    return run
