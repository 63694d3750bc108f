"""Shopping dialogs through the stage and the store. Those with `shop` run on SQLite and on PostgreSQL."""

import dataclasses
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from msgspec.structs import replace

from ingest.catalog import store_items, store_purchases
from ingest.records import Item, RawPurchase
from shared.jobs import Stage
from shared.store import catalog
from shared.store.catalog import Catalog
from shared.store.models import StoredBundle
from tests.support.cluster import events, metric
from tests.support.product import Product, json_lines
from tests.support.shop import PRODUCTS, Shop
from tests.support.store import dump
from workers import sample_shop
from workers.installation import Installation
from workers.recommender import training
from workers.recommender.method import DEFAULT

VAGUE = {"text": "just looking", "top_k": 3}


@pytest.fixture(scope="module")
def model_files(trained_shop):
    with closing(Installation(trained_shop.settings)) as installation:
        store = installation.model_store
        return dict(StoredBundle(store, store.active()[Stage.RECOMMENDER]))


def activate(installation, files):
    store = installation.model_store
    store.activate(store.add(Stage.RECOMMENDER, "default", files, None))


@pytest.fixture
def shop(installation, model_files):
    store_items(sample_shop.items(), installation.database)
    activate(installation, model_files)
    return Shop(installation)


def ids(items):
    return [item["id"] for item in items]


def error_of(reply):
    return reply["error"]["code"]


def without_id(reply):
    return reply | {"id": None}


def test_a_dialog_asks_lists_and_ends_on_acceptance(shop):
    reply = shop.say(**VAGUE)
    assert (reply["turn"], reply["action"]) == (1, "ask")
    assert reply["question"]["text"].endswith("?")
    while reply["action"] == "ask":
        reply = shop.say(turn=reply["turn"], selected=[reply["question"]["options"][0].upper()], top_k=3)
    assert 1 <= len(reply["items"]) <= 3
    assert all(item["title"] == PRODUCTS[item["id"]].title and item["why"] for item in reply["items"])
    end = shop.say(accepted=reply["items"][0]["id"])
    assert without_id(end) == {"id": None, "turn": reply["turn"] + 1, "action": "end"}
    assert without_id(shop.say(text="a kettle")) == without_id(end)


def test_typed_constraints_decide_the_list(shop):
    items = shop.first_list("a kettle under $60, not glass", top_k=5)
    assert items
    for item in items:
        product = PRODUCTS[item["id"]]
        assert ("Kettles" in product.category, product.price <= 60, product.attributes["material"] != ("glass",)) == (
            True,
        ) * 3
        assert item["why"].startswith("Matches Kettles; in your price range")


def test_rejected_items_never_return_and_the_seventh_turn_is_the_last(shop):
    reply, shown = shop.say(text="cookware", top_k=2), []
    for _ in range(7):
        last, shown = reply, shown + ids(reply.get("items", ()))
        reply = shop.say(top_k=2, **{"rejected": ids(reply["items"])} if "items" in reply else {"unsure": True})
    assert (last["turn"], last["action"], reply["action"]) == (7, "recommend", "end")
    assert len(shown) == len(set(shown))


def test_words_after_a_list_narrow_it_move_on_or_take_an_item(shop):
    first = ids(shop.say(text="kettles", top_k=20)["items"])
    colour = PRODUCTS[first[5]].attributes["colour"]
    narrowed = ids(shop.say(text=f"the {colour[0]} one", top_k=10)["items"])
    assert PRODUCTS[narrowed[0]].attributes["colour"] == colour
    assert first[5] in narrowed
    assert not set(ids(shop.say(text="none of these", top_k=100)["items"])) & set(narrowed)
    assert shop.say(text="the first one")["action"] == "end"


def test_cheaper_means_cheaper_than_the_list_and_a_later_limit_keeps_an_earlier_one(shop):
    def prices(text, top_k):
        return [PRODUCTS[item].price for item in ids(shop.say(text=text, top_k=top_k)["items"])]

    dear = prices("a kettle over 50", top_k=16)
    assert min(dear) >= 50
    assert all(50 <= price <= 75 for price in prices("under 75", top_k=16))
    assert prices("something cheaper", top_k=16)[0] < min(dear)


def test_a_redelivered_turn_gets_the_same_reply_and_advances_nothing(shop, installation):
    opening, answer = {"conversation_id": "c", "id": "a", **VAGUE}, {"conversation_id": "c", "id": "b", "selected": []}
    first, again, second = shop.batch(opening, opening, answer)
    assert (first, second["turn"]) == (again, 2)
    before = dump(installation.database)
    assert shop.batch(answer, opening) == [second, first]
    assert dump(installation.database) == before


