"""What a path on the command line means: a file, a gzipped file, a folder's files, or `-` for standard input."""

import gzip
import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO

from shared.errors import SetupError

STANDARD_INPUT = Path("-")


def list_sources(paths: Iterable[Path]) -> list[Path]:
    """Every path is checked before any is read. A folder's hidden files are left out."""
    sources = []
    for path in paths:
        if path.is_dir():
            files = sorted(
                file
                for file in path.rglob("*")
                if file.is_file() and not any(part.startswith(".") for part in file.relative_to(path).parts)
            )
            if not files:
                raise SetupError(f"the folder {path} holds no files; check the path")
            sources += files
        elif path == STANDARD_INPUT or path.exists():
            sources.append(path)
        else:
            raise SetupError(f"{path} does not exist; check the path")
    return sources


def open_source(path: Path) -> AbstractContextManager[IO[bytes] | gzip.GzipFile]:
    if path == STANDARD_INPUT:
        return nullcontext(sys.stdin.buffer)
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")
