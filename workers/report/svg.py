"""Turning a matplotlib drawing into an element that can sit in a page beside others."""

import io
import re
import warnings
from collections.abc import Callable

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

_STYLE = {
    "svg.fonttype": "none",  # Text stays text, so the browser's fonts draw the scripts that matplotlib's lack.
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e7eb",
    "legend.frameon": False,
}
_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
_WIDTH_INCHES = 4.6
"""Narrow enough that the text is still legible when a phone scales it down."""


def svg(draw: Callable[[Axes], None], height_inches: float, description: str) -> Markup:
    """`description` is the text alternative, and must differ from that of any other plot on the page."""
    output = io.StringIO()
    # "default" undoes the user's matplotlibrc, which may send text through LaTeX.
    with style.context(["default", _STYLE | {"svg.hashsalt": description}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=(_WIDTH_INCHES, height_inches), layout="constrained")
        draw(figure.subplots())
        figure.savefig(output, format="svg", metadata=_NO_METADATA)
    opening, body = output.getvalue().partition("<svg")[2].split(">", 1)
    [box] = re.findall('viewBox="(.*?)"', opening)
    body = re.sub('<g id="[^"]*"', "<g", body)  # Every plot numbers its groups from 1, and a page's ids must differ.
    return Markup('<svg viewBox="{}" role="img" aria-label="{}">').format(box, description) + Markup(body)
