"""Suggesting and scoring an agent's next reply. `turn_model` is the default, and `dual_encoder` the paper's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from shared.bundle import Array
from shared.chat import Anonymized, Message
from shared.placeholders import Kind
from workers.ranker.curation import Curation
from workers.ranker.library import Template

_ANYONES = frozenset({Kind.NAME, Kind.EMAIL, Kind.PHONE, Kind.ADDRESS, Kind.POSTCODE})
"""The shop has these too: "write to us at <EMAIL>" must not get the customer's, even from the platform."""


@dataclass(frozen=True)
class Context:
    messages: Sequence[Message]
    """Without automated lines. Empty before anyone has spoken."""
    probabilities: Sequence[float] = ()
    """Of the issue types, from the ranker's own classifier. Empty to do without the issue."""


@dataclass(frozen=True)
class Wish:
    top_k: int
    min_confidence: float | None = None
    """Unless given, the model's own threshold."""
    fields: Mapping[Kind, str] = field(default_factory=dict)
    found: Mapping[Kind, str] = field(default_factory=dict)

    def values_for(self, template: Template) -> dict[Kind, str]:
        """What may fill this template. A field comes before a value found in the text."""
        found = {kind: value for kind, value in self.found.items() if kind not in template.foreign}
        unclear = template.foreign & _ANYONES
        return found | {kind: value for kind, value in self.fields.items() if kind not in unclear}


@dataclass(frozen=True)
class Pick:
    template: Template
    confidence: float


class Ranker(Protocol):
    def curate(self, curation: Curation) -> None:
        """From now on, suggest from the library as this changes it. It replaces any earlier curation."""

    def suggest(self, contexts: Sequence[Context], wishes: Sequence[Wish]) -> list[list[Pick]]:
        """The best first."""

    def score(self, contexts: Sequence[Context], candidates: Sequence[Sequence[Anonymized]]) -> list[Array]:
        """For each candidate, the chance that it fits, given even odds beforehand."""
