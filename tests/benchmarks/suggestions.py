"""`make bench-suggestions`: one suggestion's time in process, on one thread, with the installation's active models.

Give it chats that the models did not learn from. It stores nothing, and works on a copy of an embedded installation.
"""

import itertools
import json
import multiprocessing
import os
import shutil
import statistics
import tempfile
import time
import uuid
from contextlib import closing
from dataclasses import replace
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import click
import msgspec
import numpy as np
import psutil

from ingest.readers import read_chats
from shared.bundle import pack, unpack
from shared.jobs import Stage
from shared.replies import Suggested
from shared.settings import Settings
from shared.store.models import StoredBundle
from tests.benchmarks.replay import requests_of
from workers.installation import Installation
from workers.ranker.index import cluster
from workers.ranker.turn_model import PART, Config

PAPERS_PAIRS = 448_335
LONG = 200


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return 1e3 * (time.perf_counter() - began)


def show(title, milliseconds):
    cuts = statistics.quantiles(milliseconds, n=100)
    click.echo(f"{title:44} p50 {cuts[49]:6.1f} ms  p99 {cuts[98]:6.1f} ms  of {len(milliseconds):,}")


def asker(installation):
    pipeline = installation.pipeline([Stage.INGEST, Stage.CLASSIFIER, Stage.RANKER])
    pipeline.warm_up()

    def ask(messages, conversation_id=None):
        request = {"type": "suggest", "id": uuid.uuid4().hex, "conversation_id": conversation_id, "messages": messages}
        [outcome] = pipeline.run(Stage.INGEST, [json.dumps(request | {"min_confidence": 0}).encode()])
        assert isinstance(outcome.item, Suggested), outcome.item
        return outcome.encode()

    return ask


def turns_of(chats):
    return [[[{"role": m["role"], "text": m["text"]} for m in turn] for turn in requests_of(chat)] for chat in chats]


def replayed(ask, conversations):
    """Each turn's time, with only its new messages sent."""
    named = ((uuid.uuid4().hex, turns) for turns in conversations)
    return [timed(ask, turn, name) for name, turns in named for turn in turns]


def grow(installation, size):
    """A stand-in for a corpus this large: the real library over and over, with jittered vectors."""
    store = installation.model_store
    version = store.active()[Stage.RANKER]
    config, arrays = unpack(StoredBundle(store, version), PART, Config)
    chance, count = np.random.default_rng(0), len(config.templates)
    rows = np.arange(size) % count
    replies = arrays["replies"][rows]
    for part in np.array_split(replies[count:], 50):
        part += (0.5 * arrays["replies"].astype("f").std(0) * chance.standard_normal(part.shape, "f")).astype("e")
    order = np.argsort(clusters := cluster(replies), kind="stable")
    rows, phrases = rows[order], np.split(arrays["phrases"], arrays["phrase_starts"][1:-1])
    config.templates = [msgspec.structs.replace(config.templates[row], id=f"t{n:012x}") for n, row in enumerate(rows)]
    arrays |= {
        "replies": replies[order],
        "clusters": clusters[order],
        "phrases": np.concatenate([phrases[r] for r in rows]),
    }
    arrays["phrase_starts"] = np.cumsum([0, *(len(phrases[row]) for row in rows)])
    store.amend(version, pack(PART, config, **arrays))


def with_large_library(settings, conversations):
    """In a process of its own, so that its memory is a worker's."""
    with closing(Installation(settings)) as installation:
        show(f"the same with {PAPERS_PAIRS:,} replies", replayed(asker(installation), conversations))
    status = Path("/proc/self/status").read_text() if psutil.LINUX else "VmHWM: 0"
    click.echo(f"{'peak memory with them':44} {int(status.partition('VmHWM:')[2].split()[0]) / 1e3:,.0f} MB")


def stock(settings, conversations):
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(settings.encoder, device="cpu")
    model.max_seq_length = 128
    library = model.encode(["a reply"], convert_to_tensor=True).repeat(6000, 1)

    def suggest(said):
        context = " ".join(message["text"] for message in said[-8:])
        return (library @ model.encode(context, convert_to_tensor=True, show_progress_bar=False)).topk(3)

    return [timed(suggest, said) for turns in conversations for said in itertools.accumulate(turns)]


@click.command(help=__doc__)
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(paths):
    chats = turns_of(itertools.islice(read_chats(paths, print), 500))
    live, cold, parts = chats[:80], chats[80:180], chats[180:]
    long = [[turn for chat in parts[start::6] for turn in chat][:150] for start in range(6)]
    given = Settings.from_environment()
    with tempfile.TemporaryDirectory() as folder:
        settings = replace(given, home=shutil.copytree(given.home, Path(folder) / "home"), database_url=None)
        with closing(Installation(settings)) as installation:
            ask = asker(installation)
            show("stock: sentence-transformers, no storage", stock(settings, live))
            show("turn by turn", replayed(ask, live))
            show("a whole chat that no cache has seen", [timed(ask, list(itertools.chain(*turns))) for turns in cold])
            times = (zip(replayed(ask, [turns]), itertools.accumulate(map(len, turns)), strict=True) for turns in long)
            show(f"turn by turn, past message {LONG}", [ms for pairs in times for ms, seen in pairs if seen > LONG])
            grow(installation, PAPERS_PAIRS)
        process = multiprocessing.get_context("spawn").Process(target=with_large_library, args=(settings, live))
        process.start()
        process.join()


if __name__ == "__main__":
    main()
