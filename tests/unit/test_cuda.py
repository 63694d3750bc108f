"""The encoder and training on a GPU. The parts that need none are tested in `test_encoder`."""

import gc
import json
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch
import transformers
from structlog.testing import capture_logs

from shared.errors import SetupError
from tests.benchmarks.gpu import anonymized, picks, served, trained
from tests.support.encoder import save_tiny_encoder
from workers import sample_shop
from workers.encoder import CONFIG, GRAPH, WEIGHTS, Encoder
from workers.encoder.buckets import SHAPES
from workers.encoder.cpu import CpuNetwork
from workers.encoder.cuda import CudaNetwork
from workers.encoder.module import load_module
from workers.encoder.pretrained import encoder_files

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

TEXTS = ["where is my refund", "my <PRODUCT> arrived cracked", "", "hello there", "i cannot log in", "long " * 900]
MEGABYTE = 2**20


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    save_tiny_encoder(path := tmp_path_factory.mktemp("encoder"))
    return path


@pytest.fixture(scope="module")
def files(folder):
    return encoder_files(str(folder))


@pytest.fixture(scope="module")
def chats():
    return anonymized(sample_shop.chats())


@pytest.fixture
def module(files):
    return load_module(files[CONFIG], files[WEIGHTS])


def tiny(folder, architecture, **sizes):
    """Another kind of encoder, with random weights and the vocabulary of the one in `folder`."""
    known = transformers.AutoConfig.from_pretrained(folder)
    names = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads", "intermediate_size")
    config = transformers.AutoConfig.for_model(architecture, **{name: getattr(known, name) for name in names} | sizes)
    torch.manual_seed(0)
    return transformers.AutoModel.from_config(config)


def random_ids(lengths):
    rng = random.Random(0)
    return [[rng.randrange(4, 200) for _ in range(length)] for length in sorted(lengths)]


def exact(module, ids):
    """Each text alone, in single precision on the CPU."""
    with torch.no_grad():
        return torch.cat([module(torch.tensor([row]), torch.ones(1, len(row))) for row in ids]).numpy()


def close(vectors, expected, tolerance=0.002):
    return vectors.shape == expected.shape and np.abs(vectors - expected).max() < tolerance


def calls_to(module):
    calls = []
    module.register_forward_pre_hook(lambda _, inputs: calls.append(tuple(inputs[0].shape)))
    return calls


@contextmanager
def room_for(megabytes):
    """Let torch take only so much more of the GPU's memory."""
    gc.collect()
    torch.cuda.empty_cache()
    allowed = torch.cuda.memory_reserved() + megabytes * MEGABYTE
    torch.cuda.set_per_process_memory_fraction(allowed / torch.cuda.mem_get_info()[1])
    try:
        yield
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)


def test_the_gpu_is_chosen_and_agrees_with_the_cpu(files):
    vectors = Encoder({name: data for name, data in files.items() if name != GRAPH}).encode(TEXTS)
    assert close(vectors, Encoder(files, CpuNetwork(files[GRAPH])).encode(TEXTS), 0.005)


def test_every_shape_is_replayed_from_a_graph_made_at_the_start(module):
    ids = {shape: random_ids([shape.length] * shape.rows) for shape in SHAPES}
    expected = {shape: exact(module, ids[shape][-2:]) for shape in SHAPES}
    network, calls = CudaNetwork(module), calls_to(module)
    reserved = torch.cuda.memory_reserved()
    assert [shape for shape in SHAPES if not close(network(ids[shape])[-2:], expected[shape])] == []
    assert calls == []
    assert torch.cuda.memory_reserved() == reserved
    assert {weight.dtype for weight in module.parameters()} == {torch.float16}


def test_a_vector_depends_neither_on_its_batch_nor_on_the_batch_before(module):
    ids = random_ids([*range(1, 129)] * 3 + [7] * 300)
    expected, network = exact(module, ids), CudaNetwork(module)
    for some in (slice(None), slice(3), slice(None, None, 50), slice(-1, None), slice(None)):
        assert close(network(ids[some]), expected[some])


