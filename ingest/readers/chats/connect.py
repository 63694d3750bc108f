"""Amazon Connect transcripts and Contact Lens analyses. The contacts of one transferred chat become one chat."""

import sqlite3
from collections.abc import Iterator

from msgspec import Struct

from ingest.readers.building import parse
from ingest.readers.chats.assembly import Line, assemble
from ingest.readers.spool import Spool
from ingest.readers.times import seconds
from ingest.readers.words import Roles, key
from ingest.records import OnRejection, RawChat, Rejection
from shared import limits
from shared.errors import InvalidInputError

_NO_MESSAGES = ("event", "attachment")
_Identified = tuple[str | None, Line]


class _Ids(Struct, rename="pascal"):
    contact_id: str | None = None
    initial_contact_id: str | None = None


class _Heading(_Ids, rename="pascal"):
    customer_metadata: _Ids | None = None


class _Item(Struct, rename="pascal"):
    id: str | None = None
    type: str | None = None
    content_type: str | None = None
    content: str | None = None
    absolute_time: str | float | None = None
    participant_id: str | None = None
    participant_role: str | None = None
    display_name: str | None = None


class _Contact(Struct, rename="pascal"):
    transcript: list[_Item]
    participants: list[_Item] | None = None


class Contacts:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._spool = Spool(database, list[_Identified])

    def add(self, document: bytes, roles: Roles, source: str, line: int) -> None:
        """A contact that cannot be read costs the whole of its chat."""
        heading = parse(_Heading, document)
        lens = heading.customer_metadata or _Ids()
        chat_id = heading.initial_contact_id or lens.initial_contact_id or heading.contact_id or lens.contact_id
        if not chat_id:
            raise InvalidInputError("ContactId is required")
        lines = None
        try:
            lines = list(_lines(parse(_Contact, document), roles))
        finally:
            self._spool.add(chat_id, source, line, lines)

    def chats(self, reject: OnRejection) -> Iterator[RawChat]:
        """A message that several files hold counts once."""
        for group in self._spool.groups(limits.CHAT_MESSAGES, reject):
            items = (item for contact in group.rows for item in contact)
            distinct = {item_id or place: line for place, (item_id, line) in enumerate(items)}
            try:
                if chat := assemble(list(distinct.values()), id=group.key):
                    yield chat
            except InvalidInputError as error:
                reject(Rejection(group.source, group.line, str(error)))


def _lines(contact: _Contact, roles: Roles) -> Iterator[_Identified]:
    participants = {member.participant_id: member.participant_role for member in contact.participants or ()}
    for place, item in enumerate(contact.transcript):
        is_text = key(item.content_type or "text").startswith("text") and key(item.type or "") not in _NO_MESSAGES
        if is_text and key(item.type or "") == "message" and item.content is None:
            raise InvalidInputError(f"Transcript[{place}].Content is required")
        word = item.participant_role or participants.get(item.participant_id) or item.participant_id
        text = item.content if is_text else None
        if text is not None or (item.display_name and item.participant_role):
            role = roles.of(word, f"Transcript[{place}].ParticipantRole")
            time = seconds(item.absolute_time, f"Transcript[{place}].AbsoluteTime")
            yield item.id, Line(role, text, time, item.display_name)
