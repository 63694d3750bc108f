"""The stored pairs as a file."""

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
    count = 0
    if form == "jsonl":
        for record in _records(chats):
            output.write(msgspec.json.encode(record) + b"\n")
            count += 1
        return count
    text = io.TextIOWrapper(output, "utf-8-sig", newline="")  # Without the mark, Excel would not read it as UTF-8.
    table = csv.writer(text)
    table.writerow(_Record.__struct_fields__)
    for record in _records(chats):
        context = "\n".join(f"{line.role}: {line.text}" for line in record.context)
        cells = (record.conversation, record.issue_type, record.sub_issue_type, context, record.response)
        table.writerow(map(as_text, cells))
        count += 1
    text.detach()
    return count


def as_text(cell: str | None) -> str:
    """So that a spreadsheet does not run it as a formula."""
    return f"'{cell}" if cell and cell.lstrip().startswith(_FORMULA_MARKS) else cell or ""


def _records(chats: Iterable[Chat]) -> Iterator[_Record]:
    for chat in chats:
        for pair in chat.pairs:
            context = [_Line(message.role, message.text) for message in spoken(chat.messages[: pair.context_length])]
            # The letter keeps a spreadsheet from reading the hash as a number.
            yield _Record(f"c{chat.key.hex()}", chat.issue_type, chat.sub_issue_type, context, pair.response)
