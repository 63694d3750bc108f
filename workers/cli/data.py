"""Commands that read files."""

from pathlib import Path

import click

from workers.cli.context import open_installation

_PATH = click.Path(allow_dash=True, readable=False, path_type=Path)


class _Rejections:
    """Reports each bad record as it is met, and at the end fails the command if there was any."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, rejection: object) -> None:
        self.count += 1
        click.echo(str(rejection), err=True)

    def check(self) -> None:
        if self.count:
            raise click.ClickException(f"{self.count:,} rejected, as listed above; fix them and run this again")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=_PATH, metavar="PATH...")
def ingest(paths: tuple[Path, ...]) -> None:
    """Anonymize and store chats, and build their pairs.

    A PATH is a JSON Lines file (.gz too), a folder of them, or - for standard input.
    """
    from ingest.backfill import store_chats
    from ingest.readers.jsonl import read_records
    from ingest.records import RawChat
    from shared.progress import progress

    installation, rejections = open_installation(), _Rejections()
    chats = progress(read_records(paths, RawChat, rejections), "Ingesting", "chats")
    counts = store_chats(chats, installation.anonymizer(), installation.database, installation.keys)
    click.echo(
        f"{counts.stored:,} chats stored with {counts.pairs:,} pairs, "
        f"{counts.unchanged:,} already there, {rejections.count:,} rejected"
    )
    rejections.check()


@click.command()
@click.option("--spans", is_flag=True, help="Add where each value stood in the original text, and its kind.")
@click.argument("path", type=_PATH)
def anonymize(path: Path, spans: bool) -> None:
    """Print each chat anonymized, and store nothing."""
    from ingest.preview import anonymized_line
    from ingest.readers.jsonl import read_records
    from ingest.records import RawChat

    anonymizer, rejections = open_installation().anonymizer(), _Rejections()
    for chat in read_records([path], RawChat, rejections):
        click.echo(anonymized_line(chat, anonymizer, spans))
    rejections.check()


@click.group()
def catalog() -> None:
    """Manage the product catalogue."""


@catalog.command("import")
@click.argument("items", type=_PATH)
def import_items(items: Path) -> None:
    """Load products, whose titles are masked in chats from then on."""
    from ingest.catalog import store_items
    from ingest.readers.jsonl import read_records
    from ingest.records import Item
    from shared.progress import progress

    rejections = _Rejections()
    records = progress(read_records([items], Item, rejections), "Importing", "items")
    count = store_items(records, open_installation().database)
    click.echo(f"{count:,} items stored, {rejections.count:,} rejected")
    rejections.check()


COMMANDS = (ingest, anonymize, catalog)
