"""Weights of zero or more for columns of evidence, and an offset for each class."""

from __future__ import annotations

from dataclasses import dataclass, replace
from operator import add

import numpy as np

from pusu.kernels import fold_threads, row_chunks
from pusu.kernels.arrays import Array, Floats, Indices
from pusu.tuned.examples import Examples
from pusu.tuned.nonnegative import solve_nonnegative

# A column's group says what its weight is drawn towards: from 0 up, the mean of its group.
ALONE, PAIRED = -1, -2

_RIDGE, _OFFSET_RIDGE, _PAIR_PENALTY = 0.3, 0.1, 1.0
# Left-out evidence comes from the other rows' labels, so chance gains more than it would seem to.
_CAUTION = 1.5
_MOST_CLASSES_WITH_OFFSETS = 100
_CURVATURE_CELLS = 24_000


@dataclass(frozen=True)
class Fit:
    weights: Floats
    offsets: Floats
    pooling: float = 3.0  # the ridge towards a group's mean
    loss: float = np.inf  # the summed log loss, without the penalties
    freedom: float = 0.0  # how many weights the data were free to choose, in effect

    def extended(self, columns: int) -> Fit:
        return replace(self, weights=np.append(self.weights, np.zeros(columns)))


def class_scores(design: Array, fit: Fit, examples: Examples) -> Floats:
    """Classes by rows, from a design of shape (columns, classes - 1, rows)."""
    scores = np.zeros((examples.classes, len(examples.codes)))
    scores[1:] = np.tensordot(fit.weights.astype(np.float32), design, 1)
    return scores + (examples.log_shares + fit.offsets)[:, None]


def chances_and_loss(scores: Floats, codes: Array, influence: Floats) -> tuple[Floats, float]:
    scores = scores - scores.max(axis=0)
    chances = np.exp(scores)
    totals = chances.sum(axis=0)
    chances /= totals
    return chances, float(influence @ (np.log(totals) - scores[codes, np.arange(len(codes))]))


def _telling_rows(chances: Floats, influence: Floats, most: int) -> tuple[Indices, Floats]:
    """Rows in proportion to their doubt, with weights: the sure ones add no curvature."""
    if len(influence) <= most:
        return np.arange(len(influence)), influence
    doubt = 1 - (chances**2).sum(axis=0)
    doubt += 0.05 * doubt.mean() + 1e-12
    reach = np.cumsum(influence * doubt)
    step = reach[-1] / most
    rows, draws = np.unique(
        np.searchsorted(reach, (np.arange(most) + 0.5) * step), return_counts=True
    )
    return rows, np.where(
        influence[rows] * doubt[rows] > step, influence[rows], draws * step / doubt[rows]
    )


