"""What a path on the command line means: a file, a gzipped file, a folder's files, or `-` for standard input."""

import gzip
import io
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar, cast

from ingest.readers.layout import Layout
from ingest.records import OnRejection, Rejection
from shared import limits
from shared.errors import CuecardError, InvalidInputError, SetupError

T = TypeVar("T")
Numbered = tuple[int, str]

STANDARD_INPUT = Path("-")


class FileError(CuecardError):
    """A fault that ends the reading of its file."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class Source:
    """An open file, as numbered lines of text.

    A line past the limit comes in pieces that share its number, and the first is longer than the limit.
    """

    def __init__(self, name: str, stream: io.BufferedReader, layout: Layout, reject: OnRejection) -> None:
        self.name, self.stream, self.layout, self.on_rejection = name, stream, layout, reject
        self.signature = b""
        """The first four bytes."""
        self.place = ""
        """What a rejection says before its cause, where the line alone does not tell the record."""
        self.line = 1
        """The next that will be taken from the file."""
        # Bytes that do not decode are carried along, so that `check_text` can fail their record alone.
        self._text = io.TextIOWrapper(stream, layout.encoding, "surrogateescape", newline="")
        self._unread = self._read()
        self._ahead: deque[Numbered] = deque()

    def __iter__(self) -> "Source":
        return self

    def __next__(self) -> Numbered:
        return self._ahead.popleft() if self._ahead else next(self._unread)

    def head(self, count: int = limits.HEAD_LINES) -> list[Numbered]:
        """The first lines, which stay to be read. Fewer come if they are very long."""
        lines: list[Numbered] = []
        size = 0
        while len(lines) < count and size <= 2 * limits.DOCUMENT_BYTES and (line := next(self, None)):
            size += len(line[1])
            if lines or line[1].strip():
                lines.append(line)
            else:
                size = 0
        self.put_back(lines)
        return lines

    def put_back(self, lines: Sequence[Numbered]) -> None:
        self._ahead.extendleft(reversed(lines))

    def check_text(self, text: str) -> bytes:
        """The text in UTF-8, if all of its bytes were decoded."""
        try:
            return text.encode()
        except UnicodeEncodeError:
            raise InvalidInputError(self.wrong_encoding) from None

    @property
    def wrong_encoding(self) -> str:
        return f"not {self.layout.encoding.upper()} text; name its encoding with --encoding (cp1252 or utf-16, say)"

    def reject(self, line: int, cause: object) -> None:
        self.on_rejection(Rejection(self.name, line, f"{self.place}{cause}"))

    @contextmanager
    def record(self, line: int) -> Iterator[None]:
        """Invalid input within costs this record alone."""
        try:
            yield
        except InvalidInputError as error:
            self.reject(line, error)

    def close(self) -> None:
        self._text.detach()  # Or it would close standard input.

    def _read(self) -> Iterator[Numbered]:
        while piece := self._text.readline(limits.DOCUMENT_BYTES + 1):
            number = self.line
            self.line += piece[-1] in "\r\n"
            yield number, piece.removeprefix("\ufeff")


def read_each(
    paths: Iterable[Path], reject: OnRejection, layout: Layout, read: Callable[[Source], Iterable[T]]
) -> Iterator[T]:
    """A file that cannot be read to its end is rejected from there on, and the next is read."""
    for path in list_sources(paths):
        try:
            with _open(path) as stream, closing(Source(str(path), stream, layout, reject)) as source:
                yield from _guarded(source, read)
        except OSError as error:
            reject(Rejection(str(path), 1, f"cannot be read ({error.strerror})"))


def _guarded(source: Source, read: Callable[[Source], Iterable[T]]) -> Iterator[T]:
    try:
        source.signature = source.stream.peek(4)[:4]
        yield from read(source)
    except FileError as error:
        source.reject(error.line, error)
    except UnicodeError:
        source.reject(source.line, source.wrong_encoding)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        source.reject(source.line, "the gzip data is damaged or cut short from here on")
    except OSError as error:
        source.reject(source.line, f"cannot be read from here on ({error.strerror})")


def list_sources(paths: Iterable[Path]) -> list[Path]:
    """Every path is checked before any is read. A folder's hidden files and Excel's lock files are left out."""
    sources = []
    for path in paths:
        if path.is_dir():
            files = sorted(
                file
                for file in path.rglob("*")
                if file.is_file() and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
            )
            if not files:
                raise SetupError(f"the folder {path} holds no files; check the path")
            sources += files
        elif path == STANDARD_INPUT or path.exists():
            sources.append(path)
        else:
            raise SetupError(f"{path} does not exist; check the path")
    return sources


def _open(path: Path) -> AbstractContextManager[io.BufferedReader]:
    if path == STANDARD_INPUT:
        return nullcontext(cast(io.BufferedReader, sys.stdin.buffer))
    return cast(io.BufferedReader, gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")
