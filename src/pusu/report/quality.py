"""The part of a report that rests on an assessment."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Any, NamedTuple

import numpy as np

from pusu.core.assessment import Mistake, Scores
from pusu.core.fitted import Fitted
from pusu.core.schema import Label
from pusu.errors import quietly
from pusu.evaluation.findings import Answers, deciles_of
from pusu.evaluation.verdict import is_rare
from pusu.metrics.curves import curve_of_ranking
from pusu.metrics.evaluation import decomposition_of
from pusu.metrics.ranking import Ranking
from pusu.plots import forecasts
from pusu.plots.heat import MOST_CLASSES, draw_confusion
from pusu.preprocessing import read_batch
from pusu.report.charts import Chart
from pusu.report.tables import TextTable, coverage_table, decile_table

_MOST_DOUBTFUL = 10


@dataclass(frozen=True)
class Quality:
    scores: Scores
    rare: bool
    zoomed: bool  # the reliability chart's axes
    reliability: Chart
    decomposition: Chart
    confusion: Chart
    classes_shown: int
    mistakes: list[Mistake]
    coverage: Chart
    limits: TextTable
    deciles: list[dict[str, Any]]
    decile_table: TextTable
    gain: Chart | None  # for two classes
    cost: Chart | None  # likewise

    @classmethod
    def of(cls, scores: Scores) -> Quality:
        classes, ranking, event = scores.classes, Ranking(*scores.forecasts), scores.event
        outcome = reach = gain = cost = None
        if event is not None:
            outcome, reach = classes[event], forecasts.reach_of(ranking)
            costs = None if scores.costs is None else scores.costs[[1 - event, event]]
            gain = Chart("Gain", 3.8, lambda ax: forecasts.draw_gain(ax, ranking, outcome))
            draw_cost = partial(forecasts.draw_cost, ranking=ranking, costs=costs, outcome=outcome)
            cost = Chart("Cost against threshold", 3.1, draw_cost)
        curve, parts = curve_of_ranking(ranking), decomposition_of(scores)
        return cls(
            scores,
            is_rare(scores),
            reach is not None,
            Chart(
                "Reliability diagram",
                4,
                lambda ax: forecasts.draw_reliability(ax, curve, ranking, outcome, reach),
            ),
            Chart(
                "The parts of the Brier score",
                1.7,
                partial(forecasts.draw_decomposition, parts=parts),
            ),
            Chart(
                "Confusion matrix",
                3.1 if len(classes) <= 4 else 4.6,
                partial(draw_confusion, scores=scores),
            ),
            min(len(classes), MOST_CLASSES),
            scores.mistakes(),
            Chart(
                "Error against the share answered",
                2.6,
                partial(forecasts.draw_coverage, coverage=scores.coverage),
            ),
            coverage_table(scores),
            deciles_of(scores),
            decile_table(scores),
            gain,
            cost,
        )


class DoubtfulLabel(NamedTuple):
    place: str
    label: Label
    probability: float
    predicted: Label
    text: str | None  # of the first text column


def doubtful_labels(fitted: Fitted, answers: Answers) -> list[DoubtfulLabel]:
    """Return the wrongly predicted rows whose labels are least likely for their class's size."""
    wrong = np.flatnonzero(answers.predicted != answers.codes)
    # Every row of a rare class has a low probability, which alone casts no doubt on its label.
    lifts = answers.label_probability / np.bincount(answers.codes)[answers.codes]
    worst = wrong[np.argsort(lifts[wrong], kind="stable")[:_MOST_DOUBTFUL]]
    if not len(worst):
        return []
    with quietly():
        batch = read_batch(answers.sample.table[answers.rows[worst]], fitted.schema)
    texts = [rule.name for rule in fitted.schema.rules.values() if rule.kind == "text"]
    return [
        DoubtfulLabel(
            PurePath(batch.locate(place)).name,
            fitted.classes[answers.codes[row]],
            float(answers.label_probability[row]),
            fitted.classes[answers.predicted[row]],
            batch.value(texts[0], place) if texts else None,
        )
        for place, row in enumerate(worst)
    ]
