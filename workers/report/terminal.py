"""The figures as text."""

import click

from workers.evaluation import Figures
from workers.report.tables import tables_of

_METHOD_WIDTH = 24
_NARROWEST_CELL = 5


def print_figures(figures: Figures) -> None:
    if figures.issues or figures.replies:
        click.echo(f"{figures.chats:,} held-out chats")
    for table in tables_of(figures).values():
        click.secho(f"\n{table.title}", bold=True)
        widths = [max(len(measure), _NARROWEST_CELL) + 2 for measure in table.measures]
        for method, cells in [("", table.measures), *table.rows.items()]:
            click.echo((method.ljust(_METHOD_WIDTH) + "".join(map(str.rjust, cells, widths))).rstrip())
    if shopping := figures.shopping:
        click.secho(f"\nThe actor's training, over {shopping.training.episodes[-1]:,} dialogs", bold=True)
        click.echo("\n".join(shopping.training.sparklines()))
