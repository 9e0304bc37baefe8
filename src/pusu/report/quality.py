"""The part of a report that rests on an evaluation."""

from __future__ import annotations

from dataclasses import dataclass

from pusu.metrics.evaluation import Evaluation, Mistake
from pusu.metrics.forecasts import Forecasts
from pusu.plots.forecasts import draw_cost, draw_decomposition, draw_reliability
from pusu.plots.heat import MOST_CLASSES, draw_confusion
from pusu.report.charts import Chart
from pusu.report.verdict import Verdict, verdict_of


@dataclass(frozen=True)
class Quality:
    verdict: Verdict
    reliability: Chart
    decomposition: Chart
    confusion: Chart
    classes_shown: int
    cost: Chart | None  # for two classes
    mistakes: list[Mistake]

    @classmethod
    def of(cls, evaluation: Evaluation) -> Quality:
        classes, curve = evaluation.classes, evaluation.reliability()
        forecasts = Forecasts(evaluation.codes, evaluation.probabilities, evaluation.weights)
        outcome = classes[-1] if len(classes) <= 2 else None
        cost = Chart(
            "Cost against threshold",
            3.1,
            lambda ax: draw_cost(ax, forecasts, evaluation.costs, outcome),
        )
        return cls(
            verdict_of(evaluation, curve, forecasts),
            Chart(
                "Reliability diagram", 4, lambda ax: draw_reliability(ax, curve, forecasts, outcome)
            ),
            Chart(
                "The parts of the Brier score",
                1.7,
                lambda ax: draw_decomposition(ax, evaluation.decomposition),
            ),
            Chart(
                "Confusion matrix",
                3.1 if len(classes) <= 4 else 4.6,
                lambda ax: draw_confusion(ax, evaluation.confusion, classes),
            ),
            min(len(classes), MOST_CLASSES),
            cost if len(classes) == 2 else None,
            evaluation.mistakes(),
        )
