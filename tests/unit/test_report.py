"""The page and the terminal's tables, from made-up results."""

from collections import Counter
from html.parser import HTMLParser

import matplotlib
import pytest

from shared.chat import Message, Role
from shared.replies import Issue
from shared.store.models import Version
from workers.evaluation import Figures, Results
from workers.evaluation.issues import IssueDetails, IssueMiss
from workers.evaluation.measures import Point, curve_of
from workers.evaluation.replies import BLEUS, RECALLS, ReplyDetails, ReplyMiss
from workers.evaluation.shopping import ShoppingFigures
from workers.ranker import Pick
from workers.ranker.library import Template
from workers.recommender.curves import Curves
from workers.report.confusion import Confusion
from workers.report.page import render
from workers.report.terminal import print_figures

MARKUP = '"><img src=x> <NAME>'
PRICES = r"$5 \or $6"
MANY_TYPES = Counter({(f"type {n}", f"type {n}"): 5 for n in range(77)}) + Counter(
    {(f"type {n}", f"type {n + 1}"): n for n in range(0, 76, 2)}
)


class Page(HTMLParser):
    def __init__(self, results):
        super().__init__()
        self.elements, self.texts = [], []
        self.feed(render(results))

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data.strip())

    def values(self, attribute, tag=None):
        return [found[attribute] for name, found in self.elements if attribute in found and tag in (None, name)]


def results():
    return Results([Version(1, "ranker", "default", None, 0, {})], Figures(chats=1))


def with_issues(made, confusion, misses=()):
    made.figures.issues = {"default": {"accuracy": 0.9, "early accuracy": 0.8, "calibration error": 0.02}}
    made.issues = IssueDetails(curve_of([[(0.9, True)]]), Counter(confusion), list(misses))
    return made


def with_replies(made, answers=((0.4, True),), misses=()):
    made.figures.turns, made.figures.candidates = 1, 2
    made.figures.replies = {"default": dict.fromkeys([*RECALLS, *BLEUS, "coverage"], 0.5)}
    curve = curve_of([answers])
    made.replies = ReplyDetails("it fits", curve, curve[0.3], 0.4 if answers else None, Point(1, 1, 0), list(misses))
    return made


def with_shopping(made):
    found = {"success": 0.875, "turns": 3, "MRR": 0.5, "NDCG@10": 0.5}
    figures = dict.fromkeys(["default", "entropy rule", "BM25"], found)
    made.figures.shopping = ShoppingFigures(8, True, 10, 0, figures, {"BM25": found}, Curves())
    return made


@pytest.fixture(scope="module")
def full_page():
    said = [Message(Role.CUSTOMER, f"{MARKUP} asked")]
    confusion = {(MARKUP, PRICES): 2, ("退款", "退款"): 1, ("a\x00\nb" * 50, PRICES): 1}
    made = with_issues(results(), confusion, [IssueMiss(said, MARKUP, Issue(type=PRICES, confidence=0.9))])
    pick = Pick(Template("t", f"{MARKUP} suggested", 1, frozenset()), 0.4)
    with matplotlib.rc_context({"text.usetex": True}):
        return Page(with_shopping(with_replies(made, misses=[ReplyMiss(said, f"{MARKUP} replied", 2, [pick])])))


def test_the_page_refers_to_nothing_outside_itself(full_page):
    assert not {"script", "link", "img", "image", "iframe"} & {tag for tag, _ in full_page.elements}
    assert any(policy.startswith("default-src 'none'") for policy in full_page.values("content", "meta"))
    ids = full_page.values("id")
    assert len(ids) == len(set(ids))
    assert {*full_page.values("href"), *full_page.values("xlink:href")} <= {f"#{name}" for name in ids}


def test_chats_and_labels_stay_text_in_the_plots_too(full_page):
    quoted = {f"{MARKUP} {verb}" for verb in ("asked", "replied", "suggested")}
    assert quoted | {f"{MARKUP} · 1", f"{PRICES} · 2", "退款 · 4"} <= set(full_page.texts)


def test_every_plot_says_in_words_what_it_shows(full_page):
    descriptions = full_page.values("aria-label", "svg")
    assert len(descriptions) == [tag for tag, _ in full_page.elements].count("svg") == 7
    assert any(f"{MARKUP} taken for {PRICES}: 2" in description for description in descriptions)


@pytest.mark.parametrize(
    ("made", "section", "text"),
    [
        (with_issues(results(), {("refund", "refund"): 1}), "issues", "No chat was given a wrong type."),
        (with_replies(results(), answers=()), "replies", "At the default threshold, nothing was suggested."),
        (with_shopping(results()), "shopping", "entropy rule"),
    ],
)
def test_one_model_on_tiny_data_gets_its_section_and_a_caution(made, section, text):
    page = Page(made)
    assert page.values("id", "section") == [section]
    assert text in page.texts
    assert "caution" in page.values("class")


def test_of_77_types_the_most_confused_are_shown_and_each_row_keeps_all_its_chats():
    confusion = Confusion(MANY_TYPES + Counter({("type 74", "type 3"): 1}))
    assert (len(confusion.types), len(confusion.shown)) == (77, 12)
    assert confusion.shown[:4] == ["type 74", "type 75", "type 72", "type 73"]
    assert confusion.matrix()[0] == [5, 74, *[0] * 10, 1]


def test_the_terminal_leaves_a_gap_where_a_method_lacks_a_figure(capsys):
    print_figures(Figures(3, issues={"ours": {"first": 1, "second": 0.5}, "BM25": {"second": 0.25}}))
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "                          first  second",
        "ours                      1.000   0.500",
        "BM25                              0.250",
    ]