@pytest.mark.parametrize("architecture", ["xlm-roberta", "mpnet", "distilbert"])
def test_other_kinds_of_encoder_are_captured_too(architecture, folder, tmp_path):
    tiny(folder, architecture).save_pretrained(tmp_path)
    for path in folder.glob("tokenizer*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    files = encoder_files(str(tmp_path))
    with capture_logs() as logs:
        vectors = Encoder(files).encode(TEXTS)
    assert logs == []
    assert close(vectors, Encoder(files, CpuNetwork(files[GRAPH])).encode(TEXTS), 0.01)


def test_an_encoder_that_cannot_be_captured_still_serves(module):
    ids = random_ids([3, 20, 100])
    expected = exact(module, ids)
    module.register_forward_hook(lambda _, inputs, vectors: vectors if inputs[1].any() else None)  # Asks the GPU.
    with capture_logs() as logs:
        assert close(CudaNetwork(module)(ids), expected)
    assert [line["event"] for line in logs] == ["encoder_not_captured"]
    assert torch.rand(1, device="cuda") < 1  # A capture that was left open would break random numbers.


def test_one_thread_warms_up_and_another_serves_and_loads_the_next_model(files):
    expected = Encoder(files).encode(TEXTS)
    first = Encoder(files)
    with ThreadPoolExecutor(1) as thread, capture_logs() as logs:
        assert close(thread.submit(first.encode, TEXTS[:3]).result(), expected[:3])
        second = thread.submit(Encoder, files).result()
        assert close(thread.submit(first.encode, TEXTS).result(), expected)
        del first
        gc.collect()
        torch.cuda.empty_cache()
        assert close(thread.submit(second.encode, TEXTS).result(), expected)
    assert logs == []


def test_a_batch_that_memory_has_no_room_for_is_split(module, folder):
    module.transformer = tiny(folder, "bert", intermediate_size=2**15).eval()  # A gigabyte for the largest shape.
    ids = random_ids([128] * 64)
    expected = exact(module, ids)
    with room_for(400), capture_logs() as logs:
        assert close(CudaNetwork(module)(ids), expected)
    assert {line["event"] for line in logs} == {"gpu_shape_too_large", "gpu_batch_split"}


def test_memory_that_runs_out_during_a_capture_costs_only_that_shape(module):
    def greedy(_, inputs):
        if torch.cuda.is_current_stream_capturing() and len(inputs[0]) > 16:
            torch.empty(2**50, device="cuda")

    ids = random_ids([10] * 20)
    expected = exact(module, ids)
    module.register_forward_pre_hook(greedy)
    network, calls = CudaNetwork(module), calls_to(module)
    assert close(network(ids), expected)
    assert close(network(ids[:16]), expected[:16])
    assert calls == [(32, 16)]


def test_a_gpu_with_no_room_for_the_weights_names_the_remedy(module):
    module.register_buffer("ballast", torch.empty(256 * MEGABYTE, dtype=torch.uint8))
    with room_for(0), pytest.raises(SetupError, match="CUDA_VISIBLE_DEVICES"):
        CudaNetwork(module)


_SERVE = """
import json, sys, torch
from pathlib import Path
from tests.benchmarks.gpu import anonymized, picks, served
from workers import sample_shop
from workers.encoder import Encoder

assert not torch.cuda.is_available()
folder = Path(sys.argv[1])
bundle = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}
print(json.dumps(picks(*served(bundle, Encoder(bundle), sys.argv[2]), anonymized(sample_shop.chats())[-30:])))
"""


@pytest.mark.parametrize("method", ["default", "paper"])
def test_models_trained_on_a_gpu_answer_alike_on_a_machine_with_none(method, files, chats, tmp_path):
    encoder = Encoder(files)
    bundle = files | trained(chats[:-30], encoder, method)
    (tmp_path / "encoder").mkdir()
    for name, data in bundle.items():
        (tmp_path / name).write_bytes(data)
    printed = subprocess.check_output(
        [sys.executable, "-c", _SERVE, tmp_path, method],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"CUDA_VISIBLE_DEVICES": ""},
    )
    on_cpu, on_gpu = json.loads(printed), picks(*served(bundle, encoder, method), chats[-30:])
    for name, answers in on_gpu.items():
        assert np.mean(np.equal(answers, on_cpu[name])) > 0.8, name
    assert np.mean(np.less(on_cpu["real reply's rank"], 10)) > 0.5
