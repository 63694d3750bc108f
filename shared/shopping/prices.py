"""Price ranges, as options spell them and as shoppers type them."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple


class Range(NamedTuple):
    """Both ends are included."""

    low: float = 0
    high: float | None = None

    def amended(self, later: "Range") -> "Range":
        """The later one's ends replace ours, and where it has none ours stay, if they can."""
        merged = Range(later.low or self.low, self.high if later.high is None else later.high)
        return merged if merged.high is None or merged.low < merged.high else later

    def __str__(self) -> str:
        if self.high is None:
            return f"over {_spelled(self.low)}"
        return f"{_spelled(self.low)} to {_spelled(self.high)}" if self.low else f"under {_spelled(self.high)}"


_CURRENCY = r"(?:[$€£¥₹]|(?:dollars?|bucks|usd|euros?|eur|pounds?|quid|gbp|rupees?|yen)\b)"
_UNIT = r"""(?:years?|yrs?|yo|months?|hours?|min\w*|players?|people|pieces?|pcs|inch\w*|ft|feet|[cm]?m|k?g|lbs?|oz
    |m?l|lit(?:er|re)s?|cups?|[gt]b|w|watts?|v|stars?)\b|%"""
_NUMBER = r"(?<![\w.,])\d{1,7}(?:[.,]\d{1,3}){0,3}(?![\w]|[.,]\d)"


def _amount(name: str) -> str:
    return rf"(?:{_CURRENCY}\s?)?(?P<{name}>{_NUMBER})(?!\s?(?:{_UNIT}))(?:\s?{_CURRENCY})?"


_NOT = r"(?:no|not|nothing|never)\s(?:\w+\s){0,2}"
_BELOW = r"under|below|less\sthan|cheaper\sthan|<=?"
_ABOVE = r"over|above|more\sthan|>=?"
_BUDGET = re.compile(
    rf"""(?P<measure>\b(?:ages?|aged|sizes?|kids|children|toddlers)\s(?:of\s)?)?(?:
        (?:\b(?:between|from)\s)?{_amount("start")}\s?(?:-|to|and)\s?{_amount("end")}
      | (?<!\w)(?:{_NOT}(?:{_ABOVE})|{_BELOW}|up\sto|at\smost|max(?:imum)?|within|budget(?:\s(?:is|of))?:?)
        \s?{_amount("most")}
      | {_amount("limit")}\s(?:max|tops|at\smost|budget|or\s(?:less|under|below))\b
      | (?<!\w)(?:{_NOT}(?:{_BELOW})|{_ABOVE}|at\sleast|min(?:imum)?)\s?{_amount("least")}
      | {_amount("floor")}\s(?:or\smore|and\sup)\b
      | (?<!\w)(?:around|about|roughly|~)\s?{_amount("near")}
      | (?={_CURRENCY}|{_NUMBER}\s?{_CURRENCY}){_amount("sum")})""",
    re.IGNORECASE | re.VERBOSE,
)
_NEAR = 0.25


def take_budget(text: str) -> tuple[Range | None, str]:
    """The range that the text's limits come to, and the text without them."""
    ranges: list[Range] = []

    def take(found: re.Match[str]) -> str:
        if found["measure"]:
            return found[0]
        ranges.append(_range({name: _value(digits) for name, digits in found.groupdict().items() if digits}))
        return " , "

    rest = _BUDGET.sub(take, " ".join(text.split()))
    return overall(ranges), rest


def overall(ranges: Sequence[Range]) -> Range | None:
    """What is meant by saying these one after another."""
    return reduce(Range.amended, ranges) if ranges else None


def range_of(label: str) -> Range:
    """The inverse of `str`."""
    return take_budget(label)[0] or Range()


def span(ranges: Sequence[Range]) -> Range:
    """The smallest range that holds them all."""
    highs = [found.high for found in ranges if found.high is not None]
    return Range(min(found.low for found in ranges), max(highs) if len(highs) == len(ranges) else None)


def _range(amounts: dict[str, float]) -> Range:
    low, high = min(amounts.values()), max(amounts.values())
    if "start" in amounts:
        return Range(low, high)
    if "near" in amounts:
        return Range(low * (1 - _NEAR), high * (1 + _NEAR))
    return Range(low) if amounts.keys() & {"least", "floor"} else Range(0, high)


def _value(digits: str) -> float:
    """A point or a comma before three digits groups thousands; any other starts the decimals."""
    whole, *decimals = re.split("[.,]", re.sub(r"(?<!^0)[.,](?=\d{3})", "", digits))
    return float(f"{whole}.{''.join(decimals)}")


def _spelled(amount: float) -> str:
    return f"{amount:,.2f}".removesuffix(".00")
