"""Messages made from the patterns in phrases.txt."""

import random
import re
from collections.abc import Iterator
from importlib import resources

from shared.chat import Role
from workers.tagger.samples import Piece, Sample, asked_by
from workers.tagger.values import Values

_SHARES = {"customer": 30, "plain customer": 26, "agent": 17, "plain agent": 10, "exchange": 17, "abroad": 5}
_INNERMOST_CHOICE = re.compile(r"\(([^()]*)\)")
_SLOT = re.compile(r"\{([\w ]+)\}")
_NEEDLESS_SPACE = re.compile(r"^ +| +(?=[ ,:']|$)")


class Generator:
    def __init__(self, values: Values, chance: random.Random) -> None:
        self._values, self._chance = values, chance
        self._sections: dict[str, list[str]] = {}
        for line in resources.files(__package__).joinpath("phrases.txt").read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                patterns = self._sections[line.strip("[]")] = []
            elif line and not line.startswith("#"):
                patterns.append(line)

    def samples(self, count: int) -> Iterator[Sample]:
        for section in self._chance.choices(list(_SHARES), list(_SHARES.values()), k=count):
            question, _, pattern = self._expanded(f"{{{section}}}").rpartition(" => ")
            asked = asked_by(Sample(self._filled(question)).text)
            yield Sample(self._filled(pattern), Role.AGENT if section.endswith("agent") else Role.CUSTOMER, asked)

    def _expanded(self, pattern: str) -> str:
        """With every choice made, and only the slots of values left."""
        choices = 1
        while choices:
            pattern, choices = _INNERMOST_CHOICE.subn(lambda found: self._chance.choice(found[1].split("|")), pattern)
        return _SLOT.sub(self._section, pattern)

    def _section(self, slot: re.Match[str]) -> str:
        return self._expanded(self._chance.choice(self._sections[slot[1]])) if slot[1] in self._sections else slot[0]

    def _filled(self, pattern: str) -> list[Piece]:
        pieces = []
        for place, part in enumerate(_SLOT.split(_NEEDLESS_SPACE.sub("", pattern))):
            if place % 2:
                make, kind = self._values.slots[part]
                pieces.append(Piece(make(), kind))
            elif part:
                pieces.append(Piece(part))
        return pieces
