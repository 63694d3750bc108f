"""Choosing the part of a confusion matrix that is worth a reader's time."""

from collections import Counter
from dataclasses import dataclass

_MOST_TYPES = 12
_MOST_MISTAKES = 10


@dataclass(frozen=True)
class Mistake:
    label: str
    found: str
    chats: int
    out_of: int
    """The chats with this label."""


class Confusion:
    def __init__(self, counts: Counter[tuple[str, str]]) -> None:
        """`counts` are of chats, by their label and the type that was found."""
        self._counts = counts
        self._labelled = Counter(label for label, _ in counts.elements())
        mistakes = [Mistake(*pair, count, self._labelled[pair[0]]) for pair, count in counts.items()]
        mistakes = [mistake for mistake in mistakes if mistake.label != mistake.found]
        mistakes.sort(key=lambda mistake: (-mistake.chats, mistake.out_of, mistake.label, mistake.found))
        self.mistakes = mistakes[:_MOST_MISTAKES]
        """The commonest first."""

        # By pairs, so that a type is shown next to the one that it is taken for.
        confused = (name for mistake in mistakes for name in (mistake.label, mistake.found))
        self.types = list(dict.fromkeys([*confused, *sorted(self._labelled)]))
        self.shown = self.types[:_MOST_TYPES]

    @property
    def is_partial(self) -> bool:
        return len(self.shown) < len(self.types)

    def matrix(self) -> list[list[int]]:
        """A row for each shown label and a column for each shown type; if partial, a last for all other types."""
        rows = [[self._counts[label, found] for found in self.shown] for label in self.shown]
        if self.is_partial:
            for label, row in zip(self.shown, rows, strict=True):
                row.append(self._labelled[label] - sum(row))
        return rows
