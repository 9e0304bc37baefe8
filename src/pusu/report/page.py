"""Rendering a summary as a page."""

import os
from itertools import count
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import pusu
from pusu.core.wording import share, visible
from pusu.io.atomic import atomic_write
from pusu.kernels.progress import report
from pusu.plots.labels import short
from pusu.plots.odds import factor
from pusu.report.charts import svg_of


def _plain(value: Any) -> Any:
    return value if isinstance(value, Markup) else visible(str(value))


def render(template: str, **summary: Any) -> str:
    environment = Environment(
        loader=PackageLoader("pusu.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_plain,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    numbers = count()
    environment.filters |= {
        "svg": lambda chart: svg_of(chart, next(numbers)),
        "short": short,
        "share": share,
        "factor": factor,
        "figure": format,
    }
    return environment.get_template(template).render(version=pusu.__version__, **summary)


def write_page(path: str | os.PathLike[str], template: str, **summary: Any) -> None:
    report("Drawing the report", 0)
    page = render(template, **summary)
    with atomic_write(path) as stream:
        stream.write(page.encode())
