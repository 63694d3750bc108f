"""The stored pairs as a file, and CSV whose cells stay text."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import BinaryIO

import msgspec

from shared.chat import Anonymized, Chat, Role, spoken

_FORMULA_MARKS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


class _Line(msgspec.Struct):
    role: Role
    text: Anonymized


class _Record(msgspec.Struct):
    conversation: str
    issue_type: str | None
    sub_issue_type: str | None
    context: list[_Line]
    response: Anonymized


def write_pairs(chats: Iterable[Chat], output: BinaryIO, form: str) -> int:
    """Return how many were written."""
    if form == "csv":
        return write_csv(_rows(chats), output) - 1
    count = 0
    for record in _records(chats):
        output.write(msgspec.json.encode(record) + b"\n")
        count += 1
    return count


def as_text(cell: str | None) -> str:
    """So that a spreadsheet does not run it as a formula."""
    return f"'{cell}" if cell and _is_formula(cell) else cell or ""


def from_text(cell: str) -> str:
    """Undoes `as_text`."""
    return cell.removeprefix("'") if _is_formula(cell) else cell


def _is_formula(cell: str) -> bool:
    """Also behind apostrophes, so that the one added can be told from those that were there."""
    return cell.lstrip("'").lstrip().startswith(_FORMULA_MARKS)


def write_csv(rows: Iterable[Iterable[str | None]], output: BinaryIO) -> int:
    """Return how many rows were written."""
    text = io.TextIOWrapper(output, "utf-8-sig", newline="")  # Without the mark, Excel would not read it as UTF-8.
    table, count = csv.writer(text), 0
    for row in rows:
        table.writerow(map(as_text, row))
        count += 1
    text.detach()
    return count


def _rows(chats: Iterable[Chat]) -> Iterator[Iterable[str | None]]:
    yield _Record.__struct_fields__
    for record in _records(chats):
        context = "\n".join(f"{line.role}: {line.text}" for line in record.context)
        yield record.conversation, record.issue_type, record.sub_issue_type, context, record.response


def _records(chats: Iterable[Chat]) -> Iterator[_Record]:
    for chat in chats:
        for pair in chat.pairs:
            context = [_Line(message.role, message.text) for message in spoken(chat.messages[: pair.context_length])]
            # The letter keeps a spreadsheet from reading the hash as a number.
            yield _Record(f"c{chat.key.hex()}", chat.issue_type, chat.sub_issue_type, context, pair.response)
