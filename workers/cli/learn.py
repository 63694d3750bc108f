"""Commands that train and measure models."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

from workers.cli.context import open_installation

if TYPE_CHECKING:
    from workers.evaluation import Report


@click.command()
@click.argument("models", nargs=-1, type=click.Choice(["classifier", "ranker", "recommender"]))
@click.option(
    "--method",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="`paper` is each as published: a multi-instance SVM, BM25 with a word-level LSTM, and plain AC-CRS.",
)
def train(models: tuple[str, ...], method: str) -> None:
    """Train and activate the named models, or every one that has data."""
    from shared.jobs import Stage
    from workers import training

    for line in training.train(open_installation(), [Stage(model) for model in models], method):
        click.echo(line)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the figures as one JSON object.")
@click.option("--top-k", type=click.IntRange(1, 100), default=10, help="Items in a list: 10, or the paper's 100.")
@click.option("--noise", type=click.FloatRange(0, 1), default=0.0, help="How often shoppers are unsure, or wrong.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the recommender's training into this .png, .svg or .pdf file.",
)
def evaluate(as_json: bool, top_k: int, noise: float, plot: Path | None) -> None:
    """Measure the active models on held-out chats and purchases, beside baselines."""
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise click.UsageError("--plot must end in .png, .svg or .pdf")
    import msgspec

    from workers import evaluation

    report = evaluation.evaluate(open_installation(), top_k, noise)
    if as_json:
        click.echo(msgspec.json.encode(report))
    else:
        _print_report(report)
    if plot:
        if not report.shopping:
            raise click.ClickException("there is nothing to plot, as no recommender is trained; run `cuecard train`")
        report.shopping.training.plot(plot)


def _print_report(report: "Report") -> None:
    if report.issues or report.replies:
        click.echo(f"{report.chats:,} held-out chats")
    _print_table("Issue type", report.issues)
    _print_table(f"Replies: {report.turns:,} agent turns, each among {report.candidates} candidates", report.replies)
    if shopping := report.shopping:
        wishes = "held-out purchases" if shopping.from_purchases else "items at random"
        _print_table(
            f"Shopping: {shopping.dialogs:,} dialogs for {wishes}, lists of {shopping.top_k}", shopping.figures
        )
        _print_table("The p-value of each difference, by a paired t-test", shopping.p_values)
        click.secho(f"\nThe actor's training, over {shopping.training.episodes[-1]:,} dialogs", bold=True)
        click.echo("\n".join(shopping.training.sparklines()))


def _print_table(title: str, table: Mapping[str, Mapping[str, float]]) -> None:
    if not table:
        return
    measures = list(next(iter(table.values())))
    click.secho(f"\n{title}", bold=True)
    click.echo(" " * 24 + "".join(f"  {measure:>5}" for measure in measures))
    for method, figures in table.items():
        cells = (
            f"{figures[name]:{max(len(name), 5) + 2}.{1 if 'BLEU' in name else 3}f}"
            for name in measures
            if name in figures
        )
        click.echo(f"{method:24}{''.join(cells)}")


COMMANDS = (train, evaluate)
