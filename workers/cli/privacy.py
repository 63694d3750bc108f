"""Commands that decide what is masked, erase what is stored, and write it out."""

from pathlib import Path
from typing import BinaryIO, TextIO

import click

from workers.cli.context import open_installation


@click.command()
@click.option("--conversation", "conversations", multiple=True, metavar="ID", help="A chat's or a dialog's id.")
@click.option("--user", "users", multiple=True, metavar="ID", help="A user_id: all their chats, dialogs and purchases.")
def forget(conversations: tuple[str, ...], users: tuple[str, ...]) -> None:
    """Erase conversations or users, and the replies that were mined only from them.

    Both options can be repeated. Running workers stop suggesting those replies within seconds.
    """
    from workers import forgetting

    if not conversations and not users:
        raise click.UsageError("name a --conversation or a --user")
    erased, replies = forgetting.forget(open_installation(), conversations, users)
    click.echo(
        f"{erased.conversations:,} conversations, {erased.dialogs:,} shopping dialogs, "
        f"{erased.purchases:,} purchases and {replies:,} mined replies erased"
    )


@click.command()
@click.argument("output", type=click.File("wb", atomic=True), default="-")
@click.option("--format", "form", type=click.Choice(["jsonl", "csv"]), help="[default: as OUTPUT ends, else jsonl]")
def export(output: BinaryIO, form: str | None) -> None:
    """Write the anonymized context-response pairs to OUTPUT, or to standard output."""
    from ingest.export import write_pairs
    from shared.progress import progress
    from shared.store.corpus import stream_chats

    form = form or ("csv" if Path(str(getattr(output, "name", ""))).suffix.lower() == ".csv" else "jsonl")
    count = write_pairs(progress(stream_chats(open_installation().database), "Exporting", "chats"), output, form)
    click.echo(f"{count:,} pairs exported", err=True)


@click.group()
def masking() -> None:
    """Manage your own patterns to mask and terms to keep."""


@masking.command("set")
@click.argument("file", type=click.File(encoding="utf-8-sig"))
def set_rules(file: TextIO) -> None:
    """Replace the rules with those in a TOML file. Running workers follow within seconds."""
    from ingest.anonymizer.rules import Rules
    from shared.store.masking import set_masking_rules

    try:
        rules = Rules(source := file.read())
    except UnicodeError:
        raise click.ClickException("the rules must be saved as UTF-8") from None
    set_masking_rules(open_installation().database, source)
    click.echo(f"{len(rules.patterns):,} patterns to mask and {len(rules.terms):,} terms to keep")


@masking.command()
def show() -> None:
    """Print the rules."""
    from shared.store.masking import masking_rules

    click.echo(masking_rules(open_installation().database), nl=False)


COMMANDS = (forget, export, masking)
