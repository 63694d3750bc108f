"""Replies to review or add: cuecard's own sheet, a helpdesk's macros, or a plain list."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ingest.export import from_text
from ingest.readers import json_records
from ingest.readers.macros import VARIABLE, from_macro
from ingest.readers.sources import FileError, Source
from ingest.readers.tables import cells, open_table
from ingest.readers.tables.column import single_column
from ingest.readers.tables.header import Cells, NoHeaderError, Row, Schema
from ingest.readers.words import key
from shared.errors import InvalidInputError
from shared.replies import SUGGESTION_ID
from shared.store.decisions import Status

_TEXT = (
    "text replytext responsetext macrotext bodytext commentvalue body content comment reply response cannedreply "
    "cannedresponse savedreply message answer template bodyhtml htmlbody contenthtml commentvaluehtml html"
)
_LIST_HEADERS = {*_TEXT.split(), "replies", "responses", "cannedreplies", "cannedresponses", "macros", "templates"}
_FIELDS = {
    "id": "id",
    "status": "status decision",
    "text": _TEXT,
    "exported_as": "exportedas",
    "title": "title name macro macroname shortcut",
    "active": "active enabled",
}
_WITH_TEXT = Schema("table", _FIELDS, ["text"])
_WITHOUT_TEXT = Schema("table", _FIELDS, ["id", "status"])

_STATUS_WORDS = {
    Status.APPROVED: "approved approve yes y ok",
    Status.BLOCKED: "blocked block no n rejected reject",
    Status.UNREVIEWED: "unreviewed new active enabled published",
}
_STATUSES = {word: status for status, words in _STATUS_WORDS.items() for word in words.split()}
_RETIRED = {"inactive", "disabled", "archived", "deleted", "draft"}


@dataclass(frozen=True)
class ReplyRow:
    source: str
    line: int
    text: str
    id: str | None = None
    status: Status = Status.UNREVIEWED
    exported_as: str = ""


def read(source: Source) -> Iterator[ReplyRow]:
    first = "".join(line for _, line in source.head(1)).strip() if json_records.is_json(source) else ""
    if first and not VARIABLE.match(first):
        raise FileError(1, "replies are not read from JSON; give CSV, .xlsx, or text with one reply a line")
    try:
        with open_table(source, [_WITHOUT_TEXT, _WITH_TEXT]) as table:
            for row in table:
                with source.record(row.line):
                    row.check()
                    if key(row["status"]) not in _RETIRED and row.read("active", cells.flag) is not False:
                        yield _reply(source, row)
    except NoHeaderError:
        if (column := single_column(source, _LIST_HEADERS)) is None:
            raise
        yield from _listed(source, column)


def _reply(source: Source, row: Row) -> ReplyRow:
    name, columns = (row.read("id", cells.label) or "").lower(), row.header.columns
    is_macro = "exported_as" not in columns and "title" in columns and not SUGGESTION_ID.fullmatch(name)
    if is_macro:
        name = ""  # It is the helpdesk's own.
    text = row.read("text", _text) or ""
    if not name and "text" not in columns:
        raise InvalidInputError(row.header.lacks(["text"]))
    if not name and not text:
        raise InvalidInputError(f"{row.where('text')} is empty")
    status = row.read("status", _status) or Status.UNREVIEWED
    return ReplyRow(source.name, row.line, text if name else from_macro(text), name or None, status, row["exported_as"])


def _listed(source: Source, column: Iterable[Cells]) -> Iterator[ReplyRow]:
    for line, values, fault in column:
        with source.record(line):
            if fault or len(values) > 1:
                raise InvalidInputError(fault or f"{len(values):,} cells in a list of one reply a row")
            source.check_text(values[0])
            yield ReplyRow(source.name, line, from_macro(_text(values[0])))


def _text(cell: str) -> str:
    """What begins with a hyphen becomes #NAME? when typed into a spreadsheet, and that must not become a reply."""
    return from_text(cell) if len(cell) > 20 or cells.label(cell) else ""


def _status(cell: str) -> Status:
    if cells.label(cell) is None:
        return Status.UNREVIEWED
    if (status := _STATUSES.get(key(cell))) is None:
        raise InvalidInputError("must be approved, blocked or unreviewed")
    return status
