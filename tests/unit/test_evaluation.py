import math

import numpy as np
import pytest

from shared.chat import Chat, Message, Role
from shared.replies import Issue
from workers.classifier import Verdict
from workers.evaluation.issues import measure_issues
from workers.evaluation.measures import Point, calibration_error
from workers.evaluation.replies import measure_replies
from workers.evaluation.turns import Case
from workers.evaluation.wording import judge_for
from workers.ranker import Context, Pick
from workers.ranker.library import Template

REFUND, ADDRESS = "Your refund is on its way.", "Which address shall we use?"


class ScriptedRanker:
    """The customer's text names its picks, the favourite first. Its own threshold is 0.3."""

    def __init__(self, **picks):
        self._picks = picks

    def suggest(self, contexts, wishes):
        return [
            [
                Pick(Template(text, text, 1, frozenset()), confidence)
                for text, confidence in self._picks[context.messages[0].text]
                if confidence >= (0.3 if wish.min_confidence is None else wish.min_confidence)
            ][: wish.top_k]
            for context, wish in zip(contexts, wishes, strict=True)
        ]

    def score(self, contexts, candidates):
        return [
            np.array([dict(self._picks[context.messages[0].text]).get(text, 0) for text in texts])
            for context, texts in zip(contexts, candidates, strict=True)
        ]


class EchoClassifier:
    """The last message is the type and the confidence."""

    def classify(self, conversations):
        said = [messages[-1].text.split() for messages in conversations]
        return [Verdict(Issue(type=name, confidence=float(confidence)), []) for name, confidence in said]


def measured(**picks):
    cases = [Case(Context([Message(Role.CUSTOMER, name)]), [REFUND, ADDRESS]) for name in picks]
    return measure_replies(ScriptedRanker(**picks), "ours", [], cases, judge_for(None, []))


def test_a_higher_threshold_trades_coverage_for_precision():
    table, details = measured(sure=[(REFUND, 0.6)], fair=[(ADDRESS, 0.4)], unsure=[(ADDRESS, 0.1)])
    assert [details.curve[at] for at in (0, 0.4, 0.41, 0.61)] == [
        Point(3, answered=3, right=1),
        Point(3, answered=2, right=1),
        Point(3, answered=1, right=1),
        Point(3, answered=0, right=0),
    ]
    assert (details.default, details.default_confidence) == (Point(3, answered=2, right=1), 0.4)
    assert table["ours"]["coverage"] == details.default.coverage


def test_a_threshold_that_removes_the_favourite_counts_the_suggestion_that_replaces_it():
    _, details = measured(only=[(ADDRESS, 0.2), (REFUND, 1.0)])
    assert [details.curve[at].precision for at in (0.2, 0.21, 0.99)] == [0, 1, 1]


def test_a_ranker_with_nothing_to_suggest_covers_nothing_and_its_ties_are_misses():
    table, details = measured(empty=[])
    assert (table["ours"]["coverage"], table["ours"]["recall@1"], details.default_confidence) == (0, 0, None)
    assert math.isnan(details.default.precision)
    assert [(miss.real, miss.rank) for miss in details.misses] == [(REFUND, 2)]


def test_confusion_and_misses_come_from_the_opening_with_the_surest_miss_first():
    chats = [
        Chat(b"", [Message(Role.CUSTOMER, text) for text in ("hello", early, "refund 1")], issue_type="refund")
        for early in ("refund 0.9", "login 0.5", "login 0.8")
    ]
    table, details = measure_issues(EchoClassifier(), "ours", [], chats)
    assert table["ours"] == pytest.approx({"accuracy": 1, "early accuracy": 1 / 3, "calibration error": 1.4 / 3})
    assert details.confusion == {("refund", "refund"): 1, ("refund", "login"): 2}
    assert [miss.found.confidence for miss in details.misses] == [0.8, 0.5]


def test_calibration_error_is_zero_when_confidence_is_the_share_that_is_right():
    assert calibration_error([(0.75, True)] * 3 + [(0.75, False), (1.0, True)]) == 0


def test_a_few_right_answers_leave_a_wide_interval():
    assert Point(3, answered=3, right=3).interval == pytest.approx((0.438, 1), abs=1e-3)
    assert Point(100, answered=100, right=50).interval == pytest.approx((0.404, 0.596), abs=1e-3)
