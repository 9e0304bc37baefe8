"""The Brier score split into what recalibration would mend, and what the forecasts know."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pusu.metrics.arguments import read_forecasts
from pusu.metrics.forecasts import Label
from pusu.metrics.ranking import Ranking
from pusu.metrics.scores import base_brier, squared_errors


@dataclass(frozen=True)
class Decomposition:
    """score = miscalibration - discrimination + uncertainty. No part is negative."""

    score: float
    miscalibration: float
    discrimination: float
    uncertainty: float

    @classmethod
    def of(cls, score: float, recalibrated: float, uncertainty: float) -> Decomposition:
        # Only rounding or sampling can take the recalibrated score outside these bounds.
        recalibrated = max(min(recalibrated, score, uncertainty), 0.0)
        return cls(score, score - recalibrated, uncertainty - recalibrated, uncertainty)


def brier_decomposition(
    y: Any,
    p: Any,
    labels: Iterable[Label] | None = None,
    pos_label: Label = None,
    sample_weight: Any = None,
) -> Decomposition:
    """The CORP decomposition of the Brier score, which needs no bins.

    With S the Brier score, R that of the forecasts after isotonic regression on the outcomes,
    and U that of the base rate: miscalibration is S - R, discrimination is U - R, and uncertainty
    is U. With more than two classes each part is summed over the classes, one against the rest.
    `pusu.metrics` describes the arguments.

    Source: Dimitriadis, Gneiting and Jordan 2021, Stable reliability diagrams for probabilistic
    classifiers.

    >>> brier_decomposition([0, 0, 1, 1], [0.25, 0.25, 0.75, 0.75])
    Decomposition(score=0.0625, miscalibration=0.0625, discrimination=0.25, uncertainty=0.25)
    """
    forecasts = read_forecasts(y, p, labels, pos_label, sample_weight)
    rankings = (Ranking.of(*event, forecasts.weights) for event in forecasts.events())
    return Decomposition.of(
        forecasts.mean(squared_errors(forecasts)),
        sum(map(recalibrated_score, rankings)),
        base_brier(forecasts.class_weights()),
    )


def recalibrated_score(ranking: Ranking) -> float:
    # Each step of the curve is its rows' own rate r, so their mean squared error is r (1 - r).
    rates = ranking.recalibrated()
    return float((ranking.weight * rates * (1 - rates)).sum() / ranking.weight.sum())
