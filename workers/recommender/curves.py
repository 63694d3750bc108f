"""How the actor's training went, and the plots of it (Figures 4 to 6)."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from msgspec import Struct

FILE = "curves.json"
POINTS = 50

_BARS = "▁▂▃▄▅▆▇█"

Outcome = tuple[Sequence[float], Sequence[float], bool]
"""An episode's rewards for its questions and for its lists, and whether it succeeded."""


class Curves(Struct):
    """Means over each of up to 50 stretches of the training."""

    episodes: list[int] = []
    """Played by the end of each stretch."""
    means: dict[str, list[float]] = {}

    def add(self, outcomes: Sequence[Outcome]) -> None:
        asks, lists, successes = zip(*outcomes, strict=True)
        self.episodes.append(len(outcomes) + sum(self.episodes[-1:]))
        for name, values in {
            "reward for a question": [reward for rewards in asks for reward in rewards],
            "reward for a list": [reward for rewards in lists for reward in rewards],
            "reward in a dialog": [sum(asked) + sum(listed) for asked, listed in zip(asks, lists, strict=True)],
            "questions in a dialog": list(map(len, asks)),
            "lists in a dialog": list(map(len, lists)),
            "success": list(successes),
        }.items():
            self.means.setdefault(name, []).append(fmean(values or [0]))

    def sparklines(self) -> list[str]:
        lines = []
        for name, values in self.means.items():
            low, spread = min(values), max(values) - min(values) or 1
            bars = "".join(_BARS[round((value - low) / spread * (len(_BARS) - 1))] for value in values)
            lines.append(f"{name:24}{values[0]:7.3f} {bars} {values[-1]:.3f}")
        return lines

    def plot(self, path: Path) -> None:
        """In the format that the path's suffix names."""
        from matplotlib.figure import Figure

        figure = Figure(figsize=(12, 6), layout="constrained")
        for axes, (name, values) in zip(figure.subplots(2, 3, sharex=True).flat, self.means.items(), strict=False):
            axes.plot(self.episodes, values)
            axes.set_title(name.capitalize())
            axes.grid(alpha=0.3)
        figure.supxlabel("Simulated dialogs in training")
        figure.savefig(path)
