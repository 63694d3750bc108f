"""Times as exports and spreadsheets spell them, into seconds since 1970. One with no zone is in UTC."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from ingest.readers.tables.cells import label
from shared import limits
from shared.errors import InvalidInputError

_NUMERIC = re.compile(r"(\d\d?)([/.-])(\d\d?)\2(\d{4}|\d\d)(?![\d:])(.*)", re.DOTALL)
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AP]M)?", re.IGNORECASE)
_TWITTER = "%a %b %d %H:%M:%S %z %Y"
_SERIAL_OF_1970 = 25569
_DAY_SECONDS = 86400
_ZONE_HOURS = {"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7, "CET": 1, "CEST": 2}
_NO_TIME = "is not a date and time that can be read; write it like 2026-03-31T14:05:00Z"

DAY_FIRST, MONTH_FIRST = "day-first", "month-first"


def readings(cell: str) -> dict[str, float]:
    """The time by each order of day and month that makes one. A time of day alone gives none."""
    if label(cell) is None or _CLOCK.fullmatch(cell):
        return {}
    if numeric := _NUMERIC.fullmatch(cell):
        first, mark, second, year, clock = numeric.groups()
        orders = {DAY_FIRST: (second, first)} | ({} if mark == "." else {MONTH_FIRST: (first, second)})
        year = year if len(year) == 4 else f"20{year}"
        spelled = {order: f"{year}-{month:0>2}-{day:0>2}{clock}" for order, (month, day) in orders.items()}
        found = {order: time for order, text in spelled.items() if int(text[5:7]) <= 12 and (time := _seconds(text))}
    else:
        found = dict.fromkeys((DAY_FIRST, MONTH_FIRST), time) if (time := _seconds(cell)) else {}
    if not found:
        raise InvalidInputError(_NO_TIME)
    return found


def seconds(value: str | float | None, where: str) -> float | None:
    """For formats whose times have one reading."""
    if not value:
        return None
    if (time := _seconds(str(value))) is None:
        raise InvalidInputError(f"{where} {_NO_TIME}")
    return time


def iso(time: float) -> str:
    return datetime.fromtimestamp(time, UTC).isoformat().replace("+00:00", "Z")


def _seconds(text: str) -> float | None:
    if len(text) > limits.KEY_CHARACTERS:
        return None
    with suppress(ValueError, ArithmeticError):
        time = _counted(text) if re.fullmatch(r"\d+([.,]\d+)?([eE]\+?\d+)?", text) else _spelled(text)
        if 0 < time < 1e11:
            return time
    return None


def _counted(text: str) -> float:
    count = float(text.replace(",", "."))
    if _SERIAL_OF_1970 < count < 1e5:
        return round((count - _SERIAL_OF_1970) * _DAY_SECONDS)
    if re.fullmatch(r"(19|20)\d{6}(\d{4}|\d{6})?", text):  # As a count, these digits are far from the present.
        return _spelled(f"{text[:8]}T{text[8:] or '00'}")
    if not 1e8 < count < 1e20 or re.fullmatch(r"\d([.,]\d{0,5})?[eE].*", text):  # The latter was rounded.
        raise ValueError
    while count > 1e11:  # It counts a thousandth of the unit, or less.
        count /= 1000
    return count


def _spelled(text: str) -> float:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        time = _written_out(text)
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()


def _written_out(text: str) -> datetime:
    if text[:3].isalpha():
        with suppress(ValueError):  # Several times as fast as the general parser, for millions of tweets.
            return datetime.strptime(text, _TWITTER)  # noqa: DTZ007
    from dateutil import parser

    text = re.sub(r"(GMT|UTC)(?=[+-])", "", text)  # dateutil would turn the sign around, as POSIX does.
    if len(re.findall(r"(?<![\d:+])\d+(?![\d:])|[A-Za-z]{3,}", text)) < 3:  # It would make up what is missing.
        raise ValueError
    return parser.parse(text, default=datetime.min.replace(tzinfo=UTC), tzinfos=_zone)


def _zone(name: str | None, offset: int | None) -> int:
    if offset is None and name and name not in _ZONE_HOURS:
        raise ValueError
    return _ZONE_HOURS.get(name or "", 0) * 3600 if offset is None else offset
