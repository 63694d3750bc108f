"""What supervisors have decided about the reply library."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from workers.ranker.library import Template


def letters(text: str) -> str:
    """What spellings have in common that differ in case, accents, spacing or punctuation: "E-mail" and "email"."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKD", text).casefold())


@dataclass(frozen=True)
class Curation:
    blocked: frozenset[str] = frozenset()
    """Ids. A template goes if its own is among them, or that of any variant merged into it."""
    approved: tuple[Template, ...] = ()
    """Replies that were approved or added, each in the wording that the supervisor saw."""
    approved_only: bool = False
    blocked_letters: frozenset[str] = frozenset()
    """Of the blocked wordings, so that another spelling goes too."""

    def blocks(self, template: Template) -> bool:
        """Whether it goes, unless it is approved itself."""
        if not self.blocked.isdisjoint((template.id, *template.variants)):
            return True
        return bool(self.blocked_letters) and letters(template.text) in self.blocked_letters

    def apply(self, mined: Sequence[Template]) -> list[tuple[int | None, Template]]:
        """The templates to serve, each with the place of the mined one that it is or stands for, if any."""
        waiting = {template.id: template for template in self.approved if template.id not in self.blocked}
        served: list[tuple[int | None, Template]] = []
        for place, template in enumerate(mined):
            ids = (template.id, *template.variants)
            if chosen := [waiting.pop(name) for name in ids if name in waiting]:
                served += [(place, approved) for approved in chosen]
            elif not self.approved_only and not self.blocks(template):
                served.append((place, template))
        return served + [(None, template) for template in waiting.values()]
