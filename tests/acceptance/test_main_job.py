"""From raw chats to live suggestions: real servers, a process for each role, and pika as the platform."""

from contextlib import closing

from tests.support.cluster import metric
from tests.support.product import agent, customer, json_lines
from tests.support.store import dump
from workers import sample_shop
from workers.installation import Installation


def test_a_platform_gets_suggestions_from_chats_that_an_operator_loaded(cluster, tmp_path):
    ingest, classifier, ranker = (cluster.start(role) for role in ("ingest", "classifier", "ranker"))
    platform, chat = cluster.client(), {"conversation_id": "live-zq1", "user_id": "user-zq2"}
    opening = [customer("I'd like to cancel my order.", seq=1)]
    assert platform.ask(type="suggest", messages=opening, **chat)["error"]["code"] == "no_model"

    (path := tmp_path / "chats.jsonl").write_text(json_lines(sample_shop.chats()))
    cluster.product.run("ingest", path)
    cluster.product.run("train")

    # The running workers take up the new models, and the answer overtakes its question.
    wide = {"top_k": 5, "min_confidence": 0}
    answer = customer("I'm Quillon Zubeldia and the order is 40213377", seq=3)
    question = agent("I can look into that. May I have your name and order number?", seq=2)
    assert platform.ask(type="append", id="a", messages=[answer], **chat) == {"id": "a", "stored": True}
    reply = platform.ask(type="suggest", id="s", messages=[question, answer], **wide, **chat)
    assert (reply["id"], reply["issue"]["type"], reply["issue"]["subtype"]) == ("s", "orders", "cancel")
    texts = [suggestion["text"] for suggestion in reply["suggestions"]]
    assert "Thanks Quillon. Order 40213377 is cancelled, and you'll get a full refund." in texts

    [in_one_process] = cluster.embedded.pipe({"type": "suggest", "messages": [*opening, question, answer], **wide})
    assert [suggestion["text"] for suggestion in in_one_process["suggestions"]] == texts

    drafts = [texts[0], "Try a paste of baking soda and water."]
    fitting, unfitting = platform.ask(type="score", messages=[], candidates=drafts, **chat)["scores"]
    assert fitting > unfitting
    assert platform.ask(type="classify", messages=[customer("I can't log in.")])["issue"]["type"] == "account"
    assert platform.ask(type="close", messages=[agent(texts[0], seq=4)], issue_type="orders", **chat)["stored"]

    assert metric(ingest, "cuecard_requests_total", outcome="ok") == 2
    assert metric(classifier, "cuecard_requests_total", type="suggest", outcome="no_model") == 1
    assert metric(ranker, "cuecard_requests_total", outcome="ok") == 2
    for histogram in ("queue_wait_seconds", "stage_seconds", "end_to_end_seconds", "batch_size"):
        assert metric(ranker, f"cuecard_{histogram}_count") == 2

    with closing(Installation(cluster.product.settings)) as installation:
        at_rest = dump(installation.database) + "".join(worker.daemon.log.read_text() for worker in cluster.workers)
    assert "I'm <NAME> and the order is <ORDER_ID>" in at_rest
    assert not [raw for raw in ("Quillon", "Zubeldia", "40213377", "live-zq1", "user-zq2") if raw in at_rest]
    assert [worker.daemon.stop() for worker in cluster.workers] == [0, 0, 0]
