"""Fitting the tagger's weights to samples."""

import random
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ingest.anonymizer import features
from ingest.anonymizer.labels import Labelled
from ingest.anonymizer.tagger import AFTER, BEFORE, GAP_WIDTH, KINDS, WIDTH, WORD_WIDTH, log_odds
from shared.lexicon import Trait
from shared.placeholders import Kind
from shared.progress import progress
from workers.tagger.samples import Sample

K = TypeVar("K", bound=Hashable)

_HIDDEN = (96, 48)
_EPOCHS, _MESSAGES_A_STEP, _LEARNING_RATE = 3, 384, 6e-3
_UNLISTED = 0.25
"""How often a name or a foreign word is shown as if the lexicon lacked it, since they are made from its own lists."""
_NAME = KINDS.index(Kind.NAME) + 1
_IGNORED = -100


class _Numbering(Generic[K]):
    """Numbers each distinct key from 1, and keeps its features. Number 0 has none."""

    def __init__(self, features_of: Callable[[K], list[int]]) -> None:
        self._features_of = features_of
        self._numbers: dict[K, int] = {}

    def __call__(self, key: K) -> int:
        return self._numbers.setdefault(key, len(self._numbers) + 1)

    def table(self) -> torch.Tensor:
        rows = [[], *map(self._features_of, self._numbers)]
        width = max(map(len, rows))
        return torch.tensor([row + [0] * (width - len(row)) for row in rows])


class _Corpus:
    """Each message as its rows of gap, word and label, laid out as the tagger lays them out."""

    def __init__(self, samples: Iterable[Sample], chance: random.Random) -> None:
        gaps, settings = _Numbering(features.gap_features), _Numbering(features.setting_features)
        words: _Numbering[tuple[str, int]] = _Numbering(lambda word: features.word_features(*word))
        self.messages: list[tuple[np.ndarray, int]] = []
        for sample in samples:
            line = Labelled(sample.text)
            line.asked = sample.asked
            labels = [0] * len(line.words)
            for start, end, kind in sample.spans():
                for place in range(line.place(start), min(line.place(end - 1) + 1, len(labels))):
                    if line.tokens[place].start < end:
                        labels[place] = KINDS.index(kind) + 1 if kind in KINDS else _IGNORED
            rows = []
            for token, label in zip(line.tokens, labels, strict=True):
                listed = token.traits
                if not token.is_word and (label == _NAME or listed & Trait.FOREIGN) and chance.random() < _UNLISTED:
                    listed &= Trait.OBSCURE_WORD
                rows.append((gaps(token.gap), words((token.text, listed)), label))
            if rows:
                rows += [(gaps(line.parts[-1]), 0, _IGNORED), *[(0, 0, _IGNORED)] * BEFORE]
                self.messages.append((np.array(rows), settings(features.setting_of(line, sample.role))))
        self.gaps, self.words, self.settings = gaps.table(), words.table(), settings.table()


class _Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        first, second = _HIDDEN
        self.words = nn.EmbeddingBag(features.WORD_ROWS, WORD_WIDTH, mode="sum", padding_idx=0)
        self.gaps = nn.EmbeddingBag(features.GAP_ROWS, GAP_WIDTH, mode="sum", padding_idx=0)
        self.settings = nn.EmbeddingBag(features.SETTING_ROWS, first, mode="sum", padding_idx=0)
        for table in (self.words, self.gaps, self.settings):
            nn.init.zeros_(table.weight)  # So that a feature which training never met says nothing.
        shapes = {"window": ((BEFORE + 1 + AFTER) * WIDTH, first), "mean": (WIDTH, first)}
        shapes |= {"hidden": (first, second), "output": (second, len(KINDS))}
        self.layers = nn.ParameterDict({name: torch.randn(shape) / shape[0] ** 0.5 for name, shape in shapes.items()})
        self.layers.update({"hidden_bias": torch.full([second], 0.1), "output_bias": torch.full([len(KINDS)], -4.0)})

    def loss(self, corpus: _Corpus, messages: Sequence[tuple[np.ndarray, int]]) -> torch.Tensor:
        padding = np.tile([0, 0, _IGNORED], (BEFORE, 1))
        gaps, words, labels = torch.from_numpy(np.concatenate([padding, *(rows for rows, _ in messages)])).T
        places = words.nonzero().squeeze(1)
        shown = corpus.words[words[places]]
        # Hide a word's identity or its letters now and then, so that the other and the context must suffice.
        shown[:, 0] *= torch.rand(len(shown)) > 0.1
        shown[:, 3:] *= torch.rand(len(shown), shown.shape[1] - 3) > 0.15
        vectors = torch.zeros(len(words), WORD_WIDTH).index_put((places,), functional.dropout(self.words(shown), 0.1))
        rows = torch.cat([self.gaps(corpus.gaps[gaps]), vectors], dim=1)
        lengths = torch.tensor([len(rows) - BEFORE - 1 for rows, _ in messages])
        message_of = torch.arange(len(messages)).repeat_interleave(lengths)
        means = torch.zeros(len(messages), WIDTH).index_add(0, message_of, rows[places]) / lengths[:, None]
        context = means @ self.layers["mean"] + self.settings(corpus.settings[[setting for _, setting in messages]])
        windows = rows.index_select(0, (places[:, None] + torch.arange(-BEFORE, AFTER + 1)).flatten())
        odds = log_odds(dict(self.layers), windows.view(len(places), -1), context.index_select(0, message_of))
        return functional.cross_entropy(functional.pad(odds, (1, 0)), labels[places], ignore_index=_IGNORED)

    def weights(self) -> dict[str, np.ndarray]:
        """The large table goes into bytes."""
        scale = self.words.weight.abs().max() / 127
        tables = {"words": (self.words.weight / scale).round().to(torch.int8), "word_scale": scale.reshape(1)}
        tables |= {"gaps": self.gaps.weight, "settings": self.settings.weight, **self.layers}
        return {name: tensor.detach().numpy() for name, tensor in tables.items()}


def fit(samples: Iterable[Sample], chance: random.Random) -> dict[str, np.ndarray]:
    torch.manual_seed(chance.getrandbits(32))
    corpus, network = _Corpus(samples, chance), _Network()
    order = [message for _ in range(_EPOCHS) for message in chance.sample(corpus.messages, len(corpus.messages))]
    starts = range(0, len(order), _MESSAGES_A_STEP)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATE, total_steps=len(starts), pct_start=0.1)
    for start in progress(starts, "Training the tagger", "steps"):
        optimizer.zero_grad()
        network.loss(corpus, order[start : start + _MESSAGES_A_STEP]).backward()
        optimizer.step()
        schedule.step()
    return network.weights()
