"""A few varied rows, each with its reasons."""

from functools import partial
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.schema import Label
from pusu.errors import quietly
from pusu.explain.evidence import log_baseline
from pusu.explain.ranking import Reasoner
from pusu.io import Table
from pusu.kernels.arrays import Floats
from pusu.plots.odds import draw_reasons
from pusu.plots.style import height_of
from pusu.preprocessing import read_batch
from pusu.report.charts import Chart

_MOST_REASONS = 6


class Example(NamedTuple):
    title: str
    place: str
    outcome: Label
    probability: float
    usual: float  # the probability of that class for a typical row
    texts: list[str]
    chart: Chart


def _choose(probabilities: Floats) -> dict[int, str]:
    """Clear cases of the commonest predictions, then a middling row and the least sure."""
    predicted, order = probabilities.argmax(axis=1), np.argsort(probabilities.max(axis=1))
    counts = np.bincount(predicted)
    chosen: dict[int, str] = {}
    for code in np.argsort(-counts, kind="stable")[: min(np.count_nonzero(counts), 2)]:
        rows = order[predicted[order] == code]
        chosen[int(rows[len(rows) * 9 // 10])] = "A clear case"  # the surest is often a freak
    chosen.setdefault(int(order[len(order) // 2]), "A middling case")
    chosen.setdefault(int(order[0]), "The closest call")
    return chosen


def examples_of(fitted: Fitted, rows: Table | None) -> list[Example]:
    if rows is None or not rows.rows or len(fitted.classes) < 2:
        return []
    with quietly():
        batch = read_batch(rows, fitted.schema)
        probabilities = fitted.probabilities(batch)
        return [
            _example(fitted, title, batch[row : row + 1], probabilities[row])
            for row, title in _choose(probabilities).items()
        ]


def _example(fitted: Fitted, title: str, row: Batch, probabilities: Floats) -> Example:
    code = int(probabilities.argmax())
    (reasons,) = Reasoner(fitted, _MOST_REASONS)(row, np.array([code])).by_row()
    outcome = fitted.classes[code]
    texts = [rule.name for rule in fitted.schema.rules.values() if rule.kind == "text"]
    return Example(
        title,
        PurePath(row.locate(0)).name,  # the page is for others, who need not see the folders
        outcome,
        float(probabilities[code]),
        float(np.exp(log_baseline(fitted)[code])),
        [text[:1000] for name in texts[:2] if (text := row.value(name, 0))],
        Chart(
            "; ".join(str(reason)[:200] for reason in reasons) or "No reasons",
            height_of(1.3 * len(reasons)) - 0.4,
            partial(draw_reasons, reasons=reasons, outcome=outcome),
        ),
    )
