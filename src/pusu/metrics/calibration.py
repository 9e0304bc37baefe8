"""Calibration: its part of the Brier score, and a test of it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pusu.core.schema import Label
from pusu.kernels.arrays import Array
from pusu.metrics.arguments import read_forecasts
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.ranking import Ranking
from pusu.metrics.scores import base_brier, base_log_loss, squared_errors

_LEVEL = 0.01
_TOLERATED_SHARE = 0.01  # of the base rate's log loss: a rare event's odds that are off by 40%
_TOLERATED_LOSS = 0.0035  # at most: even odds that are off by 20%
_FEWEST_EVENTS = 30  # as rows × rate × (1 - rate); with fewer, odds that are off by two often pass
_MOST_BINS = 10
_BIN_VARIANCE = 10  # of a bin's count, for the chi-squared law to hold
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
    random, found = np.random.default_rng(0), []
    bounds = forecasts.probabilities[:, :-1].cumsum(axis=1)
    size = max(forecasts.probabilities.size, 100 * forecasts.width**2)
    for _ in range(np.clip(_SIMULATED_FORECASTS // size, 1, _MOST_SIMULATIONS)):
        codes = (random.random((len(bounds), 1)) >= bounds).sum(axis=1, dtype=np.int32)
        drawn = replace(forecasts, codes=codes)
        recalibrated = sum(map(recalibrated_score, rankings_of(drawn)))
        found.append(drawn.mean(squared_errors(drawn)) - recalibrated)
    return max(float(np.mean(found)), 0.0)


class Calibration(NamedTuple):
    calibrated: bool | None  # None for too few rows
    p_value: float
    gap: float  # the mean distance of stated from observed rates


def check_calibration(forecasts: Forecasts, segments: int = 1) -> Calibration:
    """Test observed against expected counts, by the likelihood ratio G = 2 Σ O ln(O / E).

    G measures a gap on the scale of odds, so 1% against 2% counts for more than 50% against 51%.
    The forecasts fail where G is beyond chance and also matters: (G - df) / 2n is the log loss
    that recalibration would save. Of more than two classes, the most probable class is tested,
    and so are the classes' totals. Groups divide G by their design effect. The level of
    the test is shared among the `segments` that are tested beside each other (Bonferroni).

    Sources: Hosmer and Lemeshow 1980, Goodness of fit tests for the multiple logistic regression
    model; Rao and Scott 1984, On chi-squared tests for multiway contingency tables.
    """
    from scipy.special import chdtrc

    probabilities, rows = forecasts.probabilities, forecasts.effective_rows
    if forecasts.width == 2:
        ((stated, happened),) = forecasts.events()
    else:
        stated, happened = (
            probabilities.max(axis=1),
            probabilities.argmax(axis=1) == forecasts.codes,
        )
    effect = forecasts.design_effect(happened - stated)
    scale = forecasts.unit / effect
    bins = _equally_informative(Ranking.of(stated, happened, forecasts.weights), scale)
    expected = bins.stated * bins.weight
    both = np.r_[bins.hits, bins.weight - bins.hits], np.r_[expected, bins.weight - expected]
    tests = [(_likelihood_ratio(*both), len(expected))]
    totals = forecasts.class_weights()
    if forecasts.width > 2:
        due = np.average(probabilities, axis=0, weights=forecasts.weights) * totals.sum()
        cells = np.where(due * scale < 5, 0, np.arange(1, len(due) + 1))  # the rare are pooled
        ratio = _likelihood_ratio(np.bincount(cells, totals), np.bincount(cells, due))
        tests.append((ratio, max(len(np.unique(cells)) - 1, 1)))
    ratios, degrees = np.array(tests).T * [[scale], [1]]
    p_values = np.minimum(chdtrc(degrees, ratios) * len(tests) * segments, 1)
    losses = (ratios - degrees) * effect / (2 * rows)
    tolerated = min(_TOLERATED_SHARE * base_log_loss(totals), _TOLERATED_LOSS)
    commonest = max(totals.max() / totals.sum(), 0.5)
    calibrated: bool | None = not ((p_values < _LEVEL) & (losses > tolerated)).any()
    if calibrated and rows / effect * commonest * (1 - commonest) < _FEWEST_EVENTS:
        calibrated = None
    gap = np.abs(bins.hits - expected).sum() / totals.sum()
    return Calibration(calibrated, float(p_values.min()), float(gap))


def _equally_informative(ranking: Ranking, scale: float) -> Ranking:
    """Bin the forecasts by equal variance. None spans 0.5, where opposite errors would cancel."""
    variances = scale * ranking.weight * ranking.stated * (1 - ranking.stated)
    count = int(np.clip(variances.sum() // _BIN_VARIANCE, 1, _MOST_BINS))
    cuts = np.searchsorted(np.cumsum(variances), variances.sum() * np.arange(count) / count)
    starts = np.union1d(cuts, np.searchsorted(ranking.stated, [0.5]))
    return ranking.binned(starts[starts < len(variances)])


def _likelihood_ratio(observed: Array, expected: Array) -> float:
    seen = observed > 0
    logs = np.log(observed[seen] / np.maximum(expected[seen], 1e-16 * observed.sum()))
    return max(2 * float(observed[seen] @ logs), 0.0)
