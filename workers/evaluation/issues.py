"""Measuring the classifier, beside the label of the nearest chat."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from shared.chat import Chat, Message, spoken, words
from shared.replies import Issue
from workers.classifier import Classifier, opening, verdicts
from workers.evaluation.measures import WORST_MISSES, Curve, Table, calibration_error, curve_of
from workers.ranker.bm25 import Bm25

NEAREST_CHAT = "BM25, nearest chat"
WHOLE, EARLY = "accuracy", "early accuracy"


@dataclass(frozen=True)
class IssueMiss:
    messages: Sequence[Message]
    label: str
    found: Issue


@dataclass(frozen=True)
class IssueDetails:
    """All from the chats' openings, since that is when an issue type is acted on."""

    curve: Curve
    confusion: Counter[tuple[str, str]]
    """Chats by their label and the type that was found."""
    misses: list[IssueMiss]
    """The most confident first."""


def measure_issues(
    classifier: Classifier | None, method: str, seen: Sequence[Chat], chats: Sequence[Chat]
) -> tuple[Table, IssueDetails]:
    """Each of `chats` has a label. The baseline searches `seen`."""
    views = _views(chats)
    issues = {name: [found.issue for found in verdicts(classifier, view)] for name, view in views.items()}
    answers = {
        name: [
            (issue.confidence, issue.type == chat.issue_type) if issue else (0.0, False)
            for issue, chat in zip(found, chats, strict=True)
        ]
        for name, found in issues.items()
    }
    figures = {name: fmean(right for _, right in found) for name, found in answers.items()}
    subtypes = [
        (issue and issue.subtype, chat.sub_issue_type) for issue, chat in zip(issues[WHOLE], chats, strict=True)
    ]
    if any(found for found, _ in subtypes) and any(true for _, true in subtypes):
        figures["subtype accuracy"] = fmean(found == true for found, true in subtypes if true)
    figures["calibration error"] = calibration_error(answers[EARLY])
    table = {method: figures}
    if known := [chat for chat in seen if chat.issue_type]:
        table[NEAREST_CHAT] = _measure_nearest_chat(known, chats)

    named = [
        (messages, chat.issue_type, issue)
        for messages, chat, issue in zip(views[EARLY], chats, issues[EARLY], strict=True)
        if chat.issue_type and issue
    ]
    misses = [IssueMiss(messages, label, issue) for messages, label, issue in named if issue.type != label]
    return table, IssueDetails(
        curve_of([[answer] for answer in answers[EARLY]]),
        Counter((label, issue.type) for _, label, issue in named),
        sorted(misses, key=lambda miss: -miss.found.confidence)[:WORST_MISSES],
    )


def _views(chats: Sequence[Chat]) -> dict[str, list[Sequence[Message]]]:
    dialogs = [spoken(chat.messages) for chat in chats]
    return {WHOLE: list(dialogs), EARLY: [opening(messages) for messages in dialogs]}


def _measure_nearest_chat(known: Sequence[Chat], chats: Sequence[Chat]) -> dict[str, float]:
    def said(messages: Sequence[Message]) -> list[str]:
        return words(" ".join(message.text for message in messages))

    index = Bm25.of([said(spoken(chat.messages)) for chat in known])
    return {
        name: fmean(
            known[int(index.scores(said(view)).argmax())].issue_type == chat.issue_type
            for view, chat in zip(views, chats, strict=True)
        )
        for name, views in _views(chats).items()
    }
