import json
import os
import random
import subprocess
from contextlib import closing
from signal import Signals

import msgspec
import psutil
import pytest
import sqlalchemy as sa

from deploy.stack import CUECARD
from ingest.anonymizer import Anonymizer
from ingest.backfill.chunks import Chunk, in_chunks, store_chunk
from ingest.records import RawChat
from shared.store import tables
from shared.store.backfills import Backfills
from shared.store.corpus import load_chats
from tests.support.cluster import eventually, metric
from tests.support.product import agent, customer, json_lines
from workers.backfill.tasks import Dispatcher
from workers.installation import Installation

CHATS = 900
LONG = "the parcel has still not come and nobody can tell me where it is " * 60


def chat(name, reply="Let me look into that for you.", text="where is my parcel please"):
    return msgspec.convert({"id": name, "messages": [customer(text), agent(reply)]}, RawChat)


def store(installation, *chunks):
    for chunk in chunks:
        store_chunk(chunk, installation.current_anonymizer(), installation.database, installation.keys)


def responses(installation):
    return sorted(pair.response for stored in load_chats(installation.database) for pair in stored.pairs)


def rows(installation, table):
    with installation.database.transaction() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(table))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """About twenty chunks."""
    path = tmp_path_factory.mktemp("corpus") / "chats.jsonl"
    path.write_text(json_lines(chat(n, text=f"{LONG} order {40213377 + n}") for n in range(CHATS)))
    return path


def start(product, corpus):
    return psutil.Popen(
        [CUECARD, "ingest", corpus], env=os.environ | product.environment, stdout=subprocess.PIPE, text=True
    )


def assert_whole(installation):
    assert [rows(installation, table) for table in (tables.conversations, tables.messages, tables.pairs)] == [
        CHATS,
        2 * CHATS,
        CHATS,
    ]


def test_the_last_version_of_a_chat_stays_in_whatever_order_chunks_are_stored(installation):
    chance, backfills = random.Random(0), Backfills(installation.database)
    versions = [f"Your parcel is in the {place} now." for place in ("van", "shop", "post", "van", "store")]
    for _ in range(8):
        chance.shuffle(versions)
        with backfills.running() as backfill:
            chunks = [Chunk(backfill, number, [chat("c1", reply)]) for number, reply in enumerate(versions)]
            store(installation, *chance.sample(chunks * 2, 2 * len(chunks)))
        assert responses(installation) == versions[-1:]


def test_a_chunk_that_comes_twice_counts_once_and_an_earlier_backfills_changes_nothing(installation):
    backfills = Backfills(installation.database)
    with backfills.running() as earlier, backfills.running() as later:
        chunk = Chunk(later, 0, [chat("c1", "It is in the van now."), chat("c2", "I will call Ana Ruiz about it.")])
        store(installation, chunk, chunk, Chunk(earlier, 5, [chat("c1")]))
        [counts] = backfills.finished(later, [0]).values()
    assert (counts.stored, counts.unchanged, counts.pairs, counts.placeholders) == (2, 0, 2, {"NAME": 1})
    assert responses(installation) == ["I will call <NAME> about it.", "It is in the van now."]
    assert rows(installation, tables.backfill_chunks) == 0


def test_any_text_is_stored_as_it_is(installation):
    texts = ['a "quoted", word', "two\r\nlines\n\\.\nand a \\N", "", "\\t", "\\N", "the café 😊 \t"]
    with Backfills(installation.database).running() as backfill:
        store(installation, Chunk(backfill, 0, [msgspec.convert({"messages": list(map(agent, texts))}, RawChat)]))
    assert [message.text for message in load_chats(installation.database)[0].messages] == texts


def test_a_chat_that_breaks_the_anonymizer_costs_only_itself(installation):
    class Brittle(Anonymizer):
        def mask(self, conversation, *more):
            return super().mask(conversation, *more) if conversation[0].text != "boom" else 1 / 0

    with (backfills := Backfills(installation.database)).running() as backfill:
        chunk = Chunk(backfill, 10, [chat("c1"), chat("c2", text="boom"), chat("c3")])
        store_chunk(chunk, Brittle(), installation.database, installation.keys)
        counts = backfills.finished(backfill, [10])[10]
    assert (counts.stored, counts.unchanged, counts.failed) == (2, 0, [12])


