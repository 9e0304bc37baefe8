"""The residual tables: what weighted counts cannot say, such as a sign that other columns reverse.

On the examples outside each fold, the parameters θ and the intercepts a minimise

    Σ_i weight_i × log loss(start_i + a + residual_θ(x_i)) + |θ|² / 2 + |a|² / 2

The prior is in the linear map from θ to the tables. Each example is then scored by the fold that
has not seen it, which makes the residual one more column of left-out evidence.

Scores here are examples by `width`: the classes, or with two just the log odds of the last.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container
from typing import NamedTuple

import numpy as np

from pusu.core.grids import Grid
from pusu.kernels import loops, map_threads
from pusu.kernels.arrays import Array, Codes, Floats, sums_at
from pusu.tuned.constants import constants
from pusu.tuned.design import Design, is_joint
from pusu.tuned.evidence import relative
from pusu.tuned.examples import Examples
from pusu.tuned.lbfgs import minimise
from pusu.tuned.regressors import Regressors
from pusu.tuned.shapes import bases_of


class Residual(NamedTuple):
    tables: dict[Grid, Floats]  # bins by classes, averaged over the folds
    mean: Floats  # by class: what those tables give the average row
    left_out: Array  # a column of the design: each example's score, less the mean


def fit_residuals(design: Design, monotone: Container[str]) -> list[Residual]:
    """Return the straight residual and the curved one, given the weights of the counts.

    Where the truth is a sum of many columns, lines are far more exact than curves can be.
    """
    examples = design.examples
    sizes = _expected_sizes(design)
    bins = {grid: design.bins(grid) for grid in sizes}
    weights = examples.balanced_weights
    totals = {grid: sums_at(bins[grid], weights, grid.size + 1)[:-1] for grid in bins}
    log_shares = examples.log_shares[:, None]
    evidence = design.scores - log_shares

    def fit(grids: list[Grid], curved: bool, deviation: float, offset_scale: float) -> Residual:
        bases = bases_of({grid: totals[grid] for grid in grids}, curved, monotone)
        deviations = {grid: deviation * sizes[grid] for grid in grids}
        regressors = Regressors.of(bases, deviations, bins, examples.width)
        return _cross_fitted(regressors, _to_width(log_shares + offset_scale * evidence), examples)

    c = constants()
    singles = [grid for grid in bins if not is_joint(grid)]
    return [
        fit(singles, curved=False, deviation=c.straight_deviation, offset_scale=0),
        fit(list(bins), curved=True, deviation=c.curved_deviation, offset_scale=c.offset_scale),
    ]


def _expected_sizes(design: Design) -> dict[Grid, float]:
    """Return how large each term's residual may be: about as the evidence that it corrects."""
    by_column = design.fit.weights**2 * [_variance(column) for column in design.columns]
    sharing = Counter(design.column_of.values())
    variances = {
        term.grid: by_column[design.column_of[key]] / sharing[design.column_of[key]]
        for key, term in design.terms.items()
    }
    typical = np.mean([variance for grid, variance in variances.items() if not is_joint(grid)])
    sizes = {}
    for grid, variance in variances.items():
        size = np.sqrt(constants().least_variance + (variance + typical) / 2)
        sizes[grid] = size / 2 if is_joint(grid) else size
    return sizes


def _variance(column: Array) -> float:
    """Return the variance of a column's log odds, averaged over all pairs of classes."""
    classes = len(column) + 1
    around_mean = column.var(axis=1).sum() - column.sum(axis=0).var() / classes
    return float(2 * around_mean / (classes - 1))


def _cross_fitted(regressors: Regressors, start: Floats, examples: Examples) -> Residual:
    folds = examples.residual_folds
    left_out = np.zeros(start.shape)

    def fit_without(fold: int) -> tuple[Floats, Floats]:
        rows = np.flatnonzero(folds != fold)
        weights = examples.balanced_weights[rows]
        loss = _LogLoss(examples.codes[rows], weights[:, None], examples.width)
        table = _fitted_table(regressors.on(rows), loss, start[rows])
        scores = np.zeros(start.shape)
        regressors.add_scores(table, scores)
        mean = weights @ scores[rows] / (weights.sum() or 1)
        left_out[folds == fold] = scores[folds == fold] - mean
        return table, mean

    fits = map_threads(fit_without, np.unique(folds).tolist(), "Fitting residuals")
    tables, means = zip(*fits, strict=True)
    return Residual(
        regressors.by_term(_by_class(np.mean(tables, axis=0))),
        _by_class(np.mean(means, axis=0)),
        relative(_by_class(left_out).T),
    )


def _fitted_table(regressors: Regressors, loss: _LogLoss, start: Floats) -> Floats:
    """Minimise the objective, over one vector of the intercepts and then θ."""
    width = regressors.width

    def objective(point: Floats) -> tuple[float, Floats]:
        scores = start + point[:width]
        regressors.add_scores(regressors.table(point[width:]), scores)
        value, errors = loss(scores)
        gradient = np.concatenate([np.einsum("rk->k", errors), regressors.transposed(errors)])
        gradient += point
        return value + float(point @ point) / 2, gradient

    variances = loss.variances(start.copy()) / 2  # they fall as the fit grows surer
    curvature = [variances.sum(axis=0), regressors.transposed(variances, squared=True)]
    point = minimise(objective, np.concatenate(curvature) + 1, constants().tolerance)
    return regressors.table(point[width:])


def _to_width(scores: Floats) -> Floats:
    """Turn classes by examples into examples by `width`."""
    if len(scores) == 2:
        return (scores[1] - scores[0])[:, None]
    return np.ascontiguousarray(scores.T)


def _by_class(scores: Floats) -> Floats:
    """Turn a last axis of `width` into one of the classes."""
    return scores * [-0.5, 0.5] if scores.shape[-1] == 1 else scores


class _LogLoss:
    """The weighted log loss of some rows, and its gradient by their scores."""

    def __init__(self, codes: Codes, weights: Floats, width: int) -> None:
        self._weights = weights
        self._is_binary = width == 1
        self._is_last = (codes == 1)[:, None]
        self._true_places = np.arange(len(codes)) * width + codes

    def probabilities(self, scores: Floats) -> Floats:
        """Turn scores into probabilities. The scores are overwritten."""
        if self._is_binary:
            return 1 / (1 + np.exp(-scores.clip(-30, 30, out=scores)))
        loops.softmax(scores)
        return scores

    def variances(self, scores: Floats) -> Floats:
        stated = self.probabilities(scores)
        return self._weights * stated * (1 - stated)

    def __call__(self, scores: Floats) -> tuple[float, Floats]:
        errors = self.probabilities(scores)
        if self._is_binary:
            errors -= self._is_last
            of_true_class = 1 - np.abs(errors[:, 0])
        else:
            of_true_class = errors.take(self._true_places)
            errors.reshape(-1)[self._true_places] -= 1
        errors *= self._weights
        return -float(self._weights[:, 0] @ np.log(of_true_class + 1e-300)), errors
