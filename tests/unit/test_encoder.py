import json

import numpy as np
import pytest
import safetensors.numpy
import torch
from hypothesis import given
from hypothesis import strategies as st

from shared.chat import Chat, Message
from shared.errors import SetupError
from workers import sample_shop
from workers.encoder import CONFIG, GRAPH, MAX_TOKENS, TOKENIZER, WEIGHTS, Encoder
from workers.encoder.buckets import PADDING, SHAPES, Shape, batches, padded, shape_of
from workers.encoder.cache import TextCache
from workers.encoder.cpu import CpuNetwork
from workers.encoder.module import load_module
from workers.encoder.out_of_memory import splitting
from workers.encoder.pretrained import encoder_files
from workers.encoder.tokens import Tokenizer
from workers.ranker.encoder_tuning import is_worth_tuning, tune

TEXTS = ["where is my refund", "my <PRODUCT> arrived cracked", "", "hello there", "i cannot log in", "long " * 900]


@pytest.fixture(scope="module")
def files(tiny_encoder):
    return encoder_files(str(tiny_encoder))


def on_cpu(files):
    return Encoder(files, CpuNetwork(files[GRAPH]))


def test_the_served_encoder_agrees_with_the_torch_module(files):
    module = load_module(files[CONFIG], files[WEIGHTS]).requires_grad_(False)

    def exact(ids):
        return torch.cat([module(torch.tensor([row]), torch.ones(1, len(row))) for row in ids]).numpy()

    assert on_cpu(files).encode(TEXTS) == pytest.approx(Encoder(files, exact).encode(TEXTS), abs=0.005)


def test_a_texts_vector_does_not_depend_on_its_batch(files):
    alone = np.concatenate([on_cpu(files).encode([text]) for text in TEXTS])
    assert np.array_equal(on_cpu(files).encode(TEXTS), alone)


def test_tokenizing_in_parallel_gives_the_same_ids(files):
    serial, parallel = (Tokenizer(files[TOKENIZER], MAX_TOKENS, parallel) for parallel in (False, True))
    assert parallel(TEXTS * 5) == serial(TEXTS * 5)


def test_an_export_is_the_same_every_time_and_names_no_path(files, tiny_encoder):
    assert encoder_files(str(tiny_encoder)) == files
    assert b"site-packages" not in files[GRAPH]


def test_vectors_from_another_process_are_used_as_they_came(files):
    encoder = Encoder(files)
    sent = np.arange(2 * encoder.width, dtype=np.float16).reshape(2, -1)
    encoder.remember(TEXTS[:2], sent.tobytes())
    assert np.array_equal(encoder.encode(TEXTS[:2]), sent)


def test_a_folder_that_is_no_encoder_names_the_setting(tmp_path):
    with pytest.raises(SetupError, match="CUECARD_ENCODER"):
        encoder_files(str(tmp_path))


def test_the_cache_computes_each_text_once_and_forgets_the_least_recent():
    computed = []
    cache = TextCache(lambda texts: computed.append(texts) or map(str.upper, texts), size=2)
    assert [cache.get(list(texts)) for texts in ("aba", "ac", "abcd")] == [list("ABA"), list("AC"), list("ABCD")]
    assert computed == [["a", "b"], ["c"], ["b", "d"]]


@given(st.dictionaries(st.integers(1, MAX_TOKENS), st.integers(1, 300), max_size=6))
def test_every_text_lands_in_order_in_a_shape_that_has_a_graph(counts):
    ids = [[row] * length for length in sorted(counts) for row in range(counts[length])]
    found = batches(ids)
    assert [tokens for batch in found for tokens in batch] == ids
    assert all(shape_of(part) in SHAPES for batch in found for part in (batch, batch[:1], batch[len(batch) // 2 :]))


@pytest.mark.parametrize(("longest", "shapes"), [(30, [(64, 32)]), (128, [(64, 16), (1, 128)])])
def test_a_long_text_is_set_apart_only_if_that_saves_much_padding(longest, shapes):
    assert [shape_of(batch) for batch in batches([[1] * 10] * 63 + [[1] * longest])] == shapes


def test_padding_follows_each_text_and_leaves_no_row_empty():
    rows = padded([[5], [0, 6, 7]], Shape(3, 3)).tolist()
    assert rows == [[5, PADDING, PADDING], [0, 6, 7], [0, PADDING, PADDING]]


def with_room_for(texts, error):
    def run(batch):
        if len(batch) > texts:
            raise error
        return np.array(batch)

    return run


@pytest.mark.parametrize(
    "error",
    [
        torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 MiB"),
        RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
    ],
)
def test_a_batch_is_halved_until_it_fits_in_memory(error):
    batch = [[number] for number in range(11)]
    assert splitting(with_room_for(2, error), batch).tolist() == batch


@pytest.mark.parametrize(("room", "cause"), [(0, "CUDA out of memory"), (1, "an illegal memory access")])
def test_an_error_that_splitting_cannot_cure_is_raised(room, cause):
    with pytest.raises(RuntimeError, match=cause):
        splitting(with_room_for(room, RuntimeError(cause)), [[1], [2]])


def test_tuning_changes_only_the_upper_layers_and_the_result_serves(files):
    chats = [Chat(b"", [Message(m.role, m.text) for m in chat.messages]) for chat in sample_shop.chats(12)]
    tuned = tune(chats, files, Encoder(files))
    before, after = (safetensors.numpy.load(bundle[WEIGHTS]) for bundle in (files, tuned))
    changed = {name.split(".")[2] for name in before if not np.array_equal(before[name], after[name])}
    assert changed == {str(json.loads(files[CONFIG])["num_hidden_layers"] - 1)}
    assert np.linalg.norm(Encoder(tuned).encode(["where is my order"])) == pytest.approx(1, abs=0.01)
    assert not is_worth_tuning(chats)
