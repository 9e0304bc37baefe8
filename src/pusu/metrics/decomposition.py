"""The parts of the Brier score: miscalibration, discrimination and uncertainty."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pusu.core.fitted.assessment import Assessment
from pusu.core.schema import Label
from pusu.metrics.arguments import read_forecasts
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.ranking import Ranking
from pusu.metrics.scores import base_brier, squared_errors

_SIMULATED_FORECASTS = 100_000
_MOST_SIMULATIONS = 20


@dataclass(frozen=True)
class Decomposition:
    """The parts of a Brier score, as `brier_decomposition` returns them.

    Attributes
    ----------
    score, miscalibration, discrimination, uncertainty : float
        score = miscalibration - discrimination + uncertainty. No part is negative.
    """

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
    """Return the CORP decomposition of the Brier score, which needs no bins.

    With S the Brier score, R that of the forecasts after isotonic regression on the outcomes,
    and U that of the base rate: miscalibration is S - R, discrimination is U - R, and uncertainty
    is U. With more than two classes each part is summed over the classes, one against the rest.

    Parameters
    ----------
    y, p, labels, pos_label, sample_weight
        As for `brier_score`.

    Returns
    -------
    Decomposition

    References
    ----------
    Dimitriadis, Gneiting and Jordan 2021, Stable reliability diagrams for probabilistic
    classifiers.

    Examples
    --------
    >>> brier_decomposition([0, 0, 1, 1], [0.25, 0.25, 0.75, 0.75])
    Decomposition(score=0.0625, miscalibration=0.0625, discrimination=0.25, uncertainty=0.25)
    """
    forecasts = read_forecasts(y, p, labels, pos_label, sample_weight)
    return Decomposition.of(
        forecasts.mean(squared_errors(forecasts)),
        sum(map(recalibrated_score, rankings_of(forecasts))),
        base_brier(forecasts.class_weights()),
    )


def decomposition_of(assessment: Assessment) -> Decomposition:
    recalibrated = assessment.brier - assessment.miscalibration
    return Decomposition.of(assessment.brier, recalibrated, assessment.base_brier)


def rankings_of(forecasts: Forecasts) -> Iterable[Ranking]:
    return (Ranking.of(*event, forecasts.weights) for event in forecasts.events())


def recalibrated_score(ranking: Ranking) -> float:
    # Each step of the curve is its rows' rate r, so their mean squared error is r (1 - r).
    rates = ranking.recalibrated()
    return float((ranking.weight * rates * (1 - rates)).sum() / ranking.weight.sum())


def chance_miscalibration(forecasts: Forecasts) -> float:
    """Return the mean miscalibration of outcomes that are drawn from the stated probabilities.

    Isotonic regression fits noise too, so a calibrated forecast scores above 0.
    """
    random = np.random.default_rng(0)
    miscalibrations = []
    bounds = forecasts.probabilities[:, :-1].cumsum(axis=1)
    size = max(forecasts.probabilities.size, 100 * forecasts.width**2)
    for _ in range(np.clip(_SIMULATED_FORECASTS // size, 1, _MOST_SIMULATIONS)):
        codes = (random.random((len(bounds), 1)) >= bounds).sum(axis=1, dtype=np.int32)
        drawn = replace(forecasts, codes=codes)
        recalibrated = sum(map(recalibrated_score, rankings_of(drawn)))
        miscalibrations.append(drawn.mean(squared_errors(drawn)) - recalibrated)
    return max(float(np.mean(miscalibrations)), 0.0)
