"""The report on a comparison of classifiers."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING

from pusu.metrics.curves import curve_of_ranking
from pusu.metrics.ranking import Ranking
from pusu.plots.forecasts import draw_curves, draw_gaps, reach_of
from pusu.plots.style import COLOURS, height_of
from pusu.report.charts import Chart
from pusu.report.page import write_page

if TYPE_CHECKING:  # importing it would load scikit-learn for every report
    from pusu.evaluation.comparison import Contest


def _curves(comparison: Contest, calibration: str) -> Chart:
    """With pusu for reference, and each classifier in the same colour in every chart."""
    baselines = list(dict.fromkeys(result.baseline for result in comparison.results))
    curves = [
        (
            result.baseline.name,
            curve_of_ranking(Ranking(*result.scores.forecasts)),
            COLOURS[baselines.index(result.baseline)],
        )
        for result in comparison.results
        if result is comparison.tuned or result.calibration == calibration
    ]
    scores, outcome, reach = comparison.tuned.scores, None, None
    if scores.event is not None:
        outcome, reach = scores.classes[scores.event], reach_of(Ranking(*scores.forecasts))
    return Chart("Reliability curves", 4.3, lambda ax: draw_curves(ax, curves, outcome, reach))


def write_comparison(path: str | os.PathLike[str], comparison: Contest, source: str) -> None:
    gaps = [(result.name, result.gap, result.margin) for result in comparison.ranked]
    lost, tied = comparison.rivals("better"), comparison.rivals("within the noise")
    write_page(
        path,
        "comparison.html",
        source=source,
        comparison=comparison,
        tone="bad"
        if lost
        else "doubtful"
        if tied or comparison.cautions or comparison.caveats
        else "good",
        gaps=Chart("Gaps to pusu", height_of(len(gaps) + 2), partial(draw_gaps, gaps=gaps)),
        curves={
            f"After {kind} calibration" if kind else "As they come": _curves(comparison, kind)
            for kind in dict.fromkeys(result.calibration for result in comparison.results)
        },
    )
