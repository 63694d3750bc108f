"""Each test runs on SQLite and on PostgreSQL."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import alembic.command
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from msgspec.structs import replace

from shared.errors import SetupError
from shared.jobs import Stage
from shared.shopping import Product
from shared.store import tables
from shared.store.catalog import Catalog
from shared.store.corpus import load_chats
from shared.store.models import StoredBundle
from tests.support.product import agent, customer, json_lines
from tests.support.store import dump
from workers.installation import Installation

CHAT = {
    "id": "ticket-zq81",
    "user_id": "user-zq82",
    "issue_type": "refunds",
    "messages": [customer("im Ana Zubeldia, my Fern Kettle never came"), agent("Sorry Ana, I will send another.")],
}


def test_the_migrations_build_the_schema_that_the_code_expects(installation):
    with installation.database.transaction() as connection:
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.REVISION


def test_a_database_of_the_first_release_opens_whole(product, monkeypatch):
    upgrade = alembic.command.upgrade
    with monkeypatch.context() as first_release:
        first_release.setattr(alembic.command, "upgrade", lambda config, _: upgrade(config, "0001"))
        with closing(Installation(product.settings)) as old, old.database.transaction() as connection:
            values = """'k1', 'Fern Kettle', '1.7 l', '["Home"]', '{"colour": ["green"]}', 39, true"""
            connection.exec_driver_sql(f"INSERT INTO items VALUES ({values})")
    with closing(Installation(product.settings)) as new:
        kettle = Product("k1", "Fern Kettle", "1.7 l", ("Home",), {"colour": ("green",)}, 39)
        assert Catalog(new.database).load() == ([kettle], {}, 0)
        Catalog(new.database).merge([sold_out := replace(kettle, in_stock=False)])
        assert Catalog(new.database).load() == ([sold_out], {}, 1)


def test_several_processes_can_be_the_first_to_start(product):
    with ThreadPoolExecutor() as pool:
        outputs = list(pool.map(lambda n: product.ingest([CHAT | {"id": n}]), range(4)))
    assert [output.splitlines()[0] for output in outputs] == [
        "1 chats stored with 1 pairs, 0 already there, 0 rejected"
    ] * 4


def test_a_database_of_a_later_release_is_refused(product, installation):
    with installation.database.transaction() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    assert "newer cuecard" in product.run("ingest", "-", status=1).stderr


def test_a_chat_is_stored_anonymized_with_its_pair_and_without_its_ids(product, installation):
    product.run("catalog", "import", "-", stdin=json_lines([{"id": "k1", "title": "Fern Kettle"}]))
    product.ingest([CHAT])
    [chat] = load_chats(installation.database)
    assert chat.messages[0].text == "im <NAME>, my <PRODUCT> never came"
    assert [pair.response for pair in chat.pairs] == ["Sorry <NAME>, I will send another."]
    assert "zq8" not in dump(installation.database)


def test_ingesting_a_file_again_changes_nothing(product, installation):
    chats = [CHAT, {"messages": CHAT["messages"]}]
    product.ingest(chats)
    before = load_chats(installation.database)
    assert product.ingest(chats) == "0 chats stored with 0 pairs, 2 already there, 0 rejected\n"
    assert load_chats(installation.database) == before


def test_a_changed_chat_replaces_its_earlier_version(product, installation):
    product.ingest([CHAT])
    product.ingest([{"id": CHAT["id"], "messages": [customer("never mind \0")]}])
    [chat] = load_chats(installation.database)
    assert ([m.text for m in chat.messages], chat.pairs, chat.issue_type) == (["never mind \ufffd"], [], None)


def test_a_bad_record_is_reported_and_the_rest_is_stored(product, installation, tmp_path):
    path = tmp_path / "chats.jsonl"
    path.write_text(json_lines([CHAT, {"messages": [{"role": "Zubeldia", "text": ""}]}, CHAT | {"id": "other"}]))
    result = product.run("ingest", path, status=1)
    assert result.stderr.startswith(f"{path}:2: messages[0].role must be customer, agent or system")
    assert "Zubeldia" not in result.stderr + result.stdout
    assert len(load_chats(installation.database)) == 2


def test_dated_chats_load_oldest_first(product, installation):
    product.ingest({"issue_type": day, "messages": [customer("hi", sent_at=f"2026-03-{day}")]} for day in (21, 10, 17))
    assert [chat.issue_type for chat in load_chats(installation.database)] == ["10", "17", "21"]


def test_a_secret_key_is_not_stored_and_must_not_change(product):
    def opened(secret_key):
        return closing(Installation(dataclasses.replace(product.settings, secret_key=secret_key)))

    with opened("first-zq") as first, opened("first-zq") as again:
        assert first.keys.of("user", 7) == again.keys.of("user", "7")
        assert "first-zq" not in dump(first.database)
    for other in ("second", None):
        with opened(other) as installation, pytest.raises(SetupError, match="CUECARD_SECRET_KEY"):
            installation.keys.of("user", 7)


def test_a_damaged_model_file_is_fetched_again_or_refused(installation):
    store, files = installation.model_store, {"big": bytes(range(256)) * 40_000}
    bundle = StoredBundle(store, store.add(Stage.RANKER, "default", files, None))
    assert dict(bundle) == files
    [cached] = installation.settings.model_cache.iterdir()
    cached.write_bytes(b"rot")
    assert dict(bundle) == files

    cached.unlink()
    with installation.database.transaction() as connection:
        connection.execute(tables.blobs.delete().filter_by(part=1))
    with pytest.raises(SetupError, match="damaged"):
        dict(bundle)