def _curvature(design: Array, chances: Floats, influence: Floats, offsets: int) -> Floats:
    columns, classes = len(design), len(chances)
    rows, shares = _telling_rows(chances, influence, max(_CURVATURE_CELLS // classes, 1000))

    def of_chunk(chunk: slice) -> Floats:
        own = chances[:, rows[chunk]].astype(np.float32)
        spread = np.zeros((columns + offsets, *own.shape), np.float32)
        spread[:columns, 1:] = design.take(rows[chunk], axis=2)
        spread[columns:] = np.eye(offsets, classes, dtype=np.float32)[:, :, None]
        if classes == 2:
            spread = (spread[:, 1] - spread[:, 0]) * np.sqrt(
                own[0] * own[1] * shares[chunk], dtype=np.float32
            )
        else:
            spread -= np.einsum("tkn,kn->tn", spread, own)[:, None]
            # Tiny chances would make subnormal products, which are very slow.
            spread *= np.sqrt(np.maximum(own, 1e-12) * shares[chunk], dtype=np.float32)
        flat = spread.reshape(len(spread), -1)
        return (flat @ flat.T).astype(np.float64)

    found = fold_threads(of_chunk, row_chunks(len(rows), 5000 // classes + 1), add)
    return found + np.diag(np.diag(found) * 1e-6)  # float32 may leave it just short of definite


class _Penalty:
    """x'Ax/2 + slope'x over the weights and then the offsets."""

    def __init__(self, groups: Indices, offsets: int) -> None:
        groups = np.append(groups, np.full(offsets, ALONE))
        together = (groups[:, None] == groups) & (groups >= 0)
        means = together / np.maximum(together.sum(axis=1), 1)
        self.spread = np.diag(groups >= 0) - means  # takes each weight's distance from its mean
        self.bounded = np.arange(len(groups)) < len(groups) - offsets
        self.slope = _PAIR_PENALTY * (groups == PAIRED)
        self._fixed = _RIDGE * means + np.diag(
            (groups < 0) * np.where(self.bounded, _RIDGE, _OFFSET_RIDGE)
        )

    def matrix(self, pooling: float) -> Floats:
        return self._fixed + pooling * self.spread

    def at(self, point: Floats, pooling: float) -> float:
        return float(point @ (self.matrix(pooling) @ point / 2 + self.slope))

    def likeliest_pooling(self, point: Floats, curvature: Floats, pooling: float) -> float:
        """MacKay's rule: the degrees of freedom that are used, over the spread that they gave."""
        if not self.spread.any():
            return pooling
        pulled = np.trace(np.linalg.solve(curvature + self.matrix(pooling), self.spread))
        freedom = np.trace(self.spread) - pooling * pulled
        return float(np.clip(_CAUTION * freedom / (point @ self.spread @ point + 1e-12), 1, 1e4))


def fit_weights(design: Array, groups: Indices, examples: Examples, start: Fit) -> Fit:
    """Minimise the penalised log loss by Newton steps, while the data choose the ridge."""
    columns, influence = len(design), examples.influence
    offsets = examples.classes * (examples.classes <= _MOST_CLASSES_WITH_OFFSETS)
    penalty, pooling = _Penalty(groups, offsets), start.pooling
    point = np.append(start.weights, start.offsets[:offsets])

    def fit_at(point: Floats) -> Fit:
        return Fit(point[:columns], point[columns:] if offsets else start.offsets, pooling)

    def assess(point: Floats) -> tuple[Floats, float]:
        scores = class_scores(design, fit_at(point), examples)
        return chances_and_loss(scores, examples.codes, influence)

    chances, loss = assess(point)
    for _ in range(40):
        errors = (chances - examples.outcomes) * influence
        slope = np.tensordot(design, errors[1:].astype(np.float32), 2)
        slope = np.append(slope, errors.sum(axis=1)[:offsets]) + penalty.slope
        curvature = _curvature(design, chances, influence, offsets)
        target, goal, before = curvature @ point - slope, point, pooling
        for _ in range(3):
            goal = solve_nonnegative(
                curvature + penalty.matrix(pooling), target, penalty.bounded, goal > 0
            )
            earlier, pooling = pooling, penalty.likeliest_pooling(goal, curvature, pooling)
            if 0.8 < pooling / earlier < 1.25:
                break
        pooling, step = earlier, 1.0
        current = loss + penalty.at(point, pooling)
        while step > 1e-3:
            trial = point + step * (goal - point)
            trial_chances, trial_loss = assess(trial)
            if (gain := current - trial_loss - penalty.at(trial, pooling)) > 0:
                point, chances, loss = trial, trial_chances, trial_loss
                break
            step /= 2
        if gain < 0.02 + 2e-4 * loss and 0.8 < pooling / before < 1.25:
            break
    free = np.flatnonzero((point > 0) | ~penalty.bounded)
    own, whole = (matrix[np.ix_(free, free)] for matrix in (curvature, penalty.matrix(pooling)))
    freedom = np.diag(np.linalg.solve(own + whole, own))[free < columns].sum()
    return replace(fit_at(point), loss=loss, freedom=float(freedom))


def shrunk(fit: Fit, examples: Examples) -> Fit:
    """Towards the base rate, as far as chance alone could have gained what the weights did."""
    gain = -float(examples.influence @ examples.log_shares[examples.codes]) - fit.loss
    kept = max(1 - (_CAUTION * fit.freedom / gain) ** 2, 0) if gain > 0 else 0
    return replace(fit, weights=fit.weights * kept, offsets=fit.offsets * kept)
