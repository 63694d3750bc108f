"""A helpdesk's macro as a reply: plain text, with cuecard's placeholders for the helpdesk's variables."""

import re

from ingest.readers.markup import plain_text
from ingest.readers.words import key
from shared.placeholders import Kind

VARIABLE = re.compile(r"\{\{[^{}]{0,200}\}\}|\{%[^{}]{0,200}%\}")

_CUSTOMER = "(?:ticket)?(?:requester|customer|contact|user|visitor)?"
_NAME = "(?:first|full)?name"
_MEANINGS = {
    Kind.NAME: re.compile(_CUSTOMER + _NAME),
    Kind.AGENT_NAME: re.compile("(?:ticket)?(?:agent|assignee|currentuser|currentagent|admin|author)" + _NAME),
    Kind.EMAIL: re.compile(_CUSTOMER + "email"),
    Kind.ORDER_ID: re.compile("order(?:id|number)"),
}
_HTML = re.compile(r"</(?:p|div|a|b|i|strong|em|span|li)>|<br\s?/?>")
_CAPITALS = re.compile(r"<(?=[A-Z_]{3,}>|ID>)")
_ANCHOR = re.compile(r"""<a\s[^<>]{0,500}?href=["'](?:mailto:|tel:)?([^"'<>]+)["'][^<>]*>([^<>]*)</a>""")


def from_macro(body: str) -> str:
    """A variable that has no placeholder stays as it is."""
    if _HTML.search(body):
        body = plain_text(_CAPITALS.sub("&lt;", _ANCHOR.sub(_spelled_out, body)))
    return VARIABLE.sub(_placeholder, body)


def _spelled_out(anchor: re.Match[str]) -> str:
    target, label = anchor.groups()
    return target if label.strip() in target else f"{label} ({target})"


def _placeholder(variable: re.Match[str]) -> str:
    name = key(re.split("[|,]", variable[0])[0])  # What follows is a filter or a fallback.
    return next((kind.placeholder for kind, meaning in _MEANINGS.items() if meaning.fullmatch(name)), variable[0])
