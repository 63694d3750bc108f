"""The ingest stage with stored conversations. Each test runs on SQLite and on PostgreSQL."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from ingest.stage import IngestStage
from shared import limits
from shared.messages import parse_request
from shared.store.corpus import load_chats
from tests.support.product import agent, customer
from tests.support.store import dump

_ids = itertools.count()


def request(kind, *messages, **fields):
    document = {"type": kind, "id": next(_ids), "conversation_id": "c-zq1", "messages": messages} | fields
    return parse_request(json.dumps(document).encode())


@pytest.fixture
def stage(installation):
    return installation.ingest_stage


def history(stage, **fields):
    return [message.text for message in stage([request("classify", **fields)])[0].messages]


def test_history_is_read_in_seq_order_whatever_the_gaps_and_repeats(stage):
    stage([request("append", customer("third", seq=9)), request("append", customer("first", seq=1))])
    stage([request("append", agent("second", seq=2), customer("again", seq=1), agent("last"))])
    assert history(stage) == ["first", "second", "third", "last"]


def test_a_repeated_id_changes_nothing_twice(stage):
    once, other = request("append", customer("hello")), request("append", customer("hello"))
    stage([once, once])
    stage([other, once])
    assert history(stage) == ["hello", "hello"]


def test_a_repeated_request_fills_the_same_placeholders(stage):
    asked = request("suggest", customer("im Ana Ruiz, order 40213377"))
    [first], [second] = stage([asked]), stage([asked])
    assert first == second
    assert first.found == {"NAME": "Ana", "ORDER_ID": "40213377"}


def test_nothing_is_filled_from_an_earlier_request_or_when_it_gave_another_value(stage):
    stage([request("append", customer("im Ana Ruiz, order 40213377"))])
    assert stage([request("suggest", customer("and order 40213378"))])[0].found == {}


def test_each_request_of_a_batch_sees_only_what_came_before_it(stage):
    jobs = stage([request("classify", customer("one")), request("classify", customer("two"))])
    assert [len(job.messages) for job in jobs] == [1, 2]


def test_without_a_conversation_id_nothing_is_stored(stage, installation):
    before = dump(installation.database)
    [job] = stage([request("classify", agent("yes", seq=2), customer("there?", seq=1), conversation_id=None)])
    assert [message.text for message in job.messages] == ["there?", "yes"]
    assert dump(installation.database) == before


def test_any_worker_remembers_a_chats_names_and_none_is_stored(stage, installation):
    stage([request("append", agent("is that zubeldia?"), agent("Your full name, please?"))])
    other = IngestStage(installation.database, installation.keys, installation.current_anonymizer, 60)
    other([request("append", customer("quillon zubeldia"), user_id="u-zq2")])
    stage([request("append", agent("i see two for quillon"))])
    assert history(stage) == ["is that <NAME>?", "Your full name, please?", "<NAME>", "i see two for <NAME>"]
    assert not any(raw in dump(installation.database) for raw in ("zubeldia", "quillon", "-zq"))


def test_an_answer_that_overtook_its_question_is_masked_when_the_question_comes(stage):
    stage([request("append", customer("purple", seq=2))])
    stage([request("append", agent("What is your security answer?", seq=1))])
    assert history(stage) == ["What is your security answer?", "<SECRET>"]


def test_closing_makes_pairs_and_a_later_message_or_close_updates_them(stage, installation):
    stage([request("append", customer("my parcel never came"), agent("I will send another."))])
    assert load_chats(installation.database) == []
    stage([first := request("close", issue_type="refunds")])
    stage([request("append", agent("It ships today.")), request("close", issue_type="delivery"), first])
    [chat] = load_chats(installation.database)
    assert chat.issue_type == "delivery"
    assert [pair.response for pair in chat.pairs] == ["I will send another. It ships today."]


def test_an_idle_conversation_closes_by_itself(stage, installation):
    stage([request("append", customer("my parcel never came"), agent("I will send another."))])
    assert stage.close_idle() == 0
    assert (
        IngestStage(
            installation.database, installation.keys, installation.current_anonymizer, idle_seconds=0
        ).close_idle()
        == 1
    )
    assert len(load_chats(installation.database)[0].pairs) == 1


def test_a_full_conversation_refuses_more_and_spares_its_batch(stage):
    stage([request("append", *[customer("hi")] * limits.CHAT_MESSAGES)])
    refused, served = stage([request("append", customer("more")), request("append", conversation_id="other")])
    assert (refused.error.code, served.stored) == ("too_large", True)


def test_competing_workers_lose_no_message(stage, installation):
    def work(number):
        own = IngestStage(installation.database, installation.keys, installation.current_anonymizer, 60)
        for _ in range(10):
            own([request("append", customer("hi"), conversation_id=name) for name in ("ab", "ba")[number % 2]])

    with ThreadPoolExecutor() as pool:
        list(pool.map(work, range(4)))
    assert [len(history(stage, conversation_id=name)) for name in "ab"] == [40, 40]
