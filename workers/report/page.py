"""The results as one HTML page that runs no script and fetches nothing."""

import math
from datetime import UTC, datetime

from jinja2 import Environment, PackageLoader, StrictUndefined

from workers.evaluation import Results, issues, replies, turns
from workers.evaluation.measures import Curve
from workers.report import plots
from workers.report.confusion import Confusion
from workers.report.tables import tables_of


def render(results: Results) -> str:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(percent=_percent, number="{:,}".format, day=_day, steps=_steps)
    environment.globals.update(
        plots=plots,
        NEAREST_CHAT=issues.NEAREST_CHAT,
        WHOLE=issues.WHOLE,
        EARLY=issues.EARLY,
        RECALLS=list(replies.RECALLS),
        BLEUS=list(replies.BLEUS),
        MIN_WORDS=turns.MIN_WORDS,
    )
    return environment.get_template("page.html").render(
        vars(results),
        tables=tables_of(results.figures),
        confusion=results.issues and Confusion(results.issues.confusion),
        now=datetime.now(UTC).timestamp(),
    )


def _percent(share: float) -> str:
    return "n/a" if math.isnan(share) else f"{share:.0%}"


def _day(epoch_seconds: float) -> str:
    return datetime.fromtimestamp(epoch_seconds, UTC).date().isoformat()


def _steps(curve: Curve) -> Curve:
    """The thresholds in steps of 0.05, less those that answer nothing or change nothing."""
    steps: Curve = {}
    for threshold, point in curve.items():
        if round(threshold * 100) % 5 == 0 and point.answered and point not in steps.values():
            steps[threshold] = point
    return steps
