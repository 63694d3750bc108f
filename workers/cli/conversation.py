"""A conversation in the terminal."""

import sys
import time
from collections.abc import Sequence
from typing import Any

import click

from workers.cli.shopping import Shopping
from workers.gateway import Ask, ask_one

_HELP = """Type as the customer. To answer as the agent, type a suggestion's number, or "agent: " and your own words.
To shop, type "shop: " and what you want; then answer in words, and take an item by its number.
End with Ctrl-D. Your words are not stored."""
_LISTED = 5


def converse(ask: Ask) -> None:
    click.echo(_HELP, err=True)
    messages: list[dict[str, str]] = []
    offered: list[str] = []
    shopping = Shopping(ask, _LISTED)
    while True:
        click.echo("\n> ", nl=False, err=True)
        if not (line := sys.stdin.readline()):
            return
        choices = {str(number): text for number, text in enumerate(offered, 1)}
        role, colon, text = line.strip().partition(":")
        if colon and role.lower() == "shop":
            _shop(shopping := Shopping(ask, _LISTED), text)
        elif shopping.is_open and line.strip():
            _shop(shopping, line.strip())
        elif chosen := choices.get(line.strip()):
            messages.append({"role": "agent", "text": chosen})
            click.echo(f"agent: {chosen}")
            offered = []
        elif colon and role.lower() == "agent":
            messages.append({"role": "agent", "text": text.strip()})
            offered = []
        elif line.strip():
            messages.append({"role": "customer", "text": line.strip()})
            offered = show_suggestions(ask, messages)


def _shop(shopping: Shopping, text: str) -> None:
    shopping.say(text)
    if error := shopping.reply.get("error"):
        raise click.ClickException(error["message"])


def show_suggestions(ask: Ask, messages: Sequence[dict[str, str]], **options: Any) -> list[str]:
    """Print the issue, the suggestions and the time taken, and return the suggestions' texts."""
    began = time.perf_counter()
    reply = ask_one(ask, type="suggest", id=len(messages), messages=messages, **options)
    seconds = time.perf_counter() - began
    if error := reply.get("error"):
        raise click.ClickException(error["message"])
    if issue := reply["issue"]:
        name = " / ".join(filter(None, [issue["type"], issue.get("subtype")]))
        click.echo(f"  {'issue':11} {click.style(name, bold=True)} ({issue['confidence']:.0%})")
    for number, suggestion in enumerate(reply["suggestions"], 1):
        click.echo(f"  {number}. {suggestion['confidence']:4.0%}     {click.style(suggestion['text'], fg='green')}")
    if not reply["suggestions"]:
        click.echo("  nothing fits well enough to suggest")
    click.secho(f"  {'took':11} {seconds * 1000:.1f} ms", dim=True)
    return [suggestion["text"] for suggestion in reply["suggestions"]]
