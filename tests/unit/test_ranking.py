import numpy as np
import pytest

from ingest.anonymizer import Anonymizer
from ingest.anonymizer.memory import Memory
from shared.chat import Message, Role, Values
from shared.messages import RawMessage
from workers.arrays import unit
from workers.ranker.consensus import choose
from workers.ranker.index import SCANNED, Index, cluster
from workers.ranker.second_pass import Matcher, habits_of
from workers.ranker.turn_calibration import Trial, calibrate
from workers.ranker.values import weigh_values
from workers.vocabulary import Vocabulary


def test_a_large_librarys_index_finds_nearly_all_of_the_exact_best():
    chance = np.random.default_rng(0)
    topics = chance.standard_normal((300, 24), "f")
    vectors = topics[chance.integers(300, size=5 * SCANNED)] + 0.4 * chance.standard_normal((5 * SCANNED, 24), "f")
    order = np.argsort(clusters := cluster(vectors))
    vectors, prior = vectors[order], np.log(chance.integers(1, 5, len(order)), dtype="f")
    found = Index(vectors, prior, clusters[order]).search(topics[:20], 50)
    for context, (rows, scores) in zip(topics, found, strict=False):
        exact = vectors @ context + prior
        assert scores == pytest.approx(exact[rows], abs=1e-3)
        assert len(set(rows) & set(np.argsort(-exact)[:50])) >= 48


def test_of_two_suggestions_that_mean_the_same_only_one_is_offered():
    alike = np.eye(3, dtype=bool)
    alike[0, 1] = alike[1, 0] = True
    assert list(choose(np.eye(3), alike, np.array([0.5, 0.4, 0.1]), np.ones(3))) == [0, 2]


@pytest.mark.parametrize(
    ("draft", "values"),
    [
        ("Thanks Ana, I have it.", Values.THIS_CHATS),
        ("Thank you, Ms Ruiz.", Values.THIS_CHATS),
        ("Order 40213377 is on its way.", Values.THIS_CHATS),
        ("Thanks Pedro, I have it.", Values.ANOTHERS),
        ("Thanks Ana, order 77120045 is on its way.", Values.ANOTHERS),
        ("I will ask Pedro in the warehouse.", Values.UNKNOWN),
        ("Please write to help@example.com.", Values.UNKNOWN),
    ],
)
def test_a_drafts_values_are_compared_with_the_chats(draft, values):
    anonymizer, memory = Anonymizer(), Memory()
    anonymizer.mask([RawMessage(Role.CUSTOMER, "I'm Ana Ruiz, ana@example.com, order 40213377")], (), memory)
    assert anonymizer.mask_drafts([draft], memory)[0].values is values
    assert anonymizer.mask_drafts([draft], Memory())[0].values is Values.UNKNOWN


def test_a_draft_with_anothers_values_scores_low_however_well_it_reads():
    assert weigh_values(np.full(3, 0.5), list(Values)) == pytest.approx([0.01, 0.5, 10 / 11])
    assert weigh_values(np.array([0.3]), []) == [0.3]


def test_the_second_pass_learns_that_an_agent_keeps_their_habits():
    neat, loose = "Let me check that for you.", "let me check that for you"
    habits = np.array([habits_of(neat), habits_of(loose)], dtype="f")
    matcher = Matcher(Vocabulary.of([]), np.empty(0), np.stack([habits.mean(0), habits.std(0) + 0.1]))
    vectors = unit(np.ones((2, 4)))

    def evidence(earlier, drafts):
        features = matcher.features([Message(Role.AGENT, earlier)], vectors[:1], drafts, vectors)
        return np.hstack([np.zeros((2, 1)), features])

    turns = np.array([evidence("One moment, please.", [neat, loose]), evidence("one moment", [loose, neat])] * 20)
    trial = Trial(turns, np.full(2, 0.5), np.array([True, False]), np.full(2, 0.5), np.ones(2))
    weights = np.array([1, *calibrate(trial).second_pass])
    assert (evidence("hang on", [neat, loose]) @ weights).argmax() == 1
    assert (evidence("Hang on.", [neat, loose]) @ weights).argmax() == 0
