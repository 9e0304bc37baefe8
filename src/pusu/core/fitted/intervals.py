"""How far a true probability may be from the stated one. See docs/details/intervals.md."""

from __future__ import annotations

from numbers import Real
from statistics import NormalDist

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted.model import Fitted
from pusu.errors import DataError
from pusu.kernels import map_threads, row_chunks
from pusu.kernels.arrays import Floats, divide_or_zero

USUAL_LEVEL = 0.9
_CELLS_AT_ONCE = 1 << 15  # rows times classes, so that the work stays in the cache
_LARGEST_VARIANCE = 1e100
_LEAST_PROBABILITY = 1e-100  # so that a count of 0, with its vast variance, rules nothing out
_FEW_CLASSES = 32  # for which a matrix product is the quickest way to sum


def check_level(level: float) -> float:
    if isinstance(level, bool) or not isinstance(level, Real) or not 0 < level < 1:
        raise DataError(f"level is {level!r}, but must be a share between 0 and 1, such as 0.9.")
    return float(level)


def probability_intervals(fitted: Fitted, batch: Batch, level: float) -> Floats:
    """Return rows by ends by classes: a normal interval on each class's log odds."""
    z = -NormalDist().inv_cdf((1 - level) / 2)
    probabilities = fitted.probabilities(batch)
    classes = len(fitted.classes)
    possible = np.isfinite(fitted.baseline)
    if possible.sum() == 1 or not batch.rows:
        return np.stack([probabilities, probabilities], axis=1)

    dependence = 1.0 if fitted.tuning else _design_effect(fitted)  # a tuned family knows its own
    of_baseline = _baseline_variances(fitted) / dependence
    of_correction = fitted.correction.variances[:, None] / dependence
    rules = fitted.variances
    # Classes come first from here on, as NumPy is slow along a short last axis.
    ends = np.empty((2, classes, batch.rows))

    @np.errstate(over="ignore", invalid="ignore")
    def fill(rows: slice) -> None:
        chunk = batch[rows]
        variances = np.repeat(of_baseline[:, None], chunk.rows, axis=1)
        for rule in rules:
            variances += rule(chunk).T
        variances[~possible] = 0
        np.fmin(variances, _LARGEST_VARIANCE, out=variances)
        stated = np.ascontiguousarray(probabilities[rows].T)
        odds_against, variances = _against_the_rest(stated, variances)
        variances += of_correction

        # The odds may be `factors` times higher or lower: exp(z × standard error).
        factors = np.sqrt(np.abs(variances, out=variances), out=variances)
        factors *= z * np.sqrt(dependence)
        np.exp(factors, out=factors)
        low, high = ends[:, :, rows]
        np.minimum(_probabilities_of(odds_against * factors), stated, out=low)
        np.maximum(_probabilities_of(odds_against / factors), stated, out=high)

    map_threads(fill, row_chunks(batch.rows, fitted.chunk_rows(batch, _CELLS_AT_ONCE)))
    ends[:, ~possible] = 0
    return ends.transpose(2, 0, 1)


def _probabilities_of(odds_against: Floats) -> Floats:
    """Return 1 / (1 + odds against), in place."""
    odds_against += 1
    return np.reciprocal(odds_against, out=odds_against)


def _design_effect(fitted: Fitted) -> float:
    """Return the weight of rows that tells as much as one independent row."""
    return fitted.reference.dependence.design_effect(1.0) if fitted.reference else 1.0


def _baseline_variances(fitted: Fitted) -> Floats:
    """Return the variance of each class's log prior: 1 / its rows, unless the user gave it."""
    weights = fitted.summary.weights
    if fitted.settings.priors != "counted":
        return np.zeros(len(weights))
    return divide_or_zero(_design_effect(fitted), weights)


def _against_the_rest(probabilities: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """Return the odds against each class, and the variance of their log, from those of the scores.

    By the delta method it is v_k + Σ q_j² v_j, where q is the posterior among k's rivals j.
    """
    probabilities = np.maximum(probabilities, _LEAST_PROBABILITY)
    if len(probabilities) == 2:
        return probabilities[::-1] / probabilities, variances + variances[::-1]
    rest = _sums_of_others(probabilities)
    of_rivals = _sums_of_others(probabilities * probabilities * variances)
    of_rivals /= rest * rest
    of_rivals += variances
    rest /= probabilities
    return rest, of_rivals


def _sums_of_others(values: Floats) -> Floats:
    """Sum all rows but each one. Taking it from the total would lose the small ones' digits."""
    if len(values) <= _FEW_CLASSES:
        return (1 - np.eye(len(values))) @ values
    sums = np.zeros_like(values)
    np.cumsum(values[:-1], axis=0, out=sums[1:])
    sums[:-1] += np.cumsum(values[:0:-1], axis=0)[::-1]
    return sums
