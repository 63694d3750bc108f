import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rank_bm25 import BM25Okapi

from shared.chat import Chat
from workers import holdout
from workers.classifier.calibration import fit_sharpness
from workers.classifier.mi_svm_training import fit_class
from workers.ranker.bm25 import Bm25
from workers.ranker.consensus import choose, overlaps, phrases_of
from workers.ranker.dual_encoder import NO_CLASS, DualEncoder
from workers.ranker.turn_network import ContextTower
from workers.vocabulary import ngrams

SENTENCES = st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=8)


@given(st.lists(SENTENCES, min_size=1, max_size=8), st.lists(st.sampled_from("abcz"), max_size=5))
def test_the_sparse_product_gives_rank_bm25s_scores(documents, query):
    assert Bm25.of(documents).scores(query) == pytest.approx(BM25Okapi(documents).get_scores(query), abs=1e-5)


@given(st.lists(SENTENCES, min_size=1, max_size=8))
def test_overlap_is_the_share_of_ngrams_in_common(sentences):
    grams = [{gram for length in (1, 2, 3, 4) for gram in ngrams(said, length)} for said in sentences]
    expected = [[len(a & b) / max(len(a), len(b)) for b in grams] for a in grams]
    assert overlaps([phrases_of(" ".join(said)) for said in sentences]) == pytest.approx(np.array(expected))


def test_consensus_prefers_what_many_agents_say_and_then_something_else():
    texts = ["gimme a sec", "may i have your name", "may i have your name please", "can i have your name"]
    picks = list(
        choose(
            overlaps(list(map(phrases_of, texts))),
            np.eye(4, dtype=bool),
            np.array([0.31, 0.23, 0.23, 0.23]),
            np.ones(4),
        )
    )
    assert picks[:2] == [1, 0]
    assert 2 not in picks


def test_the_multi_instance_svm_finds_the_witness_in_each_bag():
    rng = np.random.default_rng(0)
    bags = [rng.normal(0, 0.2, (8, 5)) for _ in range(30)]
    for number, bag in enumerate(bags):
        bag[number % 8, 0] += 2
    svm = fit_class(bags, rng.normal(0, 0.2, (200, 5)))
    assert [svm.predict(bag).nonzero()[0].tolist() for bag in bags] == [[number % 8] for number in range(30)]


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    honest = rng.normal(0, 2, (5000, 4))
    labels = (honest + rng.gumbel(size=honest.shape)).argmax(axis=1)
    sharpness = fit_sharpness(lambda rows: 4 * honest[rows], labels, np.arange(5000), enough=5000)
    assert sharpness == pytest.approx(0.25, abs=0.02)


def test_the_class_is_the_word_lstms_first_cell_state():
    network, ids = DualEncoder(9, issue_types=3).eval(), torch.tensor([[4, 7, 0]])
    hidden, cell = torch.zeros(2, 1, 1, 128)
    plain = network.lstm(network.embedding(ids[:, :2]))[0][:, -1]
    cell[..., 2] = 1
    with_class = network.lstm(network.embedding(ids[:, :2]), (hidden, cell))[0][:, -1]
    assert torch.allclose(network.encode(ids, torch.tensor([2])), with_class, atol=1e-6)
    assert torch.allclose(network.encode(ids, torch.tensor([NO_CLASS])), plain, atol=1e-6)


def test_a_context_depends_on_its_issue_and_not_on_its_padding():
    tower, inputs, speakers = ContextTower(48, 2).eval(), torch.randn(1, 6, 48), torch.ones(1, 6, dtype=torch.long)
    last, refund, delivery = torch.tensor([2]), *torch.eye(2)[:, None]
    vector = tower(inputs, speakers, last, refund)
    assert torch.allclose(vector, tower(inputs[:, :3], speakers[:, :3], last, refund), atol=1e-5)
    assert not torch.allclose(vector, tower(inputs, speakers, last, delivery), atol=1e-2)


def test_evaluation_gets_the_last_chats_and_none_that_a_model_learned_from():
    chats = [Chat(n.to_bytes(16), [], issue_type="new" if n == 95 else "old") for n in range(100)]
    _, unseen = holdout.split(chats, [holdout.record_of(holdout.training_chats(chats))])
    assert unseen == chats[90:95] + chats[96:]
