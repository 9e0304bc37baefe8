"""Plots as inline SVG, without pyplot or a display."""

import io
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

from pusu.core.wording import visible
from pusu.plots.style import INK, WIDTH

_SETTINGS: Any = {
    "svg.fonttype": "none",  # text stays text, so the reader's fonts supply the glyphs
    "svg.hashsalt": "pusu",  # the same model gives the same page
    "font.size": 11,
    "axes.labelsize": "small",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}
_NEEDLESS = re.compile(r"<metadata>.*?</metadata>|<style.*?</style>", re.DOTALL)
_REFERENCE = re.compile(r'( id="|href="#|url\(#)')


@dataclass(frozen=True)
class Chart:
    """A plot that is yet to be drawn. `about` stands in for it in a screen reader."""

    about: str
    height: float
    draw: Callable[[Axes], object]


def svg_of(chart: Chart, number: int) -> Markup:
    """`number` keeps the ids of one page's charts apart."""
    stream = io.StringIO()
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_SETTINGS)
        # Matplotlib's fonts only measure the text here, and a crowded chart is still of use.
        warnings.filterwarnings("ignore", "Glyph |Matplotlib currently does not|Tight layout")
        figure = Figure((WIDTH, chart.height), dpi=72, frameon=False)
        canvas = FigureCanvasSVG(figure)
        chart.draw(figure.add_subplot())
        TightLayoutEngine(pad=0.4).execute(figure)
        canvas.print_svg(stream)  # type: ignore[no-untyped-call]
    body = _NEEDLESS.sub("", stream.getvalue().split("<svg", 1)[1].split(">", 1)[1])
    # Only inside tags: a label may well hold id=" or url(#.
    body = re.sub(r"<[^>]*>", lambda tag: _tidy_tag(tag[0], number), body)
    opening = Markup('<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">')
    size = 72 * WIDTH, 72 * chart.height
    return opening.format(*size, visible(chart.about)) + Markup(re.sub(r">\s+<", "><", body))


def _tidy_tag(tag: str, number: int) -> str:
    tag = re.sub(r'^<g id="[^"]*"', "<g", " ".join(tag.split()))
    tag = re.sub(r' d="[^"]*"', lambda path: re.sub(r"(\.\d\d)\d+", r"\1", path[0]), tag)
    return _REFERENCE.sub(rf"\1c{number}-", tag)
