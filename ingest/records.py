"""What a file holds, as its reader hands it on. Nothing here is anonymized yet."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, Struct

from shared.messages import Id, Label, Names, RawMessages, Text, started_at


class RawChat(Struct, frozen=True):
    messages: Annotated[RawMessages, Meta(min_length=1)]
    id: Id | None = None
    issue_type: Label | int | None = None
    sub_issue_type: Label | int | None = None
    user_id: Id | None = None
    names: Names | None = None

    def __post_init__(self) -> None:
        started_at(self.messages)  # Refuses a time that it cannot read.

    def __repr__(self) -> str:
        return f"RawChat({len(self.messages)} messages)"


class Item(Struct, frozen=True):
    id: Id
    title: Annotated[str, Meta(min_length=1, max_length=2000)]
    description: Text | None = None
    category: tuple[Label, ...] | None = None
    attributes: dict[Label, tuple[Text, ...]] | None = None
    price: Annotated[float, Meta(ge=0)] | None = None
    in_stock: bool = True


@dataclass(frozen=True)
class Rejection:
    """A record that could not be read. The cause never quotes it."""

    source: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: {self.cause}"


OnRejection = Callable[[Rejection], None]
