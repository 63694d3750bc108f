"""A supervisor's sitting: the library as it stands, and changes to it that are saved together."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from msgspec.structs import replace

from ingest.anonymizer import Anonymizer
from ingest.wording import as_mined, checked, tidied
from shared.chat import Anonymized
from shared.errors import InvalidInputError
from shared.jobs import Stage
from shared.replies import SUGGESTION_ID
from shared.store.decisions import Decision, Decisions, Origin, Status
from shared.store.models import StoredBundle
from workers.installation import Installation
from workers.library.following import curation_of
from workers.models import ranker_class
from workers.ranker.curation import letters
from workers.ranker.library import Template, template_id


class Entry(NamedTuple):
    reply: Decision
    uses: int
    """By agents, in the chats that the active ranker learned from."""


class Review:
    """A change that is refused raises InvalidInputError and leaves everything as it was."""

    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._store = Decisions(installation.database)
        self._saved = {decision.id: decision for decision in self._store.all()}
        self._decisions = dict(self._saved)
        self._templates = _active_templates(installation)
        self._mined = {name: template for template in self._templates for name in (template.id, *template.variants)}
        self._blocks: dict[str, set[str]] = {}
        """From an id, or a wording's letters, to the blocks that cover it or once did."""
        for decision in self._saved.values():
            self._put(decision)

    def entries(self) -> list[Entry]:
        """The most used first."""
        decided = (Entry(d, t.count if (t := self._mined.get(d.id)) else 0) for d in self._decisions.values())
        return sorted((*decided, *self._undecided()), key=lambda entry: (-entry.uses, entry.reply.text, entry.reply.id))

    def find(self, name: str) -> Decision | None:
        """By its id, or by that of a variant merged into it."""
        if name not in self._decisions and (template := self._mined.get(name)):
            return self._decisions.get(template.id) or self._as_mined(template)
        return self._decisions.get(name)

    def get(self, name: str) -> Decision:
        if reply := self.find(name):
            return reply
        if SUGGESTION_ID.fullmatch(name):
            raise InvalidInputError(f"no reply has the id {name}; see `cuecard replies list`")
        raise InvalidInputError("an id is like t5c1e0b7a92d4; see `cuecard replies list`, and give a new reply none")

    def approve(self, name: str) -> Decision:
        """This lifts a block."""
        if not (reply := self.get(name)).text:
            raise InvalidInputError(f"the wording of {name} was erased, so it cannot be approved")
        return self._put(replace(reply, status=Status.APPROVED))

    def block(self, name: str) -> Decision:
        reply = self.get(name)
        others = set(reply.variants)
        if template := self._mined.get(reply.id):
            others |= {template.id, *template.variants}
        if reply.origin is Origin.ADDED:  # Agents have sent it, so training may find it with its phone masked.
            others.add(template_id(as_mined(reply.text, self._anonymizer)))
        return self._put(replace(reply, status=Status.BLOCKED, variants=frozenset(others - {reply.id})))

    def block_text(self, text: str) -> Decision:
        """Mined yet or not. The text may be from a chat, so only its masked form is kept."""
        text = tidied(text)
        masked = as_mined(text, self._anonymizer)
        name, masked_name = template_id(text), template_id(masked)
        if not self.find(name) and not self.find(masked_name):
            self._put(Decision(masked_name, Status.BLOCKED, Origin.MINED, masked))
        reply = self.block(name if self.find(name) else masked_name)
        return self._put(replace(reply, variants=(reply.variants | {name, masked_name}) - {reply.id}))

    def add(self, text: str, in_bulk: bool = False) -> Decision:
        """Approve a canned reply. `in_bulk` refuses also a blocked one with its placeholders written out."""
        text = checked(tidied(text), self._anonymizer)
        self._refuse_blocked(text, as_mined(text, self._anonymizer) if in_bulk else text)
        template = self._mined.get(name := template_id(text))
        known = self._decisions.get(name) or template
        return self._put(Decision(name, Status.APPROVED, Origin.ADDED, text, known.foreign if known else frozenset()))

    def reword(self, name: str, text: str) -> Decision:
        """Approve the new wording and block the old. If only case or punctuation differs, the id stays."""
        old, text = self.get(name), checked(tidied(text), self._anonymizer)
        if (new_name := template_id(text)) == old.id:
            self.approve(old.id)
            return self._put(replace(old, status=Status.APPROVED, text=text))
        self._refuse_blocked(text, text, despite=old.id)
        self.block(old.id)
        foreign = frozenset(kind for kind in old.foreign if kind.placeholder in text)
        return self._put(Decision(new_name, Status.APPROVED, Origin.ADDED, text, foreign))

    def changes(self) -> list[Decision]:
        return [decision for name, decision in self._decisions.items() if decision != self._saved.get(name)]

    def save(self) -> None:
        self._store.save(self.changes())
        self._saved = dict(self._decisions)

    @cached_property
    def _anonymizer(self) -> Anonymizer:
        return self._installation.current_anonymizer()

    def _put(self, decision: Decision) -> Decision:
        self._decisions[decision.id] = decision
        if decision.status is Status.BLOCKED:
            for mark in (decision.id, *decision.variants, letters(decision.text)):
                self._blocks.setdefault(mark, set()).add(decision.id)
        return decision

    def _refuse_blocked(self, text: Anonymized, masked: Anonymized, despite: str = "") -> None:
        name = template_id(text)
        if name in self._decisions and self._decisions[name].status is Status.APPROVED:
            return
        marks = {name, letters(text), template_id(masked)}
        if template := self._mined.get(name):
            marks |= {template.id, *template.variants}
        for block in sorted({block for mark in marks for block in self._blocks.get(mark, ())} - {despite}):
            if self._decisions[block].status is Status.BLOCKED:
                raise InvalidInputError(
                    f"the reply is blocked as {block}; `cuecard replies approve {block}` lifts that"
                )

    def _undecided(self) -> Iterator[Entry]:
        """A template for which an approved variant is served has no entry of its own."""
        curation = curation_of(self._decisions.values())
        listed = {template.id for template in curation.approved}
        for template in self._templates:
            if template.id not in self._decisions and listed.isdisjoint(template.variants):
                status = Status.BLOCKED if curation.blocks(template) else Status.UNREVIEWED
                yield Entry(replace(self._as_mined(template), status=status), template.count)

    @staticmethod
    def _as_mined(template: Template) -> Decision:
        return Decision(template.id, Status.UNREVIEWED, Origin.MINED, template.text, template.foreign)


def _active_templates(installation: Installation) -> list[Template]:
    store = installation.model_store
    version = store.active().get(Stage.RANKER)
    return ranker_class(version).templates(StoredBundle(store, version)) if version else []
