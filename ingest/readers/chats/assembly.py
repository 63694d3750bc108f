"""The lines of a transcript, in any format, into a chat."""

import itertools
from collections.abc import Iterable, Sequence

from msgspec import Struct

from ingest.readers.building import build
from ingest.readers.layout import NOTE
from ingest.readers.times import iso
from ingest.readers.words import USUAL_ROLES, key
from ingest.records import RawChat
from shared.chat import Role

_NOBODY = {*USUAL_ROLES, "", "anonymous", "unknown"}


class Line(Struct, array_like=True):
    role: str
    """One of Role's values, or NOTE."""
    text: str | None
    """None for an event or an internal note, which gives no more than its author's name."""
    time: float | None = None
    name: str | None = None
    seq: int | None = None

    def __repr__(self) -> str:
        return f"Line({self.role})"


def assemble(
    lines: Sequence[Line], names: Iterable[str | None] = (), agent_names: Iterable[str | None] = (), **fields: object
) -> RawChat | None:
    """None if nothing was said. `fields` are RawChat's others."""
    said = _in_order([line for line in lines if line.role != NOTE and line.text is not None])
    if not said:
        return None
    numbered = len({line.seq for line in said} - {None}) == len(said)  # The store takes a repeated seq for a repeat.
    messages = [
        {"role": line.role, "text": line.text, "seq": line.seq if numbered else None, "sent_at": _iso(line.time)}
        for line in said
    ]
    return build(
        RawChat,
        messages=messages,
        names=_people([*names, *(line.name for line in lines if line.role == Role.CUSTOMER)]),
        agent_names=_people([*agent_names, *(line.name for line in lines if line.role in (Role.AGENT, NOTE))]),
        **fields,
    )


def _in_order(lines: list[Line]) -> list[Line]:
    """By `seq` if all have one, else by time if all have one, else as they came."""
    if all(line.seq is not None for line in lines):
        distinct = {(line.seq, line.role, line.text): line for line in lines}
        return sorted(distinct.values(), key=lambda line: line.seq or 0)
    times = [line.time for line in lines if line.time is not None]
    if len(times) < len(lines):
        return lines
    if times[0] > times[-1] and all(earlier >= later for earlier, later in itertools.pairwise(times)):
        lines.reverse()  # The export runs newest first, so lines of the same minute do too.
    return sorted(lines, key=lambda line: line.time or 0)


def _iso(time: float | None) -> str | None:
    return None if time is None else iso(time)


def _people(names: Iterable[str | None]) -> list[str] | None:
    """A platform shows "Customer" or "Visitor 12" for somebody with no name; masking that word would spoil the text."""
    distinct = dict.fromkeys(name.strip() for name in names if name)
    return [name for name in distinct if key(name).rstrip("0123456789") not in _NOBODY] or None
