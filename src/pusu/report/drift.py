"""The report on drift."""

from __future__ import annotations

import os

import numpy as np

from pusu.evaluation.drift import DriftFindings, Shift
from pusu.plots.drift import draw_then_and_now
from pusu.plots.style import height_of
from pusu.report.charts import Chart
from pusu.report.page import write_page
from pusu.report.tables import class_share_table, drift_table

_MOST_CHARTS = 12


def _chart(about: str, shift: Shift) -> Chart:
    then, now = shift.shares
    shown = np.flatnonzero(then + now)
    names = [shift.labels[at] for at in shown.tolist()]
    height = height_of(1.2 * len(names) + 1)
    return Chart(about, height, lambda ax: draw_then_and_now(ax, names, then[shown], now[shown]))


def write_drift(path: str | os.PathLike[str], findings: DriftFindings, source: str) -> None:
    drifted, scores = findings.drifted, findings.scores
    write_page(
        path,
        "drift.html",
        source=source,
        findings=findings,
        tone="bad" if drifted else "doubtful" if findings.scores_drifted else "good",
        moved=[(c, _chart(f"{c.name}, then and now", c.shift)) for c in drifted[:_MOST_CHARTS]],
        scores=scores and _chart("The scores, then and now", scores),
        columns=drift_table(findings),
        classes=class_share_table(findings),
    )
