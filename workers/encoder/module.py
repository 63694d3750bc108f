"""The encoder as a torch module: what the CPU's graph is exported from, and what a GPU runs."""

import json

import safetensors.torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel


class MeanPooled(nn.Module):
    def __init__(self, transformer: nn.Module) -> None:
        super().__init__()
        self.transformer = transformer

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        states = self.transformer(input_ids=ids, attention_mask=mask).last_hidden_state
        return nn.functional.normalize((states.float() * mask[..., None]).sum(1), dim=-1)


def load_module(config: bytes, weights: bytes) -> MeanPooled:
    """From a bundle's files, in single precision on the CPU."""
    transformer = AutoModel.from_config(AutoConfig.for_model(**json.loads(config)))
    transformer.load_state_dict(safetensors.torch.load(weights))
    return MeanPooled(transformer).eval()
