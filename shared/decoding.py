"""Untrusted JSON into typed values, with errors that say where the fault is and quote nothing."""

import codecs
import re
from typing import TypeVar

import msgspec

from shared import limits
from shared.errors import InvalidInputError, TooLargeError

T = TypeVar("T")

# JSON can spell a NUL and half a surrogate pair (a cut-off emoji); PostgreSQL and UTF-8 can hold neither.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w|\\u0000)", re.IGNORECASE)
_FAULT = re.compile(r"(?P<fault>.*?)(?: - at `\$\.?(?P<path>[\w.\[\]]*)`)?", re.DOTALL)
_CHOICES = {
    "role": "customer, agent or system",
    "type": "append, classify, suggest, score, feedback, close or recommend",
    "outcome": "sent, edited or ignored",
}


def check_size(document: bytes) -> None:
    if len(document) > limits.DOCUMENT_BYTES:
        raise TooLargeError(f"larger than the limit of {limits.DOCUMENT_BYTES:,} bytes; split it")


def decode(document: bytes, decoder: msgspec.json.Decoder[T]) -> T:
    check_size(document)
    try:
        return decoder.decode(repair(document))
    except msgspec.ValidationError as error:
        raise _explain(str(error)) from None
    except msgspec.DecodeError as error:
        raise InvalidInputError(f"not valid JSON ({error})") from None
    except UnicodeDecodeError:
        raise InvalidInputError("not UTF-8 text; encode it as UTF-8") from None
    except RecursionError:
        raise TooLargeError("the JSON is nested too deeply") from None


def repair(document: bytes) -> bytes:
    """Drop a byte-order mark, and put U+FFFD for each character that cannot be stored."""
    return _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], document.removeprefix(codecs.BOM_UTF8))


def _explain(complaint: str) -> InvalidInputError:
    """Reword msgspec's complaint. Only those that begin "Expected" are sure not to quote the input."""
    parts = _FAULT.fullmatch(complaint)
    assert parts
    fault, path = parts["fault"], parts["path"] or ""
    if missing := re.fullmatch(r"Object missing required field `(\w+)`", fault):
        return InvalidInputError(f"{path}.{missing[1]} is required".lstrip("."))
    if choices := _CHOICES.get(path.rpartition(".")[2]):
        return InvalidInputError(f"{path} must be {choices}")
    if limit := re.fullmatch(r"Expected `\w+` of length <= (\d+)", fault):
        return TooLargeError(f"{path} is longer than the limit of {int(limit[1]):,}")
    if fault.startswith("Expected"):
        return InvalidInputError(f"{path or 'the document'}: e{fault[1:].replace('`', '')}")
    return InvalidInputError(f"{path or 'the document'} is not valid")
