"""Commands with which a supervisor decides what may be suggested."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from ingest.readers import Layout, read_replies
from ingest.readers.layout import REPLY_FIELDS
from workers.cli.context import open_installation, use_one_thread
from workers.cli.data import PATH, Rejections
from workers.cli.reading import Command, column_option, with_layout

if TYPE_CHECKING:
    from shared.store.decisions import Decision
    from workers.library.review import Entry, Review
    from workers.library.sheet import Feedback

_LINE = "{:13}  {:10}  {:>6}  {:>6}  {:>6}  {:>7}  {}"


def _filters(command: Command) -> Command:
    statuses = click.Choice(["unreviewed", "approved", "blocked"], case_sensitive=False)
    status = click.option("--status", "statuses", type=statuses, multiple=True, help="Only replies with this status.")
    search = click.option("--search", metavar="WORDS", default="", help="Only replies that have all these words.")
    limit = click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the N most used.")
    return status(search(limit(command)))


def _reply_layout(command: Command) -> Command:
    return with_layout(command, column_option(REPLY_FIELDS))


@click.group()
def replies() -> None:
    """Review the replies that may be suggested, and add your own.

    Running workers follow within seconds, and decisions outlive training.
    """
    use_one_thread()


@replies.command("list")
@_filters
def list_replies(statuses: tuple[str, ...], search: str, limit: int | None) -> None:
    """Print the replies, the most used first, with what agents did when they were suggested."""
    from workers.library.sheet import COLUMNS, cells_of

    entries, feedback = _chosen(statuses, search, limit)
    for *cells, text in (COLUMNS, *(cells_of(entry, feedback) for entry in entries)):
        click.echo(_LINE.format(*cells, _one_line(str(text))))


@replies.command()
@click.argument("ids", nargs=-1, required=True, metavar="ID...")
def approve(ids: tuple[str, ...]) -> None:
    """Approve replies in their present wording. This lifts a block."""
    _decide(lambda review: [review.approve(name.lower()) for name in ids])


@replies.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--text", "texts", multiple=True, metavar="TEXT", help="A reply by its wording, mined yet or not.")
def block(ids: tuple[str, ...], texts: tuple[str, ...]) -> None:
    """Never suggest these replies."""
    if not ids and not texts:
        raise click.UsageError("name a reply by its ID, or give its --text")
    _decide(lambda review: [*(review.block(name.lower()) for name in ids), *map(review.block_text, texts)])


@replies.command()
@click.argument("texts", nargs=-1, required=True, metavar="TEXT...")
def add(texts: tuple[str, ...]) -> None:
    """Add canned replies, approved. Quote each; it may hold placeholders such as <NAME>."""
    if len(texts) > 1 and sum(len(text.split()) == 1 for text in texts) > 1:
        raise click.UsageError("put quotes around each reply")
    _decide(lambda review: [review.add(text) for text in texts])


@replies.command()
@click.argument("output", type=click.File("wb", atomic=True), default="-")
@click.option("--format", "form", type=click.Choice(["csv", "xlsx"]), help="[default: as OUTPUT ends, else csv]")
@_filters
def export(output: BinaryIO, form: str | None, statuses: tuple[str, ...], search: str, limit: int | None) -> None:
    """Write the replies to OUTPUT, or to standard output, for review in a spreadsheet."""
    from workers.library.sheet import write_sheet

    form = form or ("xlsx" if str(getattr(output, "name", "")).lower().endswith(".xlsx") else "csv")
    entries, feedback = _chosen(statuses, search, limit)
    write_sheet(entries, feedback, output, form)
    click.echo(f"{len(entries):,} replies exported", err=True)


@replies.command("import")
@click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
@click.option("--dry-run", is_flag=True, help="Print what would change, and change nothing.")
@_reply_layout
def import_replies(paths: tuple[Path, ...], dry_run: bool, layout: Layout) -> None:
    """Apply a reviewed sheet, or add the canned replies of a helpdesk's export or a plain list.

    Edit a row's status to approve or block it. Edit its text to approve the new wording and block the old.
    A row with no id is a new reply.
    """
    from ingest.records import Rejection
    from shared.errors import InvalidInputError
    from shared.store.decisions import Status
    from workers.library.review import Review
    from workers.library.sheet import apply_row

    review, rejections = Review(open_installation()), Rejections()
    for row in read_replies(paths, rejections, layout):
        try:
            apply_row(review, row)
        except InvalidInputError as error:
            rejections(Rejection(row.source, row.line, str(error)))
    changes = review.changes()
    if dry_run:
        _show(changes)
    else:
        review.save()
    blocked = sum(decision.status is Status.BLOCKED for decision in changes)
    click.echo(f"{len(changes) - blocked:,} approved, {blocked:,} blocked, {rejections.count:,} rejected")
    rejections.check()


def _chosen(statuses: Sequence[str], search: str, limit: int | None) -> "tuple[list[Entry], Feedback]":
    from shared.store.feedback import FeedbackStore
    from workers.library.review import Review

    installation, wanted = open_installation(), search.casefold().split()
    entries = [
        entry
        for entry in Review(installation).entries()
        if (not statuses or entry.reply.status in statuses)
        and all(word in entry.reply.text.casefold() for word in wanted)
    ]
    return entries[:limit], FeedbackStore(installation.database).counts()


def _decide(change: "Callable[[Review], list[Decision]]") -> None:
    """All of it or, if any is refused, none."""
    from workers.library.review import Review

    decisions = change(review := Review(open_installation()))
    review.save()
    _show(decisions)


def _show(decisions: "Iterable[Decision]") -> None:
    for decision in decisions:
        click.echo(f"{decision.id}  {decision.status}  {_one_line(decision.text)}")


def _one_line(text: str) -> str:
    return " ".join(text.split()) or "(erased)"


COMMANDS = (replies,)
