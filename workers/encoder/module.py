"""The encoder as a torch module: what the CPU's graph is exported from, and what a GPU runs."""

import json
from collections.abc import Sequence

import safetensors.torch
import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel

from shared.bundle import Array

_BATCH_TEXTS = 256


class MeanPooled(nn.Module):
    def __init__(self, transformer: nn.Module) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = self.transformer(input_ids=ids, attention_mask=mask).last_hidden_state
        return nn.functional.normalize((states.float() * mask[..., None]).sum(1), dim=-1)


class TorchNetwork:
    def __init__(self, config: bytes, weights: bytes, device: torch.device) -> None:
        transformer = AutoModel.from_config(AutoConfig.for_model(**json.loads(config)))
        transformer.load_state_dict(safetensors.torch.load(weights))
        precision = torch.float16 if device.type == "cuda" else torch.float32
        self._module = MeanPooled(transformer).to(device, precision).eval()
        self._device = device

    @torch.inference_mode()
    def __call__(self, ids: Sequence[list[int]]) -> Array:
        vectors = []
        for start in range(0, len(ids), _BATCH_TEXTS):
            rows = [torch.tensor(tokens) for tokens in ids[start : start + _BATCH_TEXTS]]
            padded = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1).to(self._device)
            vectors.append(self._module(padded.clamp(min=0), (padded >= 0).long()))
        return torch.cat(vectors).cpu().numpy()
