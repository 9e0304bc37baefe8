"""Weights of zero or more for columns of evidence, and an offset for each class."""

from __future__ import annotations

from dataclasses import dataclass, replace
from operator import add

import numpy as np

from pusu.kernels import fold_threads, row_chunks
from pusu.kernels.arrays import Array, Floats, Indices
from pusu.tuned.examples import Examples
from pusu.tuned.solvers import solve_nonnegative

# A column's group says what its weight is drawn towards: 0 for these, else its group's mean.
ALONE = "alone"
_SPARSE = "interaction"  # these also have an L1 penalty

_RIDGE, _OFFSET_RIDGE, _LASSO = 0.3, 0.1, 1.0
# Left-out evidence comes from the other rows' labels, so chance gains more than it would seem to.
_CAUTION = 1.5
_LUCK = 1.0  # in log loss: what chance gains beyond that, now and then
_TINY = 20  # rows, at which the weights are halved: so few leave them mostly unknown
_MOST_CLASSES_WITH_OFFSETS = 100
_HESSIAN_SIZE = 12_000


@dataclass(frozen=True)
class WeightFit:
    weights: Floats
    offsets: Floats
    pooling: float = 3.0  # the ridge towards a group's mean
    loss: float = np.inf  # the summed log loss, without the penalties
    freedom: float = 0.0  # how many weights the data were free to choose, in effect
    hessian: Floats | None = None  # of the log loss alone, over the weights and then the offsets


def class_scores(design: Array, fit: WeightFit, examples: Examples) -> Floats:
    """Return classes by rows, from a design of shape (columns, classes - 1, rows)."""
    scores = np.zeros((examples.classes, len(examples.codes)))
    scores[1:] = np.tensordot(fit.weights.astype(np.float32), design, 1)
    return scores + (examples.log_shares + fit.offsets)[:, None]


def probabilities_and_loss(scores: Floats, examples: Examples) -> tuple[Floats, float]:
    """Return the softmax of scores that are classes by rows, and the summed log loss."""
    codes, weights = examples.codes, examples.balanced_weights
    scores = scores - scores.max(axis=0)
    probabilities = np.exp(scores)
    totals = probabilities.sum(axis=0)
    probabilities /= totals
    return probabilities, float(weights @ (np.log(totals) - scores[codes, np.arange(len(codes))]))


def _informative_rows(probabilities: Floats, weights: Floats, most: int) -> tuple[Indices, Floats]:
    """Sample rows in proportion to their variance, with weights: sure ones add no curvature."""
    if len(weights) <= most:
        return np.arange(len(weights)), weights
    variance = 1 - (probabilities**2).sum(axis=0)
    variance += 0.05 * variance.mean() + 1e-12
    reach = np.cumsum(weights * variance)
    step = reach[-1] / most
    rows, draws = np.unique(
        np.searchsorted(reach, (np.arange(most) + 0.5) * step), return_counts=True
    )
    return rows, np.where(
        weights[rows] * variance[rows] > step, weights[rows], draws * step / variance[rows]
    )


