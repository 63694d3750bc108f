"""The library as a spreadsheet, and what a row that comes back asks for."""

import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import BinaryIO

from ingest.export import write_csv
from ingest.readers.replies import ReplyRow
from ingest.wording import tidied
from shared.errors import InvalidInputError
from shared.messages import OUTCOMES, Outcome
from shared.store.decisions import Decision, Status
from workers.library.review import Entry, Review
from workers.ranker.library import template_id

Feedback = Mapping[str, Counter[Outcome]]
Cells = tuple[str | int, ...]

COLUMNS = ("id", "status", "count", *OUTCOMES, "text")

_HEADER = (*COLUMNS, "exported_as")
_WIDTHS = {"A": 16, "B": 12, "G": 100, "H": 22}


def cells_of(entry: Entry, feedback: Feedback) -> Cells:
    """One for each of COLUMNS."""
    reply = entry.reply
    counts = feedback.get(reply.id, Counter())
    return reply.id, reply.status.value, entry.uses, *(counts[outcome] for outcome in OUTCOMES), tidied(reply.text)


def write_sheet(entries: Iterable[Entry], feedback: Feedback, output: BinaryIO, form: str) -> None:
    """The last column records the row as it left, so that an old sheet undoes nothing that was decided since."""
    rows = ((*cells_of(e, feedback), f"{e.reply.status}-{_checksum(e.reply.text)}") for e in entries)
    if form == "xlsx":
        _write_workbook(rows, output)
    else:
        write_csv((map(str, row) for row in (_HEADER, *rows)), output)


def apply_row(review: Review, row: ReplyRow) -> None:
    if row.id is None:
        if row.status is Status.BLOCKED:
            review.block_text(row.text)
        else:
            review.add(row.text, in_bulk=True)
        return
    reply = review.find(row.id)
    old_status, _, old_checksum = row.exported_as.lower().partition("-")
    if old_status not in tuple(Status) or not old_checksum:
        old_status, old_checksum = "", _checksum(review.get(row.id).text)
    edited = bool(row.text) and _checksum(row.text) != old_checksum
    status = Status.UNREVIEWED if row.status == old_status else row.status
    if row.status is Status.BLOCKED and edited and template_id(row.text) != row.id:
        review.block(row.id)
        raise InvalidInputError("it is blocked, so its new wording was not added; for that, set its status to approved")
    if status is Status.BLOCKED:
        if reply is None and template_id(row.text) == row.id:  # The next training may bring it back.
            review.block_text(row.text)
        else:
            review.block(row.id)
    elif row.status is not Status.BLOCKED and (edited or status is Status.APPROVED):
        lifts_block = status is Status.APPROVED and old_status in ("", Status.BLOCKED)
        _approve(review, review.get(row.id), row.text if edited else None, lifts_block)


def _approve(review: Review, reply: Decision, new_text: str | None, lifts_block: bool) -> None:
    if new_text and (new := review.find(template_id(tidied(new_text)))) and new.status is Status.APPROVED:
        if reply.status is Status.BLOCKED and _checksum(new.text) == _checksum(new_text):
            return  # The same sheet again.
    if reply.status is Status.BLOCKED and not lifts_block:
        raise InvalidInputError(f"{reply.id} has been blocked since this sheet was exported; export a new one")
    if new_text:
        review.reword(reply.id, new_text)
    else:
        review.approve(reply.id)


def _checksum(text: str) -> str:
    """Blind to what a spreadsheet changes by itself: spacing, and an apostrophe at the start."""
    return format(zlib.crc32(" ".join(tidied(text).lstrip("'").split()).encode()), "08x")


def _write_workbook(rows: Iterable[Cells], output: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook(write_only=True)
    sheet, wrapped = book.create_sheet("replies"), Alignment(wrap_text=True)
    sheet.freeze_panes = "A2"
    for column, width in _WIDTHS.items():
        sheet.column_dimensions[column].width = width
    choices = DataValidation("list", formula1=f'"{",".join(Status)}"', allow_blank=True, sqref="B2:B1048576")
    sheet.data_validations.append(choices)
    sheet.append(_HEADER)
    for *numbers, text, exported_as in rows:
        cell = WriteOnlyCell(sheet, str(text))
        # The type keeps it from being a formula now, and the prefix when it is edited.
        cell.data_type, cell.quotePrefix, cell.alignment = "s", True, wrapped
        sheet.append([*numbers, cell, exported_as])
    book.save(output)
