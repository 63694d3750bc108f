"""The training loop that the torch models share."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from shared.progress import progress

BATCH = 128


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextmanager
def seeded() -> Iterator[None]:
    """The same data gives the same model."""
    with torch.random.fork_rng():
        torch.manual_seed(0)
        yield


def steps_for(examples: int, epochs: int) -> int:
    """Enough to learn from a few chats, and bounded for a great many."""
    return min(max(epochs * examples // BATCH, 400), 8000)


def fit(
    module: nn.Module, loss: Callable[[Tensor], Tensor], examples: int, epochs: int, decay: float, title: str
) -> None:
    """Lower `loss(places)` over shuffled batches of the examples' places."""
    steps = steps_for(examples, epochs)
    optimizer = torch.optim.AdamW(module.parameters(), weight_decay=decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=steps, pct_start=0.15)
    batches = (
        batch for _ in itertools.count() for batch in torch.randperm(examples).tensor_split(-(-examples // BATCH))
    )
    module.train()
    for _ in progress(range(steps), title, "steps"):
        optimizer.zero_grad()
        loss(next(batches)).backward()
        nn.utils.clip_grad_norm_(module.parameters(), 10)
        optimizer.step()
        schedule.step()
    module.eval()
