"""What the user has said about the files. Whatever is left unsaid is recognized, or refused if it is ambiguous."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

CHAT_FORMATS = ("jsonl", "json", "table", "text", "twcs", "connect", "ccai", "intercom")
CATALOG_FORMATS = ("jsonl", "json", "table", "shopify", "merchant", "amazon")

CHAT_FIELDS = (
    *("id", "role", "text", "seq", "sent_at", "issue_type", "sub_issue_type"),
    *("user_id", "name", "customer_name", "agent_name", "private", "public", "kind"),
)
CATALOG_FIELDS = ("id", "title", "description", "category", "price", "in_stock", "user_id", "item_id", "review")
REPLY_FIELDS = ("id", "status", "text")

NOTE = "note"
"""In place of a role: the line is internal, and is dropped."""
TEXT = "text"
"""In place of a role: in plain text, a line that begins with this word and a colon goes on with the message."""
IGNORE = "ignore"
"""In place of a field: the column is not read."""
ROLES = ("customer", "agent", "system", NOTE, TEXT)


@dataclass(frozen=True)
class Layout:
    format: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """From a column's header to one of the fields above, or to IGNORE."""
    roles: Mapping[str, str] = field(default_factory=dict)
    """From a file's word for a speaker to one of ROLES."""
    encoding: str = "utf-8"
    dates: Literal["day-first", "month-first"] | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None
