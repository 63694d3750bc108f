"""The tables of figures, the same in the terminal and on the page."""

from dataclasses import dataclass

from workers.evaluation import Figures
from workers.evaluation.measures import Table


@dataclass(frozen=True)
class Titled:
    title: str
    figures: Table

    @property
    def measures(self) -> list[str]:
        return list(next(iter(self.figures.values())))

    @property
    def rows(self) -> dict[str, list[str]]:
        """For each method a cell for each measure, empty where it has no such figure."""
        return {
            method: [written(name, found[name]) if name in found else "" for name in self.measures]
            for method, found in self.figures.items()
        }


def written(measure: str, value: float) -> str:
    return f"{value:.{1 if 'BLEU' in measure else 3}f}"


def tables_of(figures: Figures) -> dict[str, Titled]:
    """Those of `issues`, `replies`, `shopping` and `p_values` that were measured."""
    tables = {
        "issues": Titled("Issue type", figures.issues),
        "replies": Titled(
            f"Replies: {figures.turns:,} agent turns, each among {figures.candidates} candidates", figures.replies
        ),
    }
    if shopping := figures.shopping:
        wishes = "held-out purchases" if shopping.from_purchases else "items at random"
        tables["shopping"] = Titled(
            f"Shopping: {shopping.dialogs:,} dialogs for {wishes}, lists of {shopping.top_k}", shopping.figures
        )
        tables["p_values"] = Titled("The p-value of each difference, by a paired t-test", shopping.p_values)
    return {name: table for name, table in tables.items() if table.figures}
