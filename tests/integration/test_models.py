"""Training and serving through the command line, on the embedded default."""

import json

import msgspec
import pytest

from tests.support.product import Product, agent, customer
from workers import sample_shop

LATE = [customer("Tracking hasn't moved in five days.")]
ASKED = [
    customer("I'd like to cancel my order."),
    agent("I can look into that. May I have your name and order number?"),
    customer("I'm Ana Ruiz and the order is 40213377"),
]
DRAFTS = ["That's cancelled for you. Nothing will be shipped.", "Try a paste of baking soda and water."]


def test_the_default_names_the_issue_and_suggests_a_fitting_reply(trained_shop):
    named, suggested = trained_shop.pipe({"type": "classify", "messages": LATE}, {"type": "suggest", "messages": LATE})
    assert named["issue"].items() >= {"type": "delivery", "subtype": "late"}.items()
    assert suggested["issue"] == named["issue"]
    confidences = [suggestion["confidence"] for suggestion in suggested["suggestions"]]
    assert len(confidences) == 3
    assert confidences == sorted(confidences, reverse=True)
    assert "order" in suggested["suggestions"][0]["text"]


def test_openings_and_closings_are_suggested_too(trained_shop):
    done = [*ASKED, agent(DRAFTS[0]), customer("Thanks, that's all I needed.")]
    opening, closing = trained_shop.pipe(*({"type": "suggest", "messages": chat} for chat in ([], done)))
    assert opening["issue"] is None
    assert opening["suggestions"][0]["text"].startswith(("Hi,", "Hello,", "Good morning,"))
    assert any(word in closing["suggestions"][0]["text"] for word in ("welcome", "Goodbye", "Any time"))


def test_placeholders_are_filled_from_the_request_and_fields_come_first(trained_shop):
    ask = {"type": "suggest", "messages": ASKED, "top_k": 10, "min_confidence": 0}
    own, given = (
        {suggestion["template"]: suggestion["text"] for suggestion in reply["suggestions"]}
        for reply in trained_shop.pipe(ask, ask | {"fields": {"name": "Dr Ruiz"}})
    )
    template = "Thanks <NAME>. Order <ORDER_ID> is cancelled, and you'll get a full refund."
    assert own[template].startswith("Thanks Ana. Order 40213377 is")
    assert given[template].startswith("Thanks Dr Ruiz. Order 40213377 is")


def test_nothing_is_suggested_below_the_asked_confidence(trained_shop):
    assert trained_shop.pipe({"type": "suggest", "messages": LATE, "min_confidence": 1})[0]["suggestions"] == []


def test_senseless_input_gets_no_suggestion_unless_one_is_demanded(trained_shop):
    asks = [{"type": "suggest", "messages": [customer(text)]} for text in ("xkqzv plmwrt", "?!?!", "Zzyx")]
    *silent, demanded = trained_shop.pipe(*asks, asks[0] | {"min_confidence": 0})
    assert [reply["suggestions"] for reply in silent] == [[]] * 3
    assert 0 < demanded["suggestions"][0]["confidence"] <= 0.1


def test_a_lone_approved_reply_is_sure_only_where_agents_say_such_a_thing(shop_copy):
    first = shop_copy.pipe({"type": "suggest", "messages": LATE})[0]["suggestions"][0]
    shop_copy.run("replies", "approve", first["id"])
    shop_copy.environment["CUECARD_APPROVED_REPLIES_ONLY"] = "true"
    done = [*ASKED, agent(DRAFTS[0]), customer("Thanks, that's all I needed.")]
    fitting, other = shop_copy.pipe(*({"type": "suggest", "messages": chat} for chat in (LATE, done)))
    assert [suggestion["id"] for suggestion in fitting["suggestions"]] == [first["id"]]
    assert other["suggestions"] == []


def test_what_the_agent_has_just_said_is_not_offered_again(trained_shop):
    ask = {"type": "suggest", "top_k": 50, "min_confidence": 0}
    first = trained_shop.pipe(ask | {"messages": LATE})[0]["suggestions"][0]
    [again] = trained_shop.pipe(ask | {"messages": [*LATE, agent(first["text"]), *LATE]})
    assert first["id"] not in [suggestion["id"] for suggestion in again["suggestions"]] != []


def test_a_draft_with_another_customers_name_or_order_scores_low(trained_shop):
    given = [("Ana", 40213377), ("Pedro", 40213377), ("Ana", 77120045)]
    drafts = [f"Thanks {name}. Order {order} is cancelled, and you'll get a full refund." for name, order in given]
    own, *others = trained_shop.pipe({"type": "score", "messages": ASKED, "candidates": drafts})[0]["scores"]
    assert own > 0.5 > 0.05 > max(others)


def test_a_drafts_score_does_not_depend_on_the_other_drafts(trained_shop):
    many, alone, none = (
        trained_shop.pipe({"type": "score", "messages": ASKED, "candidates": drafts})[0]["scores"]
        for drafts in ([*DRAFTS, "", *(f"draft {n}" for n in range(200))], DRAFTS[:1], [])
    )
    assert 0 < many[1] < 0.5 < many[0] < 1
    assert alone == pytest.approx(many[:1], rel=1e-4)
    assert none == []


def test_a_stored_conversation_gets_the_same_templates_as_a_whole_one(trained_shop):
    _, live, whole = trained_shop.pipe(
        {"type": "append", "conversation_id": "same", "messages": ASKED[:-1]},
        {"type": "suggest", "conversation_id": "same", "messages": ASKED[-1:]},
        {"type": "suggest", "messages": ASKED},
    )
    assert [s["text"] for s in live["suggestions"]] == [s["text"] for s in whole["suggestions"]] != []