def test_a_turn_that_does_not_fit_is_refused_and_changes_nothing(shop, installation):
    assert error_of(shop.say(selected=[])) == error_of(shop.say(text="kettle", turn=3)) == "expired"
    shop.say(**VAGUE)
    shop.say(unsure=True, turn=1, top_k=3)
    before = dump(installation.database)
    assert error_of(shop.say(unsure=True, turn=1)) == "stale_turn"
    assert error_of(shop.say(unsure=True, turn=5)) == "invalid_request"
    assert error_of(shop.say(text="x" * 2001)) == "too_large"
    for request in (
        {},
        {"unsure": False},
        {"text": "a", "selected": []},
        {"selected": ["Zubeldia"]},
        {"text": "", "top_k": 101},
    ):
        reply = shop.say(**request)
        assert error_of(reply) == "invalid_request"
        assert "Zubeldia" not in str(reply)
    assert dump(installation.database) == before


def test_of_two_answers_to_one_turn_that_race_one_is_stale(shop, product):
    shop.say(**VAGUE)

    def answer(_):
        with closing(Installation(product.settings)) as other:
            return Shop(other).say(unsure=True, turn=1)

    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(answer, range(3)))
    assert sorted(str(reply.get("turn") or error_of(reply)) for reply in replies) == ["2", "stale_turn", "stale_turn"]


def test_another_process_with_a_new_model_goes_on_with_the_dialog(shop, installation, product):
    question = shop.say(text="green, under 70", top_k=1)["question"]
    smaller = [found for found in PRODUCTS.values() if found.attributes["brand"] != ("Halvik",)]
    activate(installation, training.train(smaller[::-1], [], replace(DEFAULT, episodes=0), revision=1))
    with closing(Installation(product.settings)) as other:
        reply = Shop(other).say(selected=question["options"][:1], turn=1, top_k=100)
    best = PRODUCTS[reply["items"][0]["id"]]
    assert (reply["turn"], best.attributes["colour"], best.price <= 70) == (2, ("green",), True)


def test_an_old_dialog_expires_and_is_deleted(shop, product):
    shop.say(**VAGUE)
    with closing(Installation(dataclasses.replace(product.settings, dialog_seconds=0))) as later:
        assert error_of(Shop(later).say("other", unsure=True)) == "expired"
        assert '"clues"' not in dump(later.database)
        assert Shop(later).say(**VAGUE)["turn"] == Shop(later).say(**VAGUE)["turn"] == 1


def test_stock_prices_and_new_items_count_from_the_next_turn(shop, installation):
    items = {item.id: item for item in sample_shop.items()}
    best, second = ids(shop.first_list("toaster", top_k=20))[:2]
    new = Item("n1", "Quokka Toaster", category=("Appliances", "Toasters"), attributes={"brand": "Zorvath"}, price=30)
    store_items([replace(items[best], in_stock=False), replace(items[second], price=2), new], installation.database)
    toasters = ids(shop.first_list("toaster", top_k=20))
    assert (best in toasters, "n1" in toasters) == (False, True)
    assert ids(shop.first_list("toaster under 3"))[0] == second
    assert shop.first_list("anything by zorvath")[0]["why"] == "Matches Zorvath; new in the shop."
    store_items([replace(item, in_stock=False) for item in (*items.values(), new)], installation.database)
    assert shop.say("last", text="toaster")["action"] == "end"


def test_purchases_since_the_training_personalize_the_list(shop, installation):
    def share_of_brand(**user):
        return sum(PRODUCTS[i].attributes["brand"] == ("Norrow",) for i in ids(shop.first_list("", top_k=30, **user)))

    norrow = [item for item, found in PRODUCTS.items() if found.attributes["brand"] == ("Norrow",)][::5]
    store_purchases([RawPurchase("fan", item) for item in norrow], installation.database, installation.keys)
    assert share_of_brand(user_id="fan") > share_of_brand(user_id="stranger") == share_of_brand()


def test_no_word_or_id_of_the_shoppers_is_stored(shop, installation):
    review = "I'm Quillon Zubeldia, 212-555-0187. The handle stays cool."
    store_purchases([RawPurchase("user-zq1", "k1", review)], installation.database, installation.keys)
    asked = {"conversation_id": "dialog-zq2", "user_id": "user-zq1", "top_k": 20}
    shop.say(**asked, id="request-zq3", text="my name is Quillon Zubeldia, I need a kettle at 12 Fern Street")
    shop.say(**asked, rejected=["k2", "item-zq4"])
    shop.say(**asked, accepted="item-zq5")
    with installation.database.transaction() as connection:
        stored = str([connection.exec_driver_sql(f"SELECT * FROM {t}").all() for t in ("dialogs", "purchases")])
    assert '"kettle"' in stored
    assert "handle:cool" in stored
    assert not [raw for raw in ("quillon", "zubeldia", "555-0187", "-zq", '"fern"', "need") if raw in stored.lower()]


