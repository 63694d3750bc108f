import numpy as np
import pytest
import torch

from shared.errors import SetupError
from workers.encoder import CONFIG, GRAPH, WEIGHTS, Encoder
from workers.encoder.cache import TextCache
from workers.encoder.module import TorchNetwork
from workers.encoder.pretrained import encoder_files

TEXTS = ["where is my refund", "my <PRODUCT> arrived cracked", "", "hello there", "i cannot log in", "long " * 900]

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(scope="module")
def files(tiny_encoder):
    return encoder_files(str(tiny_encoder))


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_the_served_encoder_agrees_with_the_torch_module(files, device):
    exact = Encoder(files, TorchNetwork(files[CONFIG], files[WEIGHTS], torch.device(device))).encode(TEXTS)
    assert Encoder(files).encode(TEXTS) == pytest.approx(exact, abs=0.005)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU pads its batches")
def test_a_texts_vector_does_not_depend_on_its_batch(files):
    alone = np.concatenate([Encoder(files).encode([text]) for text in TEXTS])
    assert np.array_equal(Encoder(files).encode(TEXTS), alone)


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
    batches = []
    cache = TextCache(lambda texts: batches.append(texts) or map(str.upper, texts), size=2)
    assert [cache.get(list(texts)) for texts in ("aba", "ac", "abcd")] == [list("ABA"), list("AC"), list("ABCD")]
    assert batches == [["a", "b"], ["c"], ["b", "d"]]
