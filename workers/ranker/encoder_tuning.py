"""Adapting the encoder to a shop's dialogs, by training its upper layers under a pair of towers.

A batch is whole chats, so each message is encoded once an epoch, however many contexts it is part of. The towers
are thrown away: what stays is an encoder that still reads one message at a time, at the same cost.
"""

import itertools
import random
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout, normalize

from shared.bundle import Bundle
from shared.chat import Chat, Message, Role, spoken
from shared.progress import progress
from workers.encoder import CONFIG, MAX_TOKENS, TOKENIZER, WEIGHTS, Encoder
from workers.encoder.module import MeanPooled, load_module
from workers.encoder.pretrained import files_of
from workers.encoder.tokens import Tokenizer
from workers.fitting import fit, seeded
from workers.ranker.turn_examples import Examples
from workers.ranker.turn_inputs import WINDOW, speakers, styles

_FEWEST_TEXTS = 4000
_EPOCHS = 4
_MOST_WORDS = 2_000_000
"""In all epochs together. This bounds the time, at about ten minutes on two cores."""
_WARM_UP_CHATS = 2000
_MESSAGES_A_STEP = 256
_LONGEST_RUN = 64
_TEXTS_AT_ONCE = 32
_LEARNING_RATES = [3e-4, 1.5e-3]
"""Of the encoder, and of the towers."""

Run = Sequence[Message]


def is_worth_tuning(chats: Sequence[Chat]) -> bool:
    """With few different replies, the encoder would only learn them by heart."""
    replies = {message.text for chat in chats[:20_000] for message in chat.messages if message.role is Role.AGENT}
    return len(replies) >= _FEWEST_TEXTS


def tune(chats: Sequence[Chat], files: Bundle, encoder: Encoder) -> dict[str, bytes]:
    """The files of the tuned encoder. `encoder` runs `files`."""
    with seeded():
        examples = Examples(chats[-_WARM_UP_CHATS:], encoder, None)
        # New towers' first gradients are noise, which would undo the encoder's pretraining.
        towers, everything = examples.new_towers(), torch.arange(len(examples.chat_of))
        fit(towers, lambda batch: examples.loss(towers, batch, everything), len(everything), 4, 0.3, "Warming up")
        module = load_module(files[CONFIG], files[WEIGHTS]).to(examples.device, torch.float32).eval()
        tuner, batches = _Tuner(module, Tokenizer(files[TOKENIZER], MAX_TOKENS, False), examples), list(_batches(chats))
        groups: list[dict[str, Any]] = [
            {"params": _upper_half(module)},
            {"params": list(towers.parameters()), "weight_decay": 0.3},
        ]
        optimizer = torch.optim.AdamW(groups, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _LEARNING_RATES, len(batches) + 20, pct_start=0.1)
        towers.train()
        for batch in progress(batches, "Tuning the encoder", "steps"):
            optimizer.zero_grad()
            tuner.loss(towers, batch).backward()
            nn.utils.clip_grad_norm_([*module.parameters(), *towers.parameters()], 5)
            optimizer.step()
            schedule.step()
    return files_of(files[TOKENIZER], module.cpu().transformer)


class _Tuner:
    def __init__(self, module: MeanPooled, tokenize: Tokenizer, examples: Examples) -> None:
        self._module, self._tokenize, self._device = module, tokenize, examples.device
        self._mean, self._whitening = map(self._tensor, (examples.inputs.mean, examples.inputs.whitening))
        # Without the instructions for it, bfloat16 is slower than single precision.
        self._in_bfloat16 = self._device.type == "cuda" or torch.cpu.get_capabilities().get("avx512_bf16", False)

    def loss(self, towers: nn.ModuleDict, runs: Sequence[Run]) -> Tensor:
        """Find each message, the customer's too, among all of the batch's. The issue's input says whose it is."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(m.text for run in runs for m in run), 1)}
        table = nn.functional.pad(self._inputs(list(rows)), (0, 0, 1, 0))
        moments = [(run[max(0, place - WINDOW) : place], message) for run in runs for place, message in enumerate(run)]
        windows = self._padded([[0, *(rows[message.text] for message in window)] for window, _ in moments])
        contexts = towers["context"](
            inputs=dropout(nn.functional.embedding(windows, table), 0.2),
            speakers=self._padded([speakers(window) for window, _ in moments]),
            last=self._tensor([len(window) for window, _ in moments]),
            issue=self._tensor([[float(message.role is Role.CUSTOMER)] for _, message in moments]),
        )
        scores = contexts @ towers["reply"](dropout(table[1:], 0.2)).T
        return cross_entropy(scores, self._tensor([rows[message.text] - 1 for _, message in moments]))

    def _inputs(self, texts: Sequence[str]) -> Tensor:
        """As `Inputs.of` gives them, but with gradients."""
        ids = self._tokenize(texts)
        order, parts = torch.tensor([len(tokens) for tokens in ids]).argsort(), []
        for part in order.split(_TEXTS_AT_ONCE if self._device.type == "cpu" else len(order)):
            tokens = self._padded([ids[place] for place in part.tolist()], -1)
            with torch.autocast(self._device.type, torch.bfloat16, self._in_bfloat16):
                parts.append(self._module(tokens.clamp(min=0), (tokens >= 0).long()).float())
        whitened = (torch.cat(parts)[order.argsort()] - self._mean) @ self._whitening
        return torch.cat([normalize(whitened) * (len(self._mean) ** 0.5 / 2), self._tensor(styles(texts))], dim=1)

    def _padded(self, rows: Sequence[list[int]], filler: int = 0) -> Tensor:
        longest = max(map(len, rows))
        return self._tensor([row + [filler] * (longest - len(row)) for row in rows])

    def _tensor(self, values: object) -> Tensor:
        return torch.as_tensor(values, device=self._device)


def _batches(chats: Sequence[Chat]) -> Iterator[Sequence[Run]]:
    dialogs = [dialog for chat in chats if len(dialog := spoken(chat.messages)) > 1]
    runs = [dialog[start : start + _LONGEST_RUN] for dialog in dialogs for start in range(0, len(dialog), _LONGEST_RUN)]
    chance, batch, messages, words = random.Random(0), [], 0, 0
    for run in itertools.chain.from_iterable(chance.sample(runs, len(runs)) for _ in range(_EPOCHS)):
        batch.append(run)
        messages += len(run)
        words += sum(min(len(message.text.split()), MAX_TOKENS) for message in run)
        if messages >= _MESSAGES_A_STEP:
            yield batch
            batch, messages = [], 0
            if words > _MOST_WORDS:
                return


def _upper_half(module: MeanPooled) -> list[nn.Parameter]:
    """Freeze the rest, which halves the backward pass. The layers are the module's longest list of modules."""
    layers = max((part for part in module.modules() if isinstance(part, nn.ModuleList)), key=len)
    module.requires_grad_(False)
    return list(layers[len(layers) // 2 :].requires_grad_().parameters())
