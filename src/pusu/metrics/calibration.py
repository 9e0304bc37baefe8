"""Whether probabilities can be taken at face value.

They are miscalibrated where the rows show an error that matters. They are calibrated where the
rows show none, and also rule out a gross one. Otherwise the rows cannot tell.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pusu.core.stats import g_statistic
from pusu.kernels.arrays import Array, Flags, Floats
from pusu.metrics.forecasts import Estimate, Forecasts
from pusu.metrics.ranking import Ranking
from pusu.metrics.scores import base_log_loss


class Bounds(NamedTuple):
    low: float
    high: float

    def hold(self, *values: float) -> bool:
        return all(self.low < value < self.high for value in values)


class Standard(NamedTuple):
    """What a coefficient of the calibration line is held to."""

    perfect: float
    tolerated: Bounds  # an estimate outside these matters
    gross: Bounds  # an error as large as these must be ruled out

    def is_met(self, estimate: Estimate | None) -> bool:
        """Test for equivalence at 5% on each side, or at 2.5% where some error is evident."""
        if estimate is None or not self.tolerated.hold(estimate.value):
            return False
        is_evident = abs(estimate.value - self.perfect) > estimate.margin()
        return self.gross.hold(*estimate.interval(0.95 if is_evident else 0.9))

    def is_broken(self, estimate: Estimate | None, level: float) -> bool:
        """Test for an error that matters, and that chance gives with less than this probability."""
        if estimate is None or self.tolerated.hold(estimate.value):
            return False
        return abs(estimate.value - self.perfect) > estimate.margin(1 - level)


SLOPE = Standard(1.0, Bounds(0.8, 1 / 0.8), Bounds(0.7, 1 / 0.7))
INTERCEPT = Standard(
    0.0, Bounds(-math.log(1.25), math.log(1.25)), Bounds(-math.log(1.5), math.log(1.5))
)

_LEVEL = 0.01  # the chance that a sound model is called miscalibrated
_TOLERATED_SHARE = 0.01  # of the base rate's log loss: a rare event's odds that are off by 40%
_TOLERATED_LOSS = 0.0035  # at most: even odds that are off by 20%
_MOST_BINS = 10
_BIN_VARIANCE = 10  # of a bin's count, for the chi-squared law to hold
_TESTED_SHARE = 0.08  # of the rows, for one of many classes to be judged by itself
_SUREST = float(np.finfo(np.float64).eps)


class Calibration(NamedTuple):
    calibrated: bool | None
    slope: Estimate | None
    intercept: Estimate | None
    gap: float  # the mean distance of stated from observed rates


def check_calibration(forecasts: Forecasts, segments: int = 1) -> Calibration:
    """Judge the probability of the event or, of more than two classes, of the likeliest.

    The level is shared among the tests, and among the `segments` that are judged beside each
    other (Bonferroni).

    Source: Cox 1958, Two further applications of a model for binary regression.
    """
    stated, happened = _judged_event(forecasts)
    slope = _slope(forecasts, stated, happened)
    intercept = _intercept(forecasts, stated, happened)
    by_class = _class_intercepts(forecasts)
    effect = forecasts.design_effect(happened - stated)
    ranking = Ranking.of(stated, happened, forecasts.weights)
    bins = _equally_informative(ranking, forecasts.unit / effect)
    tables = _observed_and_expected(forecasts, bins, effect)

    level = _LEVEL / segments / (2 + len(by_class) + len(tables))
    broken = (
        SLOPE.is_broken(slope, level)
        or INTERCEPT.is_broken(intercept, level)
        or any(INTERCEPT.is_broken(estimate, level) for estimate in by_class)
        or any(_counts_differ(forecasts, table, effect, level) for table in tables)
    )
    met = (
        (SLOPE.is_met(slope) or len(ranking.stated) == 1)  # a constant has no slope to be wrong
        and INTERCEPT.is_met(intercept)
        and all(map(INTERCEPT.is_met, by_class))
    )
    calibrated: bool | None = None
    if broken or met:
        calibrated = not broken
    gap = np.abs(bins.hits - bins.stated * bins.weight).sum() / bins.weight.sum()
    return Calibration(calibrated, slope, intercept, float(gap))


def _judged_event(forecasts: Forecasts) -> tuple[Floats, Flags]:
    if forecasts.width == 2:
        return next(forecasts.events())
    probabilities = forecasts.probabilities
    return probabilities.max(axis=1), probabilities.argmax(axis=1) == forecasts.codes


def _log_odds(stated: Floats) -> Floats:
    from scipy.special import logit

    return logit(stated.clip(_SUREST, 1 - _SUREST))


def _intercept(forecasts: Forecasts, stated: Floats, happened: Flags) -> Estimate | None:
    """Fit logit P(event) = intercept + logit(stated). None where every row has one outcome."""
    from scipy.optimize import brentq
    from scipy.special import expit

    rate = forecasts.mean(happened)
    if not _SUREST < rate < 1 - _SUREST:
        return None
    log_odds = _log_odds(stated)
    intercept = brentq(lambda a: forecasts.mean(expit(a + log_odds)) - rate, -80, 80, xtol=1e-9)
    return _coefficient(forecasts, intercept, expit(intercept + log_odds), happened, 1.0)


def _slope(forecasts: Forecasts, stated: Floats, happened: Flags) -> Estimate | None:
    """Fit logit P(event) = a + slope × logit(stated). None where a threshold parts the outcomes."""
    from scipy.optimize import minimize
    from scipy.special import expit

    log_odds = _log_odds(stated)
    hits = log_odds[happened]
    misses = log_odds[~happened]
    if not (len(hits) and len(misses) and hits.min() < misses.max() and misses.min() < hits.max()):
        return None
    middle = forecasts.mean(log_odds)
    design = np.array([np.ones(len(log_odds)), log_odds - middle])
    weights = forecasts.row_weights / forecasts.row_weights.sum()

    def log_loss(line: Floats) -> tuple[float, Floats]:
        logits = line @ design
        losses = np.logaddexp(0, logits) - logits * happened
        return float(weights @ losses), design @ (weights * (expit(logits) - happened))

    def hessian(line: Floats) -> Floats:
        fitted = expit(line @ design)
        return (design * (weights * fitted * (1 - fitted))) @ design.T

    start = np.array([middle, 1.0])
    line = minimize(log_loss, start, method="trust-exact", jac=True, hess=hessian, tol=1e-9).x
    fitted = expit(line @ design)
    # About this centre, the errors of the two coefficients are uncorrelated.
    centre = np.average(log_odds, weights=weights * fitted * (1 - fitted) + 1e-300)
    return _coefficient(forecasts, float(line[1]), fitted, happened, log_odds - centre)


def _coefficient(
    forecasts: Forecasts, value: float, fitted: Floats, happened: Flags, regressor: Floats | float
) -> Estimate | None:
    """Give a coefficient the larger of its two standard errors: the sandwich's, and the model's.

    The sandwich allows for groups and for a wrong model, but is too small on few events.
    """
    information = forecasts.mean(fitted * (1 - fitted) * np.square(regressor))
    if information < 1e-30:
        return None
    influence = (happened - fitted) * regressor / information
    return forecasts.estimate(value, influence, 1 / (information * forecasts.effective_rows))


def _class_intercepts(forecasts: Forecasts) -> list[Estimate | None]:
    """Return the intercept of each common class, of more than two."""
    if forecasts.width <= 2:
        return []
    shares = forecasts.class_weights() / forecasts.class_weights().sum()
    return [
        _intercept(forecasts, *forecasts.against_rest(code))
        for code in np.flatnonzero(shares >= _TESTED_SHARE).tolist()
    ]


class _Counts(NamedTuple):
    """Weights by sample and outcome."""

    observed: Array
    expected: Array


def _equally_informative(ranking: Ranking, rows_per_weight: float) -> Ranking:
    """Bin the forecasts by equal variance. None spans 0.5, where opposite errors would cancel."""
    variances = rows_per_weight * ranking.weight * ranking.stated * (1 - ranking.stated)
    count = int(np.clip(variances.sum() // _BIN_VARIANCE, 1, _MOST_BINS))
    cuts = np.searchsorted(np.cumsum(variances), variances.sum() * np.arange(count) / count)
    starts = np.union1d(cuts, np.searchsorted(ranking.stated, [0.5]))
    return ranking.binned(starts[starts < len(variances)])


def _observed_and_expected(forecasts: Forecasts, bins: Ranking, effect: float) -> list[_Counts]:
    """Return the counts that show what a line cannot: a bent curve, and many classes' totals."""
    observed = np.c_[bins.hits, bins.weight - bins.hits]
    expected = np.c_[bins.stated, 1 - bins.stated] * bins.weight[:, None]
    tables = [_Counts(observed, expected)]
    if forecasts.width > 2:
        totals = forecasts.class_weights()
        due = np.average(forecasts.probabilities, axis=0, weights=forecasts.weights) * totals.sum()
        is_rare = due * forecasts.unit / effect < 5
        cells = np.unique(np.where(is_rare, -1, np.arange(len(due))), return_inverse=True)[1]
        tables.append(_Counts(np.bincount(cells, totals)[None], np.bincount(cells, due)[None]))
    return tables


def _counts_differ(forecasts: Forecasts, counts: _Counts, effect: float, level: float) -> bool:
    """Test by the likelihood ratio G, which groups divide by their design effect.

    A difference matters by (G - df) / 2n, which is the log loss that mending it would save.

    Sources: Hosmer and Lemeshow 1980, Goodness of fit tests for the multiple logistic regression
    model; Rao and Scott 1984, On chi-squared tests for multiway contingency tables.
    """
    from scipy.special import chdtrc

    samples, outcomes = counts.observed.shape
    freedom = max(samples * (outcomes - 1), 1)
    shares = np.maximum(counts.expected / counts.expected.sum(axis=1, keepdims=True), _SUREST)
    g = g_statistic(counts.observed, shares) * forecasts.unit / effect
    loss = (g - freedom) * effect / (2 * forecasts.effective_rows)
    tolerated = min(_TOLERATED_SHARE * base_log_loss(forecasts.class_weights()), _TOLERATED_LOSS)
    return bool(loss > tolerated and chdtrc(freedom, g) < level)
