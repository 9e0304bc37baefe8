"""The residual tables: what weighted counts cannot say, such as a sign that other columns reverse.

On the rows outside each fold, the parameters θ and the intercepts a minimise

    Σ_i weight_i × log loss(offset_i + a + residual_θ(x_i)) + |θ|² / 2 + |a|² / 2

The prior is in the linear map from θ to the tables, which `shapes.py` builds.

Scores here are rows by `width`: the classes, or with two classes just the log odds of the last.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pusu.kernels import loops, map_threads
from pusu.kernels.arrays import Floats, Indices
from pusu.tuned.constants import constants
from pusu.tuned.examples import Examples
from pusu.tuned.lbfgs import minimise
from pusu.tuned.shapes import BinBlock, Regressors


class Residuals(NamedTuple):
    table: Floats  # the block's, averaged over the folds
    mean: Floats  # by `width`: what that table gives the average row
    left_out: Floats  # each example's score, less the mean, by the fold that has not seen it


def fit_residuals(block: BinBlock, offsets: Floats, examples: Examples) -> Residuals:
    """Fit the residuals once without each fold. `offsets` is examples by `width`."""
    folds = examples.residual_folds
    left_out = np.zeros(offsets.shape)

    def fit_without(fold: int) -> tuple[Floats, Floats]:
        rows = np.flatnonzero(folds != fold)
        weights = examples.balanced_weights[rows]
        loss = _LogLoss(examples.codes[rows], weights[:, None], examples.width)
        table = _fit(block.regressors(rows), loss, offsets[rows])
        scores = block.scores(table)
        mean = weights @ scores[rows] / (weights.sum() or 1)
        left_out[folds == fold] = scores[folds == fold] - mean
        return table, mean

    fits = map_threads(fit_without, np.unique(folds).tolist(), "Fitting residuals")
    tables, means = zip(*fits, strict=True)
    return Residuals(sum(tables) / len(fits), np.mean(means, axis=0), left_out)


def _fit(regressors: Regressors, loss: _LogLoss, offsets: Floats) -> Floats:
    """Minimise the objective, over one vector of the intercepts and then θ. Return the table."""
    width = offsets.shape[1]

    def objective(point: Floats) -> tuple[float, Floats]:
        scores = offsets + point[:width]
        regressors.add_scores(point[width:], scores)
        value, errors = loss(scores)
        gradient = np.concatenate([np.einsum("rk->k", errors), regressors.gradient(errors)])
        gradient += point
        return value + float(point @ point) / 2, gradient

    variances = loss.variances(offsets.copy()) * constants().flatter
    curvature = np.concatenate([variances.sum(axis=0), regressors.curvature(variances)]) + 1
    point = minimise(objective, curvature, constants().tolerance, constants().steps)
    return regressors.table(point[width:])


class _LogLoss:
    """The weighted log loss of some rows, and its gradient by their scores."""

    def __init__(self, codes: Indices, weights: Floats, width: int) -> None:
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
