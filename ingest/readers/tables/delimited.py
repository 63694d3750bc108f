"""CSV and its kin. The separator is the one that makes a header of one of the first lines."""

import csv
from collections.abc import Iterable, Iterator, Sequence

from ingest.readers.sources import FileError, Numbered, Source
from ingest.readers.tables.cells import tidy
from ingest.readers.tables.header import Cells, Header, NoHeaderError, Schema, Table, find_header
from shared import limits
from shared.errors import InvalidInputError, TooLargeError

SEPARATORS = ",;\t|"
_OPEN_QUOTE = "a quote is left open, or is not doubled inside a quoted cell"
_TOO_LONG = f"the row is longer than the limit of {limits.DOCUMENT_BYTES:,} characters, or has a quote left open"


def table(source: Source, schemas: Sequence[Schema]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.DOCUMENT_BYTES))
    head = dict(reversed(source.head()))
    try:
        rows = (Cells(number, _split(head[number], mark)) for number in sorted(head) for mark in SEPARATORS)
        header = find_header(rows, schemas, source.layout)
    except NoHeaderError:
        check_encoding(source, "".join(head.values()))
        raise
    check_encoding(source, head[header.line])
    separator = next(mark for mark in SEPARATORS if _split(head[header.line], mark) == header.names)
    next(number for number, _ in source if number == header.line)
    return Table(header, _checked(split_rows(source, separator), header, source))


def check_encoding(source: Source, text: str) -> None:
    if "\0" in text or any("\udc80" <= character <= "\udcff" for character in set(text)):
        raise NoHeaderError(1, source.wrong_encoding)


def _split(line: str, separator: str) -> list[str]:
    return [tidy(value) for value in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])]


def split_rows(source: Source, separator: str) -> Iterator[Cells]:
    """After a row that does not parse, reading goes on from its second line: an open quote swallows no other row."""
    taken: list[Numbered] = []

    def lines() -> Iterator[str]:
        size = 0
        for numbered in source:
            size = len(numbered[1]) + (size if taken else 0)
            taken.append(numbered)
            if size > limits.DOCUMENT_BYTES:
                raise TooLargeError(_TOO_LONG)
            yield numbered[1]

    read_again = 0
    while True:
        try:
            for values in csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=True):
                yield Cells(taken[0][0], list(map(tidy, values)))
                taken.clear()
            return
        except (csv.Error, TooLargeError) as error:
            (number, line), *rest = taken
            too_long = isinstance(error, TooLargeError)
        read_again += len(rest)
        if read_again > 10 * source.line:  # Keeps the time linear.
            raise FileError(number, f"{_OPEN_QUOTE}, here and in many rows before; export the file again")
        source.put_back(rest)
        taken.clear()
        if len(line) > limits.DOCUMENT_BYTES:
            _skip_line(source, number)
        elif separator == "\t" and line.count('"') % 2 == 0:  # Most writers of TSV quote nothing.
            yield Cells(number, list(map(tidy, line.split(separator))))
            continue
        yield Cells(number, _split(line, separator), _TOO_LONG if too_long else _OPEN_QUOTE)


def _skip_line(source: Source, number: int) -> None:
    if following := next((numbered for numbered in source if numbered[0] != number), None):
        source.put_back([following])


def _checked(rows: Iterable[Cells], header: Header, source: Source) -> Iterator[Cells]:
    named = max(at for at, name in enumerate(header.names) if name) + 1
    least = max(header.columns[field] for field in header.schema.required) + 1
    most = 0
    for line, values, fault in rows:
        if not any(values):
            continue
        # Some writers end every row but the header with a separator.
        most = most or max(len(header.names), 0 if any(values[named:]) else len(values))
        if not least <= len(values) <= most or any(values[named:]):
            fault = fault or (
                f"{len(values):,} cells under {named:,} headers; quote each cell that holds the separator or a line end"
            )
        try:
            source.check_text("".join(values))
        except InvalidInputError as error:
            values, fault = [value.encode(errors="replace").decode() for value in values], str(error)
        yield Cells(line, values, fault)
