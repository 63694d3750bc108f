"""Progress of long work, on standard error."""

import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def progress(steps: Iterable[T], title: str, unit: str) -> Iterable[T]:
    """Stay silent for quick work, and redraw rarely where the output is a log."""
    seconds = 0.5 if sys.stderr.isatty() else 10
    return tqdm(steps, desc=title, unit=f" {unit}", delay=seconds, mininterval=seconds, leave=False)


def announce(step: str) -> None:
    """For slow work that cannot be counted."""
    print(f"{step}...", file=sys.stderr, flush=True)
