"""The report on a comparison of classifiers."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING

from pusu.plots.forecasts import draw_curves, draw_gaps
from pusu.plots.style import COLOURS, height_of
from pusu.report.charts import Chart
from pusu.report.page import write_page

if TYPE_CHECKING:  # importing it would load scikit-learn for every report
    from pusu.evaluation.comparison import Comparison


def _curves(comparison: Comparison, calibration: str) -> Chart:
    """With pusu for reference, and each classifier in the same colour in every chart."""
    baselines = list(dict.fromkeys(result.baseline for result in comparison.results))
    curves = [
        (own.baseline.name, own.evaluation.reliability(), COLOURS[baselines.index(own.baseline)])
        for own in comparison.results
        if own is comparison.tuned or own.calibration == calibration
    ]
    classes = comparison.tuned.evaluation.classes
    outcome = classes[1] if len(classes) == 2 else None
    return Chart("Reliability curves", 4.3, partial(draw_curves, curves=curves, outcome=outcome))


def write_comparison(path: str | os.PathLike[str], comparison: Comparison, source: str) -> None:
    gaps = [(own.name, own.gap, own.margin) for own in comparison.ranked]
    lost, tied = comparison.rivals("better"), comparison.rivals("within the noise")
    write_page(
        path,
        "comparison.html",
        source=source,
        comparison=comparison,
        tone="bad" if lost else "doubtful" if tied or comparison.cautions else "good",
        gaps=Chart("Gaps to pusu", height_of(len(gaps) + 2), partial(draw_gaps, gaps=gaps)),
        curves={
            f"After {own} calibration" if own else "As they come": _curves(comparison, own)
            for own in dict.fromkeys(result.calibration for result in comparison.results)
        },
    )
