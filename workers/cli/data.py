"""Commands that read files."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ingest.readers import Layout, read_chats, read_items, read_purchases
from workers.cli.context import open_installation, use_one_thread
from workers.cli.reading import catalog_layout, chat_layout

if TYPE_CHECKING:
    from ingest.records import Rejection

PATH = click.Path(allow_dash=True, readable=False, path_type=Path)


class Rejections:
    """Reports each bad record as it is met, and at the end fails the command if there was any."""

    def __init__(self) -> None:
        from ingest.backfill.report import Causes

        self.causes = Causes()

    @property
    def count(self) -> int:
        return self.causes.total()

    def __call__(self, rejection: "Rejection") -> None:
        self.causes.add(rejection)
        click.echo(str(rejection), err=True)

    def check(self) -> None:
        if self.count:
            raise click.ClickException(f"{self.count:,} rejected, as listed above; fix them and run this again")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@chat_layout
def ingest(paths: tuple[Path, ...], layout: Layout) -> None:
    """Anonymize and store chats, and build their pairs.

    A PATH is a file (.gz too), a folder of them, or - for standard input. The work goes to the `backfill` workers
    if a broker is set and has any, and else to this machine's cores. After an interruption, run it again.
    """
    use_one_thread()
    from ingest.backfill.report import summary
    from ingest.records import Rejection
    from shared.progress import progress
    from workers.backfill import backfill

    installation, rejections = open_installation(), Rejections()
    chats = progress(read_chats(paths, rejections, layout), "Ingesting", "chats")
    counts = backfill(chats, installation)
    for number in sorted(counts.failed):
        rejections(Rejection("chat", number, "cuecard failed on it; the log has the cause, under chat_failed"))
    click.echo("\n".join(summary(counts, rejections.causes)))
    rejections.check()


@click.command()
@click.option("--spans", is_flag=True, help="Add where each value stood in the original text, and its kind.")
@click.argument("path", type=PATH)
@chat_layout
def anonymize(path: Path, spans: bool, layout: Layout) -> None:
    """Print each chat anonymized, and store nothing."""
    use_one_thread()
    from ingest.preview import anonymized_line

    anonymizer, rejections = open_installation().anonymizer(), Rejections()
    for chat in read_chats([path], rejections, layout):
        click.echo(anonymized_line(chat, anonymizer, spans))
    rejections.check()


@click.group()
def catalog() -> None:
    """Manage the product catalogue."""


@catalog.command("import")
@click.argument("items", type=PATH, required=False)
@click.option("--purchases", type=PATH, help="Who bought what, with their reviews if there are any.")
@catalog_layout
def import_catalog(items: Path | None, purchases: Path | None, layout: Layout) -> None:
    """Load products, purchases or both.

    Titles are masked in chats from then on, and a trained recommender follows stock, prices and new items at once.
    """
    use_one_thread()
    from ingest.catalog import store_items, store_purchases
    from ingest.readers.sources import list_sources
    from shared.progress import progress
    from shared.store.catalog import Catalog

    if not list_sources(path for path in (items, purchases) if path):
        raise click.UsageError("name a file of ITEMS, of --purchases, or both")
    installation, rejections, counts = open_installation(), Rejections(), []
    if items:
        products = progress(read_items([items], rejections, layout), "Importing", "items")
        counts.append(f"{store_items(products, installation.database):,} items")
    if purchases:
        records = progress(read_purchases([purchases], rejections, layout), "Importing", "purchases")
        counts.append(f"{store_purchases(records, installation.database, installation.keys):,} purchases")
    click.echo(f"{' and '.join(counts)} stored, {rejections.count:,} rejected")
    if purchases and (unknown := Catalog(installation.database).unknown_purchases()):
        click.echo(f"{unknown:,} stored purchases are of items that the catalogue lacks, and wait for those")
    rejections.check()


COMMANDS = (ingest, anonymize, catalog)