def test_importing_again_changes_only_what_differs(product, installation, tmp_path):
    items = [{"id": 1, "title": "Kettle", "attributes": {"litres": 1.7, "cordless": True}}, {"id": 2, "title": "Mug"}]
    (bought := tmp_path / "bought.jsonl").write_text(
        json_lines([{"user_id": "u", "item_id": n} for n in (2, 1, 2, 3)] + [{"user_id": "u"}])
    )
    for _ in range(2):
        result = product.run("catalog", "import", "-", "--purchases", bought, stdin=json_lines(items), status=1)
        assert result.stdout.startswith("2 items and 4 purchases stored, 1 rejected\n1 stored purchases are of items")
        assert "bought.jsonl:5: item_id is required" in result.stderr
    products, purchases, revision = Catalog(installation.database).load()
    assert products[0].attributes == {"litres": ("1.7",), "cordless": ("yes",)}
    assert ([purchase.item_id for purchase in purchases.values()], revision) == (["2", "1"], 1)
    store_items([Item(1, "Kettle", attributes=items[0]["attributes"]), Item(2, "Cup")], installation.database)
    with installation.database.transaction() as connection:
        changed, revision = catalog.changed_since(connection, revision)
    assert ([found.title for found in changed], revision) == (["Cup"], 2)


def test_without_a_model_the_error_says_what_to_do(tmp_path):
    [reply] = Product(tmp_path).pipe({"type": "recommend", "conversation_id": "c", "text": "a kettle"})
    assert (error_of(reply), "cuecard catalog import" in reply["error"]["message"]) == ("no_model", True)


def test_the_papers_method_trains_serves_and_is_evaluated_on_a_catalogue_alone(tmp_path, tiny_encoder):
    product = Product(tmp_path, tiny_encoder)
    product.run("catalog", "import", "-", stdin=json_lines(sample_shop.items()[::4]))
    assert "recommender: version 1 (paper) is active, from 40 items" in product.run("train", "--method", "paper").stdout
    report = json.loads(product.run("evaluate", "--json", "--top-k", "100", "--plot", tmp_path / "plot.svg").stdout)
    figures = report["shopping"]["figures"]
    assert {name: found["success"] for name, found in figures.items()} == {"paper": 1, "entropy rule": 1, "BM25": 1}
    assert "Questions in a dialog" in (tmp_path / "plot.svg").read_text()


def test_the_terminal_chat_can_shop(shop_copy):
    output = shop_copy.run("chat", stdin="shop: the Fern Kettle\n1\n").stdout
    assert "1. Fern Kettle  Matches " in output
    assert "The dialog is over." in output


def test_workers_of_their_own_share_a_dialog_and_time_their_descents(cluster, model_files):
    with closing(Installation(cluster.product.settings)) as installation:
        store_items(sample_shop.items(), installation.database)
        activate(installation, model_files)
    platform, dialog = cluster.client(), {"type": "recommend", "conversation_id": "c"}
    first = cluster.start("recommender")
    opening = platform.ask(id="a", **VAGUE, **dialog)
    assert metric(first, "cuecard_tree_sampling_seconds_count", action="ask") == 1
    first.daemon.process.kill()

    second, _ = cluster.start("recommender"), cluster.start("ingest")
    assert platform.ask(id="a", **VAGUE, **dialog) == opening
    misrouted = json.dumps({"id": "b", "text": "the Fern Kettle", "turn": 1} | dialog)
    assert platform.wait(platform.publish(misrouted, "suggest"))["items"][0]["title"] == "Fern Kettle"
    assert metric(second, "cuecard_tree_sampling_seconds_count") == metric(second, "cuecard_turn_seconds_count") == 1
    assert 0 < metric(second, "cuecard_tree_sampling_seconds_sum") < metric(second, "cuecard_turn_seconds_sum")
    assert metric(second, "cuecard_turns_to_list_sum") == 2
    assert metric(second, "cuecard_tree_nodes_visited_sum", action="recommend") == 1 + 4 + 16 + 64
    assert [metric(second, f"cuecard_tree_{name}", tree="items") for name in ("depth", "branching")] == [4, 4]
    assert metric(second, "cuecard_catalog_items") == len(PRODUCTS)
    assert "stage_failed" not in events(second)
