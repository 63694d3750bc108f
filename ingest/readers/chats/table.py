"""A table with a row a message. The rows of a chat may be anywhere in the file."""

from collections.abc import Iterator

from msgspec import Struct

from ingest.readers import times
from ingest.readers.chats.assembly import Line, assemble
from ingest.readers.layout import NOTE
from ingest.readers.sources import FileError, Source
from ingest.readers.spool import Group, Spool, scratch_database
from ingest.readers.tables import cells, read_keyed
from ingest.readers.tables.header import Header, Row, Schema, Table
from ingest.readers.words import USUAL_ROLES, Roles, key
from ingest.records import RawChat
from shared import limits
from shared.chat import Role
from shared.errors import InvalidInputError

_WHO = "speaker sender author from participant"
SCHEMA = Schema(
    "table",
    {
        "id": "conversationid chatid ticketid threadid sessionid dialogid dialogueid convid convoid caseid "
        "interactionid transcriptid ticketnumber casenumber conversation chat ticket thread session id",
        "role": "role authorrole senderrole speakerrole participantrole authortype sendertype speakertype "
        f"participanttype usertype actortype {_WHO} direction",
        "text": "text messagetext messagebody messagecontent message body content utterance comment msg",
        "seq": "seq sequence messageindex messagenumber turnindex turnnumber turn position",
        "sent_at": "sentat timestamp messagetime createdat datetime created sent createddate date time",
        "issue_type": "issuetype issue intent contactreason topic category label",
        "sub_issue_type": "subissuetype subissue subintent subtopic subcategory subtype",
        "user_id": "customerid visitorid requesterid enduserid userid",
        "customer_name": "customername visitorname requestername contactname clientname customer",
        "agent_name": "agentname operatorname assigneename assignee agent",
        "name": f"authorname sendername speakername displayname participantname username name {_WHO}",
        "private": "private isprivate internal isinternal isnote",
        "public": "public ispublic",
        "kind": "messagetype parttype visibility type",
    },
    required=("role", "text"),
)
_NOTE_KINDS = {"private", "privatemessage", *(word for word, role in USUAL_ROLES.items() if role == NOTE)}
_OF_THE_CHAT = ("issue_type", "sub_issue_type", "user_id")


class _Message(Struct, array_like=True):
    line: Line
    times: dict[str, float]
    facts: dict[str, str]


def chats(source: Source, table: Table, roles: Roles) -> Iterator[RawChat]:
    """No chat comes before the last row is read, so a file that breaks off gives none."""
    _check_columns(table.header, source)
    with scratch_database() as database:
        spool, dates, agent_rows = Spool(database, _Message), _Dates(source), 0
        for row in table:
            if keyed := read_keyed(source, row, _chat_id, lambda row: _message(row, roles, dates)):
                chat_id, message = keyed
                spool.add(chat_id, source.name, row.line, message)
                agent_rows += message is not None and message.line.role == Role.AGENT
        if agent_rows and _may_number_messages(table.header) and not spool.has_repeats():
            raise FileError(table.header.line, f"each row has its own id, so there is {table.header.lacks(['id'])}")
        order = dates.order()
        for group in spool.groups(limits.CHAT_MESSAGES, source.on_rejection):
            with source.record(group.line):
                if chat := _chat(group, order):
                    yield chat


def _check_columns(header: Header, source: Source) -> None:
    for name in source.layout.columns:
        if key(name) not in header.keys:
            raise FileError(header.line, f"no column is called {name}; check --column")
    if "id" not in header.columns and header.others:  # With no other column, the file can only be one chat.
        raise FileError(header.line, header.lacks(["id"]) + ", or set them aside with --column HEADER=ignore")


def _may_number_messages(header: Header) -> bool:
    return "id" in header.columns and "id" not in header.said and header.key_of("id") == "id"


def _chat_id(row: Row) -> str:
    return row.need("id", cells.identifier) if "id" in row.header.columns else ""


def _message(row: Row, roles: Roles, dates: "_Dates") -> _Message:
    if not row["role"] and not row["text"]:  # An event.
        return _Message(Line(NOTE, None), {}, {})
    word = row["role"]
    may_be_a_name = row.header.key_of("role") in _WHO.split() and not word.islower()
    role = roles.of(word, row.where("role"), may_be_private=may_be_a_name or not row["text"])
    private = row.read("private", cells.flag) or row.read("public", cells.flag) is False
    text = None if private or key(row["kind"]) in _NOTE_KINDS else row["text"]
    if text and len(text) > limits.TEXT_CHARACTERS:
        raise InvalidInputError(f"{row.where('text')} is longer than the limit of {limits.TEXT_CHARACTERS:,}")
    facts = {field: row.read(field, cells.identifier) for field in (*_OF_THE_CHAT, "customer_name", "agent_name")}
    if role != Role.CUSTOMER and facts["user_id"] and row.header.key_of("user_id") == "userid":
        facts["user_id"] = None  # It may be that of whoever wrote the row.
    line = Line(role, text, None, row.read("name", cells.label), row.read("seq", cells.count))
    return _Message(line, dates.read(row), {name: v for name, v in facts.items() if v})


class _Dates:
    """Whether the day or the month comes first: as --dates says, or as the dates that leave no doubt show."""

    def __init__(self, source: Source) -> None:
        self._said = source.layout.dates
        self._shown: set[str] = set()
        self._doubt: FileError | None = None

    def read(self, row: Row) -> dict[str, float]:
        readings = row.read("sent_at", times.readings) or {}
        if self._said and readings and self._said not in readings:
            raise InvalidInputError(f"{row.where('sent_at')} is not a {self._said} date; check --dates")
        if len(readings) == 1:
            self._shown.update(readings)
        elif not self._doubt and len(set(readings.values())) > 1:
            cause = f"{row.where('sent_at')} could have the day or the month first; say which with --dates"
            self._doubt = FileError(row.line, f"{cause} day-first or month-first")
        return readings

    def order(self) -> str:
        if not self._said and self._doubt and len(self._shown) != 1:
            raise self._doubt
        return self._said or min(self._shown, default=times.DAY_FIRST)


def _chat(group: Group[_Message], order: str) -> RawChat | None:
    """Where its rows differ in a label, the last counts: an agent may have corrected it."""
    facts: dict[str, str] = {}
    for message in group.rows:
        message.line.time = message.times.get(order) or next(iter(message.times.values()), None)
        if not group.key and any(facts.get(name, value) != value for name, value in message.facts.items()):
            raise InvalidInputError("the rows are of several chats; name their id's column with --column HEADER=id")
        facts |= message.facts
    return assemble(
        [message.line for message in group.rows],
        (message.facts.get("customer_name") for message in group.rows),
        (message.facts.get("agent_name") for message in group.rows),
        id=group.key or None,
        **{field: facts.get(field) for field in _OF_THE_CHAT},
    )
