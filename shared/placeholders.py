"""Typed placeholders such as `<ORDER_ID>`: what they stand for, and how a suggestion fills them."""

import re
from collections.abc import Mapping
from enum import StrEnum


class Kind(StrEnum):
    NAME = "NAME"
    AGENT_NAME = "AGENT_NAME"
    EMAIL = "EMAIL"
    PHONE = "PHONE"
    ADDRESS = "ADDRESS"
    POSTCODE = "POSTCODE"
    CARD = "CARD"
    ORDER_ID = "ORDER_ID"
    ACCOUNT_ID = "ACCOUNT_ID"
    ID = "ID"
    USERNAME = "USERNAME"
    SECRET = "SECRET"
    LINK = "LINK"
    DATE = "DATE"
    AMOUNT = "AMOUNT"
    PRODUCT = "PRODUCT"

    @property
    def placeholder(self) -> str:
        return f"<{self}>"


PLACEHOLDER = re.compile(f"<({'|'.join(Kind)})>")


def fill(template: str, values: Mapping[Kind, str]) -> str:
    """Replace each placeholder that has a value. One pass, so a value that looks like one stays text."""
    return PLACEHOLDER.sub(lambda found: values.get(Kind(found[1]), found[0]), template)