def test_evaluate_measures_on_held_out_chats_and_purchases_beside_bm25(trained_shop, tmp_path):
    report = json.loads(trained_shop.run("evaluate", "--json").stdout)
    assert report["chats"] == 28
    assert report["issues"]["default"]["accuracy"] > 0.9
    assert report["replies"]["default"]["recall@10"] > max(0.5, report["replies"]["BM25"]["recall@10"])
    shopping = report["shopping"]
    assert (shopping["dialogs"], shopping["from_purchases"]) == (112, True)
    assert shopping["figures"]["default"]["MRR"] > shopping["figures"]["BM25"]["MRR"]
    assert 0 < shopping["p_values"]["BM25"]["MRR"] < 0.5  # So few dialogs show a lean, and no more.
    assert list(report) == ["chats", "turns", "candidates", "issues", "replies", "shopping"]
    assert report["issues"]["default"]["calibration error"] < 0.3
    assert report["replies"]["default"]["coverage"] > 0.5
    printed = trained_shop.run("evaluate", "--report", tmp_path / "report.html").stdout
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for figure in (report["replies"]["default"]["recall@3"], shopping["figures"]["BM25"]["MRR"]):
        assert f"{figure:.3f}" in printed
        assert f"<td>{figure:.3f}</td>" in page
    assert ["close in meaning" in page, "Confusion between types" in page] == [True, True]
    assert [heading in printed for heading in ("T5 BLEU", "NDCG@10", "questions in a dialog")] == [True] * 3


def test_a_failed_evaluation_leaves_an_earlier_report_alone_and_no_empty_plot(tmp_path):
    (report := tmp_path / "report.html").write_text("earlier")
    Product(tmp_path).run("evaluate", "--report", report, "--plot", tmp_path / "plot.svg", status=1)
    assert (report.read_text(), (tmp_path / "plot.svg").exists()) == ("earlier", False)


def test_the_papers_method_trains_and_serves_with_the_class_and_without(shop_copy):
    shop_copy.run("train", "classifier", "ranker", "--method", "paper")
    suggested, scored = shop_copy.pipe(
        {"type": "suggest", "messages": ASKED}, {"type": "score", "messages": ASKED, "candidates": [*DRAFTS, ""]}
    )
    assert suggested["issue"].keys() == {"type", "confidence"}
    assert len(suggested["suggestions"]) == 3
    assert [0 < score < 1 for score in scored["scores"]] == [True] * 3
    report = json.loads(shop_copy.run("evaluate", "--json").stdout)
    assert report["issues"]["paper"]["accuracy"] > 0.7
    assert report["replies"]["paper"]["recall@10"] > 0.5
    assert report["replies"]["paper"] != report["replies"]["paper, no issue type"]


def test_a_ranker_keeps_its_own_classifier_when_another_is_trained(shop_copy):
    [before] = shop_copy.pipe({"type": "suggest", "messages": LATE})
    shop_copy.ingest({"id": n, "issue_type": "abuse", "messages": [customer("you are useless")]} for n in range(9))
    shop_copy.run("train", "classifier")
    after, new = shop_copy.pipe(
        {"type": "suggest", "messages": LATE}, {"type": "classify", "messages": [customer("you are useless")]}
    )
    assert after["suggestions"] == before["suggestions"]
    assert new["issue"]["type"] == "abuse"


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_few_chats_with_no_labels_give_replies_and_no_issue(method, tmp_path, tiny_encoder):
    product = Product(tmp_path, tiny_encoder)
    leak = {"messages": [customer("where did you leave my parcel"), agent("It is behind the shed at zubeldia farm")]}
    product.ingest([*(msgspec.structs.replace(chat, issue_type=None) for chat in sample_shop.chats(3)), leak])
    assert "classifier: not trained" in product.run("train", "--method", method).stdout
    [reply] = product.pipe({"type": "suggest", "messages": leak["messages"][:1], "top_k": 50, "min_confidence": 0})
    assert reply["issue"] is None
    assert reply["suggestions"]
    assert not any(b"zubeldia" in path.read_bytes() for path in product.settings.model_cache.iterdir())


@pytest.mark.parametrize("method", ["default", "paper"])
def test_two_chats_with_no_word_in_common_are_enough_to_train(method, tmp_path, tiny_encoder):
    product = Product(tmp_path, tiny_encoder)
    asked, answer = customer("where is my refund"), "It will come soon"
    product.ingest([{"issue_type": "a", "messages": [asked, agent(answer)]}, {"issue_type": "b", "messages": LATE}])
    product.run("train", "--method", method)
    [reply] = product.pipe({"type": "suggest", "messages": [asked]})
    assert [suggestion["text"] for suggestion in reply["suggestions"]] == [answer]


@pytest.mark.parametrize("method", ["default", "paper"])
def test_chats_with_no_agent_give_a_classifier_and_no_ranker(method, tmp_path, tiny_encoder):
    product = Product(tmp_path, tiny_encoder)
    said = {
        "refunds": ["where is my refund", "refund me", "no refund yet"],
        "account": ["locked account", "my account"],
    }
    product.ingest({"issue_type": name, "messages": [customer(text)]} for name in said for text in said[name])
    assert "ranker: not trained" in product.run("train", "--method", method).stdout
    named, suggested = product.pipe(*({"type": t, "messages": [customer("a refund")]} for t in ("classify", "suggest")))
    assert named["issue"]["type"] == "refunds"
    assert suggested["error"]["code"] == "no_model"
    assert "agent replies" in product.run("train", "ranker", status=1).stderr
