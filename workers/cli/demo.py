"""The whole job on the sample shop."""

import dataclasses
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec

from ingest.anonymizer.memory import Memory
from ingest.catalog import store_items, store_purchases
from shared.messages import RawMessage
from shared.settings import Settings
from workers import sample_shop
from workers.backfill import backfill
from workers.cli.context import open_installation
from workers.cli.conversation import show_suggestions
from workers.cli.shopping import Shopping
from workers.gateway import gateway
from workers.sample_shop.catalog import purchases


def run_demo() -> None:
    began = time.perf_counter()
    home = Path(click.get_current_context().with_resource(TemporaryDirectory()))
    settings = dataclasses.replace(Settings.from_environment(), home=home, database_url=None, broker_url=None)
    installation = open_installation(settings)

    click.secho(f"Learning from {sample_shop.NAME}, a made-up shop with model-written chats", bold=True)
    items = store_items(sample_shop.items(), installation.database)
    store_purchases(purchases(), installation.database, installation.keys)
    anonymizer = installation.anonymizer()
    counts = backfill(sample_shop.chats(), installation)
    click.echo(f"  {counts.stored} chats anonymized and stored, with {counts.pairs:,} pairs and {items} products")
    from workers import models, training

    for line in training.train(installation, (), models.DEFAULT):
        click.echo(f"  {line}")

    click.secho("\nA chat that it has not seen", bold=True)
    messages: list[dict[str, str]] = []
    with gateway(installation) as ask:
        for text in sample_shop.VISITOR:
            messages.append({"role": "customer", "text": text})
            masked = anonymizer.mask(msgspec.convert(messages, list[RawMessage]), (), Memory())
            click.echo(f"\n{'customer':13} {text}\n  {'anonymized':11} {masked[-1].message.text}")
            if suggestions := show_suggestions(ask, messages, min_confidence=0):
                messages.append({"role": "agent", "text": suggestions[0]})
                click.echo(f"{'agent':13} {suggestions[0]}")
        click.secho("\nA shopping dialog", bold=True)
        _shop(Shopping(ask, top_k=3))
    click.echo(
        f"\nDone in {time.perf_counter() - began:.0f} s. For your own chats: cuecard ingest PATH && cuecard train"
    )


def _shop(shopping: Shopping) -> None:
    """This shopper takes each question's first option, until there is a list."""
    text = sample_shop.SHOPPER
    while text:
        click.echo(f"\n{'shopper':13} {text}")
        shopping.say(text)
        question = shopping.reply.get("question")
        text = f"{question['options'][0].lower()} please" if question else ""
