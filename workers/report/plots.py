"""The page's plots. None depends on colour alone, so they survive a black-and-white printer."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.patches import Rectangle
from matplotlib.textpath import text_to_path
from matplotlib.ticker import PercentFormatter

from workers.evaluation.measures import Curve, Point, Table
from workers.report.confusion import Confusion
from workers.report.svg import svg
from workers.report.tables import written

_OURS, _ACCENT, _GREY = "#17559b", "#c2410c", "#59636e"
_BAR_COLOURS = (_OURS, "#74a3d6", "#d3d7dc")
_SMALL = 8
_LABEL_POINTS = 112
_FEWEST_ANSWERS = 10
"""Below this, precision leaps about by chance and draws the eye to nothing."""
_LABEL_GAP = 0.11
"""Between the thresholds that are written along a curve, as a share of the plot."""


def comparison(table: Table, measures: Sequence[str]) -> Markup:
    """A bar for each method in each measure. The first method is ours, and the last a baseline."""
    colours = [*_BAR_COLOURS[: max(len(table) - 1, 1)], _BAR_COLOURS[-1]]

    def draw(axes: Axes) -> None:
        thickness = 0.8 / len(table)
        for number, (method, found) in enumerate(table.items()):
            places = np.arange(len(measures)) - 0.4 + (number + 0.5) * thickness
            values = [found[measure] for measure in measures]
            bars = axes.barh(places, values, thickness * 0.9, color=colours[number], label=method)
            axes.bar_label(bars, list(map(written, measures, values)), padding=3, fontsize=_SMALL)
        axes.set_yticks(range(len(measures)), measures)
        axes.tick_params(left=False)
        axes.set_xlim(0, 1.14 * max(1, *(found[measure] for found in table.values() for measure in measures)))
        axes.xaxis.set_visible(False)
        axes.spines["bottom"].set_visible(False)
        axes.invert_yaxis()
        axes.figure.legend(loc="outside upper center", ncols=len(table), columnspacing=1.2, handlelength=1)

    said = (
        f"{measure}: " + ", ".join(f"{method} {written(measure, found[measure])}" for method, found in table.items())
        for measure in measures
    )
    return svg(draw, 0.5 + len(measures) * (0.1 + 0.2 * len(table)), f"Bar chart. {'; '.join(said)}.")


def tradeoff(curve: Curve, unit: str, default: Point | None = None, baseline: Point | None = None) -> Markup:
    """Precision against coverage, with thresholds written along the curve. `unit` is what a case is, in the plural."""
    fewest = max(min(_FEWEST_ANSWERS, curve[0].answered // 2), 1)
    points = {threshold: point for threshold, point in curve.items() if point.answered >= fewest}

    def draw(axes: Axes) -> None:
        coverages = [point.coverage for point in points.values()]
        axes.plot(coverages, [point.precision for point in points.values()], color=_OURS, label="model")
        lows, highs = np.reshape([point.interval for point in points.values()], (-1, 2)).T
        axes.fill_between(coverages, lows, highs, color=_OURS, alpha=0.13, linewidth=0, label="95% interval")
        marked: list[tuple[float, float]] = []
        for threshold, point in sorted(points.items(), key=lambda entry: _roundness(entry[0])):
            place = (point.coverage, point.precision)
            if all(math.dist(place, other) >= _LABEL_GAP for other in marked):
                marked.append(place)
                axes.plot(*place, "o", color=_OURS, markersize=4)
                axes.annotate(f"{threshold:g}", place, (0, 7), textcoords="offset points", ha="center", color=_OURS)
        for name, mark, shape, colour in (("default threshold", default, "D", _ACCENT), ("BM25", baseline, "s", _GREY)):
            if mark and mark.answered:
                axes.plot(mark.coverage, mark.precision, shape, color=colour, markersize=6, label=name)
        axes.set(xlim=(-0.03, 1.04), ylim=(-0.03, 1.1), xlabel=f"Coverage: share of {unit} answered")
        axes.set_ylabel("Precision: share of answers right")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(PercentFormatter(1))
        axes.grid()
        axes.figure.legend(loc="outside upper center", ncols=4, columnspacing=1, handlelength=1.2, handletextpad=0.5)

    ends = [
        f"At threshold {threshold:g}, coverage is {point.coverage:.0%} and precision {point.precision:.0%}."
        for threshold, point in points.items()
        if threshold in (min(points), max(points))
    ]
    return svg(draw, 3.7, " ".join([f"Precision against coverage of {unit}.", *(ends or ["None was answered."])]))


def confusion_matrix(confusion: Confusion) -> Markup:
    """Columns go by the rows' numbers, since a second set of long names would leave no room for the cells."""
    matrix, size = np.array(confusion.matrix()), len(confusion.shown)
    worst = max(5, np.where(np.eye(*matrix.shape), 0, matrix).max())  # A lone mistake should not look alarming.

    def draw(axes: Axes) -> None:
        for (row, column), count in np.ndenumerate(matrix):
            shade = 0 if row == column else count / worst
            fill = "#dfe3e8" if row == column else colormaps["Oranges"](0.1 + 0.8 * shade) if count else "#f8f9fa"
            axes.add_patch(Rectangle((column - 0.5, row - 0.5), 1, 1, facecolor=fill, edgecolor="white"))
            if count:
                ink = "white" if shade > 0.7 else "black"
                axes.text(
                    column, row, str(count), ha="center", va="center", color=ink, fontsize=_SMALL - (count > 99) * 1.5
                )
        numbers = [str(number + 1) for number in range(size)]
        axes.set_xticks(range(matrix.shape[1]), numbers + ["…"] * confusion.is_partial, fontsize=_SMALL)
        names = [f"{_shortened(name)} · {number}" for name, number in zip(confusion.shown, numbers, strict=True)]
        axes.set_yticks(range(size), names, fontsize=_SMALL)
        axes.set(xlim=(-0.5, matrix.shape[1] - 0.5), ylim=(size - 0.5, -0.5), xlabel="Type found")
        axes.xaxis.tick_top()
        axes.xaxis.set_label_position("top")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)

    said = [f"{wrong.label} taken for {wrong.found}: {wrong.chats}" for wrong in confusion.mistakes[:3]]
    description = f"Confusion matrix of {size} issue types. {'; '.join(said) or 'No mistakes'}."
    return svg(draw, 0.6 + 0.26 * size, description)


def _roundness(threshold: float) -> int:
    """Sorts 0, then tenths, then twentieths, before the other thresholds."""
    return -math.gcd(round(threshold * 100), 10) - (threshold == 0)


def _shortened(label: str) -> str:
    """On one line, and without its middle if it is wide: related labels often differ only at the end."""
    letters = "".join(letter if letter.isprintable() else " " for letter in label)
    kept = range(min(len(letters) // 2, _LABEL_POINTS // 4), 0, -1)
    forms = itertools.chain([letters], (f"{letters[:count]}…{letters[-count:]}" for count in kept))
    font = FontProperties(size=_SMALL)
    return next(
        (form for form in forms if text_to_path.get_text_width_height_descent(form, font, False)[0] <= _LABEL_POINTS),
        "…",
    )
