"""Naming a conversation's issue. `linear` is the default, and `mi_svm` the paper's."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from shared.chat import Message, Role
from shared.replies import Issue


@dataclass(frozen=True)
class Verdict:
    issue: Issue | None
    probabilities: list[float]
    """One for each issue type."""


NO_VERDICT = Verdict(None, [])


class Classifier(Protocol):
    def classify(self, conversations: Sequence[Sequence[Message]]) -> list[Verdict]:
        """Each conversation has at least one message, and no automated ones."""


def verdicts(classifier: Classifier | None, conversations: Sequence[Sequence[Message]]) -> list[Verdict]:
    """With no classifier, or nothing said yet, there is no issue."""
    if classifier is None or not any(conversations):
        return [NO_VERDICT] * len(conversations)
    found = iter(classifier.classify([messages for messages in conversations if messages]))
    return [next(found) if messages else NO_VERDICT for messages in conversations]


def opening(messages: Sequence[Message]) -> Sequence[Message]:
    """A chat up to the customer's second message, by when most have said what they want."""
    ends = [place + 1 for place, message in enumerate(messages) if message.role is Role.CUSTOMER]
    return messages[: ends[:2][-1]] if ends else messages
