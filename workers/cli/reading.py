"""The options that describe input files. A command that has them gets one `layout` argument."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

import click

from ingest.readers.layout import CATALOG_FIELDS, CATALOG_FORMATS, CHAT_FIELDS, CHAT_FORMATS, IGNORE, ROLES, Layout

Command = Callable[..., None]
Option = Callable[[Command], Command]


def chat_layout(command: Command) -> Command:
    return with_layout(
        command,
        _format(CHAT_FORMATS),
        column_option(CHAT_FIELDS),
        _mapping("--role", "roles", "WORD=ROLE", ROLES, "What a word for a speaker means"),
        click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="How to read 03/04/2026."),
    )


def catalog_layout(command: Command) -> Command:
    return with_layout(
        command,
        _format(CATALOG_FORMATS),
        column_option(CATALOG_FIELDS),
        click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, for 1.234 or 1,234."),
    )


def with_layout(command: Command, *options: Option) -> Command:
    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        said = {field.name: arguments.pop(field.name) for field in fields(Layout) if field.name in arguments}
        command(layout=Layout(**said), **arguments)

    sheet = click.option("--sheet", metavar="NAME", help="The one sheet of a workbook to read.")
    encoding = click.option(
        "--encoding", metavar="NAME", default="utf-8", callback=_encoding, help="If not UTF-8: cp1252 or utf-16, say."
    )
    decorated: Command = run
    for option in reversed((*options, sheet, encoding)):
        decorated = option(decorated)
    return decorated


def _format(formats: Sequence[str]) -> Option:
    choice = click.Choice(formats, case_sensitive=False)
    return click.option("--format", type=choice, help="The files' format, if it is not recognized.")


def column_option(known: Sequence[str]) -> Option:
    return _mapping("--column", "columns", "HEADER=FIELD", (*known, IGNORE), "What a table's column holds")


def _mapping(flag: str, name: str, form: str, meanings: Sequence[str], purpose: str) -> Option:
    def parse(_context: click.Context, _parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
        mapping = {}
        for pair in pairs:
            word, equals, meaning = pair.rpartition("=")
            if not equals or meaning.strip().lower() not in meanings:
                raise click.BadParameter(f"write {form}, where {form.partition('=')[2]} is one of {choices}")
            mapping[word] = meaning.strip().lower()
        return mapping

    choices = ", ".join(meanings)
    return click.option(flag, name, metavar=form, multiple=True, callback=parse, help=f"{purpose}: {choices}.")


def _encoding(_context: click.Context, _parameter: click.Parameter, name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"{name} is not an encoding; try cp1252 or utf-16") from None
    return name
