"""Adam for modules with both dense layers and tables, of which a step touches only a few rows."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Optimizer:
    def __init__(self, modules: Sequence[nn.Module], rate: float) -> None:
        parts = [part for module in modules for part in module.modules()]
        tables = [part.weight for part in parts if isinstance(part, nn.Embedding | nn.EmbeddingBag)]
        layers = [p for module in modules for p in module.parameters() if not any(p is table for table in tables)]
        self._rate = rate
        self._optimizers: list[torch.optim.Optimizer] = [torch.optim.SparseAdam(tables)] if tables else []
        self._optimizers += [torch.optim.Adam(layers, fused=True)] if layers else []

    def step(self, loss: Tensor, pace: float = 1) -> None:
        loss.backward()
        for optimizer in self._optimizers:
            optimizer.param_groups[0]["lr"] = self._rate * pace
            optimizer.step()
            optimizer.zero_grad()
