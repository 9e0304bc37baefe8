"""Rendering a template, with its plots as inline SVG. It needs neither pyplot nor a display."""

import io
import os
import re
import warnings
from collections.abc import Callable
from itertools import count
from typing import Any

import matplotlib as mpl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.layout_engine import TightLayoutEngine

import pusu
from pusu.core.wording import share, visible
from pusu.evaluation.verdict import is_rare
from pusu.io.atomic import atomic_write
from pusu.kernels.progress import report
from pusu.metrics.decomposition import decomposition_of
from pusu.plots import columns, decisions, forecasts, heat, odds
from pusu.plots.style import INK, WIDTH, height_of, short
from pusu.report import tables

_SETTINGS: Any = {
    "svg.fonttype": "none",  # text stays text, so the reader's fonts supply the glyphs
    "svg.hashsalt": "pusu",  # the same model gives the same page
    "font.size": 11,
    "axes.labelsize": "small",
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
}
_NEEDLESS = re.compile(r"<metadata>.*?</metadata>|<style.*?</style>", re.DOTALL)
_REFERENCE = re.compile(r'( id="|href="#|url\(#)')


def render(template: str, **facts: Any) -> str:
    environment = Environment(
        loader=PackageLoader("pusu.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else visible(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = count()
    environment.filters |= {"short": short, "share": share, "factor": odds.factor, "figure": format}
    environment.globals |= {
        "chart": lambda *arguments: _svg(next(numbers), *arguments),
        "plots": {
            "columns": columns,
            "decisions": decisions,
            "forecasts": forecasts,
            "heat": heat,
            "odds": odds,
        },
        "tables": tables,
        "height_of": height_of,
        "is_rare": is_rare,
        "decomposition_of": decomposition_of,
        "version": pusu.__version__,
    }
    return environment.get_template(template).render(facts)


def write_page(path: str | os.PathLike[str], template: str, **facts: Any) -> None:
    report("Drawing the report", 0)
    page = render(template, **facts)
    with atomic_write(path) as stream:
        stream.write(page.encode())


def _svg(
    number: int, about: str, height: float, draw: Callable[..., object], *arguments: Any
) -> Markup:
    """Return the chart of `draw(axes, *arguments)`, for which a screen reader says `about`.

    `number` keeps the ids of one page's charts apart.
    """
    stream = io.StringIO()
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(_SETTINGS)
        # Matplotlib's fonts only measure the text here, and a crowded chart is still of use.
        warnings.filterwarnings("ignore", "Glyph |Matplotlib currently does not|Tight layout")
        figure = Figure((WIDTH, height), dpi=72, frameon=False)
        canvas = FigureCanvasSVG(figure)
        draw(figure.add_subplot(), *arguments)
        TightLayoutEngine(pad=0.4).execute(figure)
        canvas.print_svg(stream)  # type: ignore[no-untyped-call]
    body = _NEEDLESS.sub("", stream.getvalue().split("<svg", 1)[1].split(">", 1)[1])
    # Only inside tags: a label may well hold id=" or url(#.
    body = re.sub(r"<[^>]*>", lambda tag: _tidy_tag(tag[0], number), body)
    opening = Markup('<svg viewBox="0 0 {:g} {:g}" role="img" aria-label="{}">')
    size = 72 * WIDTH, 72 * height
    return opening.format(*size, visible(about)) + Markup(re.sub(r">\s+<", "><", body))


def _tidy_tag(tag: str, number: int) -> str:
    tag = re.sub(r'^<g id="[^"]*"', "<g", " ".join(tag.split()))
    tag = re.sub(r' d="[^"]*"', lambda path: re.sub(r"(\.\d\d)\d+", r"\1", path[0]), tag)
    return _REFERENCE.sub(rf"\1c{number}-", tag)
