"""The replay memory of Algorithm 2: the latest transitions, as arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from shared.bundle import Array
from workers.recommender.network import ASK, Situation
from workers.recommender.outlook import SUMMARY, TRAITS
from workers.recommender.policy import Decision


class Steps(NamedTuple):
    """Decisions with their actions padded to one number, and what came of each."""

    hidden: Tensor
    summary: Tensor
    kinds: Tensor
    leaves: Tensor
    traits: Tensor
    is_open: Tensor
    could_ask: Tensor
    taken: Tensor
    reward: Tensor
    goes_on: Tensor
    wanted: Tensor


class Replay:
    """A ring in which an episode's steps are neighbours, so a transition is a row and the next."""

    def __init__(self, size: int, actions: int, width: int) -> None:
        self._rows = np.zeros(
            size,
            dtype=[
                ("hidden", "f4", width),
                ("summary", "f4", SUMMARY),
                ("kinds", "i8", (actions,)),
                ("leaves", "i8", (actions,)),
                ("traits", "f4", (actions, TRAITS)),
                ("is_open", "?", (actions,)),
                ("could_ask", "?"),
                ("taken", "i8"),
                ("reward", "f4"),
                ("goes_on", "?"),
                ("wanted", "i8"),
            ],
        )
        self._situations: dict[int, Situation] = {}
        self._written = 0

    def add(self, decisions: Sequence[Decision], rewards: Sequence[float], wanted: int) -> None:
        """One episode. `wanted` is the leaf of its item."""
        for turn, (decision, reward) in enumerate(zip(decisions, rewards, strict=True), 1):
            place, count = self._written % len(self._rows), len(decision.kinds)
            row = self._rows[place]
            row["kinds"], row["leaves"], row["traits"], row["is_open"] = ASK, 0, 0, False
            row["kinds"][:count], row["leaves"][:count] = decision.kinds, decision.leaves
            row["traits"][:count], row["is_open"][:count] = decision.traits, True
            row["hidden"], row["summary"], row["could_ask"] = decision.hidden, decision.summary, decision.could_ask
            row["taken"], row["reward"], row["goes_on"] = decision.taken, reward, turn < len(decisions)
            row["wanted"] = wanted
            self._situations[place] = decision.situation
            self._written += 1

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        return rng.integers(len(self._situations), size=count)

    def steps(self, places: Array, device: torch.device) -> Steps:
        rows = self._rows[places % len(self._rows)]
        return Steps(*(torch.from_numpy(rows[name].copy()).to(device) for name in Steps._fields))

    def situations(self, places: Array) -> list[Situation]:
        return [self._situations[place] for place in places.tolist()]