def _hessian(design: Array, probabilities: Floats, weights: Floats, offsets: int) -> Floats:
    """Return the log loss's Hessian over the weights and offsets, from a sample of the rows."""
    columns, classes = len(design), len(probabilities)
    rows, shares = _informative_rows(probabilities, weights, max(_HESSIAN_SIZE // classes, 1000))

    def of_chunk(chunk: slice) -> Floats:
        stated = probabilities[:, rows[chunk]].astype(np.float32)
        spread = np.zeros((columns + offsets, *stated.shape), np.float32)
        spread[:columns, 1:] = design.take(rows[chunk], axis=2)
        spread[columns:] = np.eye(offsets, classes, dtype=np.float32)[:, :, None]
        if classes == 2:
            spread = (spread[:, 1] - spread[:, 0]) * np.sqrt(
                stated[0] * stated[1] * shares[chunk], dtype=np.float32
            )
        else:
            spread -= np.einsum("tkn,kn->tn", spread, stated)[:, None]
            # Tiny probabilities would make subnormal products, which are very slow.
            spread *= np.sqrt(np.maximum(stated, 1e-12) * shares[chunk], dtype=np.float32)
        flat = spread.reshape(len(spread), -1)
        return (flat @ flat.T).astype(np.float64)

    found = fold_threads(of_chunk, row_chunks(len(rows), 5000 // classes + 1), add)
    return found + np.diag(np.diag(found) * 1e-6)  # float32 may leave it just short of definite


class _Penalty:
    """x'Ax/2 + lasso'x over the weights and then the offsets."""

    def __init__(self, groups: Array, offsets: int) -> None:
        groups = np.append(groups, np.full(offsets, ALONE))
        pooled = ~np.isin(groups, (ALONE, _SPARSE))
        together = (groups[:, None] == groups) & pooled
        means = together / np.maximum(together.sum(axis=1), 1)
        self.spread = np.diag(pooled) - means  # takes each weight's distance from its mean
        self.bounded = np.arange(len(groups)) < len(groups) - offsets
        self.lasso = _LASSO * (groups == _SPARSE)
        self._fixed = _RIDGE * means + np.diag(
            ~pooled * np.where(self.bounded, _RIDGE, _OFFSET_RIDGE)
        )

    def matrix(self, pooling: float) -> Floats:
        return self._fixed + pooling * self.spread

    def at(self, point: Floats, pooling: float) -> float:
        return float(point @ (self.matrix(pooling) @ point / 2 + self.lasso))

    def likeliest_pooling(self, point: Floats, hessian: Floats, pooling: float) -> float:
        """Apply MacKay's rule: the degrees of freedom in use, over the spread that they gave."""
        if not self.spread.any():
            return pooling
        pulled = np.trace(np.linalg.solve(hessian + self.matrix(pooling), self.spread))
        freedom = np.trace(self.spread) - pooling * pulled
        return float(np.clip(_CAUTION * freedom / (point @ self.spread @ point + 1e-12), 1, 1e4))


def fit_weights(
    design: Array, groups: Array, examples: Examples, start: WeightFit, tolerance: float
) -> WeightFit:
    """Minimise the penalised log loss by Newton steps, while the data choose the ridge."""
    columns, weights = len(design), examples.balanced_weights
    offsets = examples.classes * (examples.classes <= _MOST_CLASSES_WITH_OFFSETS)
    penalty, pooling = _Penalty(groups, offsets), start.pooling
    point = np.append(start.weights, start.offsets[:offsets])

    def fit_at(point: Floats) -> WeightFit:
        return WeightFit(point[:columns], point[columns:] if offsets else start.offsets, pooling)

    def evaluate(point: Floats) -> tuple[Floats, float]:
        scores = class_scores(design, fit_at(point), examples)
        return probabilities_and_loss(scores, examples)

    probabilities, loss = evaluate(point)
    for _ in range(40):
        errors = (probabilities - examples.outcomes) * weights
        gradient = np.tensordot(design, errors[1:].astype(np.float32), 2)
        gradient = np.append(gradient, errors.sum(axis=1)[:offsets]) + penalty.lasso
        hessian = _hessian(design, probabilities, weights, offsets)
        target, goal, before = hessian @ point - gradient, point, pooling
        for _ in range(3):
            goal = solve_nonnegative(
                hessian + penalty.matrix(pooling), target, penalty.bounded, goal > 0
            )
            earlier, pooling = pooling, penalty.likeliest_pooling(goal, hessian, pooling)
            if 0.8 < pooling / earlier < 1.25:
                break
        pooling, step = earlier, 1.0
        current = loss + penalty.at(point, pooling)
        while step > 1e-3:
            trial = point + step * (goal - point)
            trial_probabilities, trial_loss = evaluate(trial)
            if (gain := current - trial_loss - penalty.at(trial, pooling)) > 0:
                point, probabilities, loss = trial, trial_probabilities, trial_loss
                break
            step /= 2
        if gain < 0.02 + tolerance * loss and 0.8 < pooling / before < 1.25:
            break
    free = np.flatnonzero((point > 0) | ~penalty.bounded)
    data, prior = (matrix[np.ix_(free, free)] for matrix in (hessian, penalty.matrix(pooling)))
    freedom = float(np.diag(np.linalg.solve(data + prior, data))[free < columns].sum())
    return replace(fit_at(point), loss=loss, freedom=freedom, hessian=hessian)


def shrunk(fit: WeightFit, examples: Examples) -> WeightFit:
    """Shrink the weights as far as chance alone could have gained what they did."""
    gain = -float(examples.balanced_weights @ examples.log_shares[examples.codes]) - fit.loss
    kept = max(1 - ((_CAUTION * fit.freedom + _LUCK) / gain) ** 2, 0) if gain > 0 else 0
    kept /= 1 + (_TINY / examples.weights.sum()) ** 2
    laplace = np.log1p(1 / examples.totals)  # nine rows of ten do not make a base rate of 90%
    offsets = fit.offsets * kept + (laplace - laplace.mean()) * (1 - kept)
    return replace(fit, weights=fit.weights * kept, offsets=offsets)
