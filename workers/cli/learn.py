"""Commands that train and measure models."""

import dataclasses
import json
from collections.abc import Mapping

import click

from workers.cli.context import open_installation


@click.command()
@click.argument("models", nargs=-1, type=click.Choice(["classifier", "ranker"]))
@click.option(
    "--method",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="`paper` is the published system: a multi-instance SVM, BM25 and a word-level LSTM.",
)
def train(models: tuple[str, ...], method: str) -> None:
    """Train and activate the named models, or every one that has data."""
    from shared.jobs import Stage
    from workers import training

    for line in training.train(open_installation(), [Stage(model) for model in models], method):
        click.echo(line)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
def evaluate(as_json: bool) -> None:
    """Measure the active models on held-out chats, beside BM25."""
    from workers import evaluation

    report = evaluation.evaluate(open_installation())
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(report)))
        return
    click.echo(f"{report.chats:,} held-out chats")
    _print_table("Issue type", report.issues)
    _print_table(f"Replies: {report.turns:,} agent turns, each among {report.candidates} candidates", report.replies)


def _print_table(title: str, table: Mapping[str, Mapping[str, float]]) -> None:
    if not table:
        return
    measures = list(next(iter(table.values())))
    click.secho(f"\n{title}", bold=True)
    click.echo(" " * 24 + "".join(f"  {measure}" for measure in measures))
    for method, figures in table.items():
        cells = (
            f"{figures[name]:{len(name) + 2}.{1 if 'BLEU' in name else 3}f}" for name in measures if name in figures
        )
        click.echo(f"{method:24}{''.join(cells)}")


COMMANDS = (train, evaluate)