def test_chunks_are_bounded_and_lose_nothing():
    chats = [chat(n, text=LONG) for n in range(300)]
    chunks = list(in_chunks(1, chats))
    assert [chats[chunk.first : chunk.first + len(chunk.chats)] for chunk in chunks] == [c.chats for c in chunks]
    assert sum(len(chunk.chats) for chunk in chunks) == len(chats)
    assert max(len(msgspec.msgpack.encode(chunk)) for chunk in chunks) < 250_000


def test_the_summary_counts_placeholders_and_causes(product):
    bad = [{"messages": [*[customer("hi")] * n, {"role": "agent"}]} for n in range(3)]
    result = product.run(
        "ingest", "-", stdin=json_lines([chat("c1", text="I am Ana Ruiz, on a@example.com"), *bad]), status=1
    )
    assert result.stdout.splitlines() == [
        "1 chats stored with 1 pairs, 0 already there, 3 rejected",
        "placeholders: EMAIL 1, NAME 1",
        "rejected 3: messages[n].text is required",
    ]


def test_new_rules_make_a_backfill_mask_its_chats_again(product, installation):
    chats = [chat("c1", "Your parcel is in the blue van.")]
    product.ingest(chats)
    product.run("masking", "set", "-", stdin="[mask]\nid = 'blue van'")
    assert product.ingest(chats).startswith("1 chats stored")
    assert responses(installation) == ["Your parcel is in the <ID>."]
    assert "blue van" in product.run("masking", "show").stdout
    assert "<ID>" in json.loads(product.run("anonymize", "-", stdin=json_lines(chats)).stdout)["messages"][1]["text"]


def test_a_killed_backfill_leaves_no_process_and_resumes(product, installation, corpus):
    assert rows(installation, tables.conversations) == 0
    with start(product, corpus) as first:
        eventually(lambda: rows(installation, tables.conversations) > CHATS / 2 or first.poll() is not None)
        helpers = first.children() if first.poll() is None else []
        if first.poll() is None:
            first.kill()
    eventually(lambda: not any(h.is_running() and h.status() != psutil.STATUS_ZOMBIE for h in helpers))
    before = rows(installation, tables.conversations)
    assert product.run("ingest", corpus).stdout.startswith(
        f"{CHATS - before} chats stored with {CHATS - before} pairs, {before} already there, 0 rejected"
    )
    assert_whole(installation)


def test_workers_share_a_backfill_and_one_can_be_killed(cluster, corpus):
    doomed, survivor = cluster.start("backfill"), cluster.start("backfill")
    with start(cluster.product, corpus) as process:
        eventually(lambda: metric(doomed, "cuecard_backfill_chats_total"))
        doomed.daemon.stop(Signals.SIGKILL)
        assert process.communicate()[0].startswith(f"{CHATS} chats stored with {CHATS} pairs, 0 already there")
    assert metric(survivor, "cuecard_backfill_chats_total") > CHATS / 3
    with closing(Installation(cluster.product.settings)) as installation:
        assert_whole(installation)


def test_a_backfill_that_loses_its_last_worker_goes_on_by_itself(cluster, corpus):
    worker = cluster.start("backfill")
    with start(cluster.product, corpus) as process:
        eventually(lambda: metric(worker, "cuecard_backfill_chats_total"))
        worker.daemon.stop(Signals.SIGKILL)
        assert process.communicate()[0].startswith(f"{CHATS} chats stored with {CHATS} pairs, 0 already there")


def test_a_chunk_on_the_broker_is_unreadable_and_useless_once_its_backfill_ends(cluster):
    with closing(Installation(cluster.product.settings)) as installation, closing(Dispatcher(installation)) as sender:
        with Backfills(installation.database).running() as backfill:
            assert sender.send(Chunk(backfill, 0, [chat("zubeldia", text="zubeldia")]))
        channel = cluster.client().channel
        method, properties, body = channel.basic_get("cuecard.backfill")
        assert "zubeldia" not in f"{properties} {body}"
        channel.basic_nack(method.delivery_tag)
        worker = cluster.start("backfill")
        eventually(lambda: "chunk_dropped" in worker.daemon.log.read_text())
        assert not load_chats(installation.database)
