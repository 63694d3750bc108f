"""The replies that a chat platform gets."""

import re
from typing import Literal, Self

from msgspec import Struct

from shared.errors import CuecardError, ErrorCode

RequestId = str | int

SUGGESTION_ID = re.compile("t[0-9a-f]{12}")


class Issue(Struct, frozen=True, kw_only=True, omit_defaults=True):
    type: str
    subtype: str | None = None
    confidence: float


class Suggestion(Struct, frozen=True):
    id: str
    text: str
    template: str
    confidence: float


class Stored(Struct, frozen=True):
    """The reply to `append`, `close` and `feedback`."""

    id: RequestId
    stored: bool = True


class Classified(Struct, frozen=True):
    """The reply to `classify`."""

    id: RequestId
    issue: Issue | None


class Suggested(Struct, frozen=True):
    """The reply to `suggest`."""

    id: RequestId
    issue: Issue | None
    suggestions: list[Suggestion]


class Scored(Struct, frozen=True):
    """The reply to `score`."""

    id: RequestId
    issue: Issue | None
    scores: list[float]


class Question(Struct, frozen=True):
    attribute: str
    text: str
    options: list[str]


class Listed(Struct, frozen=True):
    id: str
    title: str
    why: str


class Turn(Struct, frozen=True, omit_defaults=True):
    """The reply to `recommend`."""

    id: RequestId
    turn: int
    action: Literal["ask", "recommend", "end"]
    question: Question | None = None
    items: list[Listed] | None = None


class Problem(Struct, frozen=True):
    code: ErrorCode
    retryable: bool
    message: str


class Failed(Struct, frozen=True):
    """The reply to any request that could not be served."""

    id: RequestId | None
    error: Problem

    @classmethod
    def because(cls, request_id: RequestId | None, error: CuecardError) -> Self:
        return cls(request_id, Problem(error.code, error.retryable, str(error)))


Reply = Stored | Classified | Suggested | Scored | Turn | Failed
