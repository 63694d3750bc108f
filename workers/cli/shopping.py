"""A shopping dialog in the terminal."""

import time
import uuid
from typing import Any

import click

from workers.gateway import Ask, ask_one


class Shopping:
    def __init__(self, ask: Ask, top_k: int) -> None:
        self._ask, self._top_k = ask, top_k
        self._conversation_id = f"terminal-{uuid.uuid4()}"
        self.reply: dict[str, Any] = {}

    @property
    def is_open(self) -> bool:
        return self.reply.get("action") in ("ask", "recommend")

    def say(self, text: str) -> None:
        """Print the answer to it and the time taken. An error is left in `reply`."""
        began = time.perf_counter()
        request = {"conversation_id": self._conversation_id, "top_k": self._top_k, "text": text}
        reply = self.reply = ask_one(self._ask, type="recommend", id=uuid.uuid4().hex, **request)
        seconds = time.perf_counter() - began
        if "error" in reply:
            return
        if question := reply.get("question"):
            click.echo(f"  {click.style(question['text'], bold=True)}")
            click.secho(
                "  " + "   ".join(f"{n}. {option}" for n, option in enumerate(question["options"], 1)), fg="green"
            )
        for number, item in enumerate(reply.get("items", ()), 1):
            click.echo(f"  {number}. {click.style(item['title'], fg='green')}  {click.style(item['why'], dim=True)}")
        if not self.is_open:
            click.echo("  The dialog is over.")
        click.secho(f"  {'took':11} {seconds * 1000:.1f} ms", dim=True)
