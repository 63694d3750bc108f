"""An .xlsx workbook, streamed a row at a time."""

import itertools
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import date, time
from typing import Any

import openpyxl

from ingest.readers.sources import FileError, Source
from ingest.readers.tables.cells import tidy
from ingest.readers.tables.header import Cells, Header, NoHeaderError, Number, Schema, Table, find_header
from ingest.readers.words import is_label, key
from shared import limits

_SHEET_ROWS = 1 << 20
_ROWS_AT_A_TIME = 50


@contextmanager
def open_table(source: Source, schemas: Sequence[Schema]) -> Iterator[Table]:
    """The one visible sheet that has a fitting header, or the one that --sheet names."""
    with _open(source) as book:
        found: list[tuple[Any, Header]] = []
        faults = []
        for sheet in _sheets(book.worksheets, source.layout.sheet):
            try:
                head = itertools.islice(_rows(sheet), limits.HEAD_LINES)
                found.append((sheet, find_header(head, schemas, source.layout)))
            except NoHeaderError as error:
                faults.append(error)
        if not found:
            raise faults[0]
        if len(found) > 1:
            raise FileError(1, f"several sheets hold a table ({_titles([s for s, _ in found])}); name one with --sheet")
        [(sheet, header)] = found
        yield Table(header, itertools.islice(_rows(sheet), header.line, None))


def only_sheet(source: Source) -> Iterator[Cells]:
    """The rows of the one visible sheet that has any, or of the one that --sheet names."""
    with _open(source) as book:
        sheets = _sheets(book.worksheets, source.layout.sheet)
        filled = [sheet for sheet in sheets if any(cells.values for cells in _rows(sheet))]
        if len(filled) > 1:
            raise FileError(1, f"several sheets have rows ({_titles(filled)}); name one with --sheet")
        for sheet in filled:
            yield from _rows(sheet)


def _open(source: Source) -> closing[Any]:
    if not source.stream.seekable():
        raise FileError(1, "a workbook cannot come through a pipe; give its path")
    with _library(1):
        _check_size(source)
        return closing(openpyxl.load_workbook(source.stream, read_only=True, data_only=True, keep_links=False))


@contextmanager
def _library(line: int) -> Iterator[None]:
    """On a damaged file openpyxl raises almost anything, and both its errors and its warnings quote cells."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except FileError:
        raise
    except Exception:
        raise FileError(line, "not an .xlsx workbook, or a damaged one; save it again as .xlsx or CSV") from None


def _check_size(source: Source) -> None:
    with zipfile.ZipFile(source.stream) as archive:
        parts = [part for part in archive.infolist() if "/media/" not in part.filename]
    held = sum(part.file_size for part in parts if "/worksheets/" not in part.filename)
    if held > limits.WORKBOOK_HELD_BYTES or sum(part.file_size for part in parts) > limits.WORKBOOK_BYTES:
        raise FileError(
            1,
            f"the workbook unpacks to more than the limit of {limits.WORKBOOK_HELD_BYTES:,} bytes of text or "
            f"{limits.WORKBOOK_BYTES:,} in all; save it as CSV",
        )


def _sheets(sheets: Sequence[Any], name: str | None) -> list[Any]:
    chosen = [s for s in sheets if (s.sheet_state == "visible" if name is None else key(s.title) == key(name))]
    if not chosen:
        raise FileError(1, f"no such sheet; name one of {_titles(sheets)} with --sheet")
    return chosen


def _titles(sheets: Sequence[Any]) -> str:
    return ", ".join(sheet.title if is_label(sheet.title, spaces=True) else "another" for sheet in sheets[:10])


def _rows(sheet: Any) -> Iterator[Cells]:
    sheet.reset_dimensions()  # Some writers state a size that cuts rows off.
    rows, line = sheet.iter_rows(values_only=True), 0
    while True:
        with _library(line + 1):
            batch = [[_text(value) for value in row] for row in itertools.islice(rows, _ROWS_AT_A_TIME)]
        if not batch:
            return
        if line >= _SHEET_ROWS + _ROWS_AT_A_TIME:
            raise FileError(line, f"the sheet has more than the limit of {_SHEET_ROWS:,} rows; save it as CSV")
        for values in batch:
            line += 1
            while values and not values[-1]:
                values.pop()
            yield Cells(line, values)


def _text(value: object) -> str:
    if isinstance(value, float):
        return Number(f"{value:.15G}")
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else tidy(str(value).replace("_x000D_", "\r"))
