"""A weight for each column of left-out evidence, and an offset for each class.

The weights w ≥ 0 and the offsets b minimise

    Σ_i weight_i × log loss(log shares + b + Σ_t w_t evidence_t(i))
      + Σ_k log loss(log shares + b, for class k)          one more row of each class: Laplace
      + Σ_kinds λ_kind |the kind's weights less their mean|² / 2
      + λ |each weight, or its kind's mean in its place|² / 2

The data choose each λ, by MacKay's rule. Scores here are classes by rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import add
from typing import NamedTuple

import numpy as np

from pusu.kernels import fold_threads, row_chunks
from pusu.kernels.arrays import Array, Flags, Floats, Indices, softmax
from pusu.tuned.constants import constants
from pusu.tuned.examples import Examples

ALONE = ""  # the kind of a column whose weight is drawn towards no other

_MOST_CLASSES_WITH_OFFSETS = 500  # with more, their Hessian would outlast all the rest
_HESSIAN_SIZE = 12_000  # rows times classes. It only steers the steps, so a sample serves
_MOST_STEPS = 50
_MOST_HALVINGS = 12
_STIFFEST = 1e5  # a ridge that stands for infinity
_STIFFEST_START = 30.0
_FASTEST_GROWTH = 10.0  # of a ridge, in one step


@dataclass(frozen=True)
class WeightFit:
    weights: Floats
    offsets: Floats
    ridges: dict[str, float] = field(default_factory=dict)  # by kind; that of the means under ALONE
    loss: float = np.inf  # the rows' summed log loss
    # Of the log loss over the weights, with the offsets following them.
    hessian: Floats | None = None


def class_scores(columns: Array, fit: WeightFit, examples: Examples) -> Floats:
    """Return classes by rows, from `columns` of shape (weights, classes - 1, rows)."""
    scores = np.zeros((examples.classes, len(examples.codes)))
    scores[1:] = np.tensordot(fit.weights.astype(np.float32), columns, 1)
    scores += (examples.log_shares + fit.offsets)[:, None]
    return scores


def probabilities_and_loss(scores: Floats, examples: Examples) -> tuple[Floats, float]:
    """Return the softmax of the scores, and the summed log loss."""
    scores = scores - scores.max(axis=0)
    probabilities = np.exp(scores)
    totals = probabilities.sum(axis=0)
    probabilities /= totals
    losses = np.log(totals) - scores.take(examples.true_places)
    return probabilities, float(examples.balanced_weights @ losses)


def fit_weights(
    columns: Array, kinds: Sequence[str], examples: Examples, start: WeightFit, tolerance: float
) -> WeightFit:
    """Take Newton steps from `start`, until one gains less than `tolerance` times the loss."""
    penalty = _Penalty(kinds, start.ridges)
    fit, probabilities = _evaluated(columns, start, examples)
    base_loss = -float(examples.balanced_weights @ examples.log_shares[examples.codes])
    for _ in range(_MOST_STEPS):
        model = _Quadratic.around(fit, columns, probabilities, examples)
        # Where little is gained, that may be luck. This doubt takes noise to weights of zero.
        doubt = constants().doubt * min(fit.loss / base_loss, 1)
        goal = penalty.tuned_minimum(model.hessian, model.gradient, fit.weights, doubt)
        step = goal - fit.weights
        offset_step = model.offset_step + model.offsets_per_weight @ step
        value = fit.loss + penalty.at(fit.weights)
        start = fit
        gain = 0.0
        # Halve the step for as long as that gains. With many classes the first step is far too
        # long, and though it may lower the loss, it leaves no curvature to find the way back by.
        for length in 0.5 ** np.arange(_MOST_HALVINGS):
            trial = WeightFit(start.weights + length * step, start.offsets + length * offset_step)
            trial, trial_probabilities = _evaluated(columns, trial, examples)
            trial_gain = value - trial.loss - penalty.at(trial.weights)
            if trial_gain > gain:
                fit = trial
                probabilities = trial_probabilities
                gain = trial_gain
            elif gain > 0:
                break
            if gain > 0 and examples.classes == 2:  # which saves a trial, and can find its way back
                break
        if penalty.is_settled and gain < 0.02 + tolerance * fit.loss:
            break
    return replace(fit, ridges=penalty.by_name(), hessian=model.hessian)


def _evaluated(columns: Array, fit: WeightFit, examples: Examples) -> tuple[WeightFit, Floats]:
    """Return the fit with its loss, and the examples' probabilities."""
    probabilities, loss = probabilities_and_loss(class_scores(columns, fit, examples), examples)
    loss -= np.log(softmax(examples.log_shares + fit.offsets) + 1e-300).sum()
    return replace(fit, loss=loss), probabilities


class _Quadratic(NamedTuple):
    """The loss to second order in the weights, with the offsets at their best for any weights."""

    gradient: Floats
    hessian: Floats
    offset_step: Floats  # while the weights stay
    offsets_per_weight: Floats  # classes by weights

    @classmethod
    def around(
        cls, fit: WeightFit, columns: Array, probabilities: Floats, examples: Examples
    ) -> _Quadratic:
        classes = examples.classes
        errors = (probabilities - examples.outcomes) * examples.balanced_weights
        gradient = np.tensordot(columns, errors[1:].astype(np.float32), 2).astype(np.float64)
        most = max(_HESSIAN_SIZE // classes, 1000)
        rows, weights = _informative_rows(probabilities, examples.balanced_weights, most)
        stated = probabilities.take(rows, axis=1)
        hessian, mixed = _covariances(columns, rows, stated, weights)
        if classes > _MOST_CLASSES_WITH_OFFSETS:
            return cls(gradient, hessian, np.zeros(classes), np.zeros((classes, len(columns))))

        rates = softmax(examples.log_shares + fit.offsets)
        stated = np.column_stack([stated, rates])  # the rows of Laplace's rule
        weights = np.append(weights, classes)
        offset_gradient = errors.sum(axis=1) + classes * rates - 1
        offset_hessian = np.diag(stated @ weights + 1e-3) - (stated * weights) @ stated.T
        offset_hessian += 1  # adding one number to all offsets changes nothing, so do not
        steps: Array = -np.linalg.solve(offset_hessian, np.column_stack([offset_gradient, mixed.T]))
        offset_step = steps[:, 0]
        offsets_per_weight = steps[:, 1:]
        gradient += mixed @ offset_step
        hessian += mixed @ offsets_per_weight
        return cls(gradient, hessian, offset_step, offsets_per_weight)


def _covariances(
    columns: Array, rows: Indices, probabilities: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Return the Hessian of the weights, and that of the weights by the offsets.

    Each is a sum over rows of a covariance, with the class drawn by the row's probabilities.
    """
    classes = len(probabilities)

    def of_chunk(chunk: slice) -> Floats:
        # The floor keeps clear of subnormal products, which are very slow.
        stated = np.maximum(probabilities[:, chunk], 1e-12).astype(np.float32)
        evidence = columns.take(rows[chunk], axis=2)
        if classes == 2:
            roots = np.sqrt(stated[0] * stated[1] * weights[chunk], dtype=np.float32)
            scaled = evidence[:, 0] * roots
            mixed = np.outer(scaled @ roots, [-1, 1])
        else:
            roots = np.sqrt(stated * weights[chunk], dtype=np.float32)
            scaled = np.zeros((len(columns), *stated.shape), np.float32)
            scaled[:, 1:] = evidence
            scaled -= np.einsum("tkn,kn->tn", evidence, stated[1:])[:, None]
            scaled *= roots
            mixed = np.einsum("tkn,kn->tk", scaled, roots)
        flat = scaled.reshape(len(columns), -1)
        return np.hstack([flat @ flat.T, mixed]).astype(np.float64)

    both = fold_threads(of_chunk, row_chunks(len(rows), 5000 // classes + 1), add)
    hessian, mixed = np.split(both, [len(columns)], axis=1)
    # Single precision may leave it just short of definite.
    return hessian + np.diag(np.diag(hessian) * 1e-5), mixed


def _informative_rows(probabilities: Floats, weights: Floats, most: int) -> tuple[Indices, Floats]:
    """Sample rows in proportion to their variance, with weights: sure ones add no curvature."""
    if len(weights) <= most:
        return np.arange(len(weights)), weights
    variances = 1 - (probabilities**2).sum(axis=0)
    variances += 0.05 * variances.mean() + 1e-12
    cumulative = np.cumsum(weights * variances)
    step = cumulative[-1] / most
    drawn = np.searchsorted(cumulative, (np.arange(most) + 0.5) * step)
    rows, draws = np.unique(drawn, return_counts=True)
    always_drawn = weights[rows] * variances[rows] > step
    return rows, np.where(always_drawn, weights[rows], draws * step / variances[rows])


class _Penalty:
    """Σ_j ridge_j |P_j x|² / 2, where each P_j projects on one kind's spread, or on the rest."""

    def __init__(self, kinds: Sequence[str], ridges: dict[str, float]) -> None:
        projections = {}
        for kind in dict.fromkeys(kinds):
            members = np.equal(kinds, kind).astype(np.float64)
            if kind != ALONE and members.sum() > 1:
                projections[kind] = np.diag(members) - np.outer(members, members) / members.sum()
        projections[ALONE] = np.eye(len(kinds)) - sum(projections.values())
        self._names = list(projections)
        self._projections = np.array(list(projections.values()))
        # New columns may have something to say, which a ridge near infinity would never let out.
        starts = [ridges.get(name, constants().least_ridge) for name in projections]
        self.ridges = np.minimum(starts, _STIFFEST_START)
        self.is_settled = False

    def by_name(self) -> dict[str, float]:
        return dict(zip(self._names, self.ridges.tolist(), strict=True))

    def _matrix(self) -> Floats:
        return np.tensordot(self.ridges, self._projections, 1)

    def at(self, point: Floats) -> float:
        return float(point @ self._matrix() @ point / 2)

    def tuned_minimum(
        self, hessian: Floats, gradient: Floats, point: Floats, doubt: float
    ) -> Floats:
        """Minimise the quadratic around `point` plus the penalty, whose ridges follow MacKay.

        ridge_j = (caution × the degrees of freedom in use in P_j + doubt) / |P_j x|²
        """
        target = hessian @ point - gradient
        # The quadratic holds only nearby, and would let a ridge run off on a flat stretch.
        highest = np.minimum(_FASTEST_GROWTH * self.ridges, _STIFFEST)
        for _ in range(3):
            matrix = hessian + self._matrix()
            point = _solve_nonnegative(matrix, target, point > 0)
            freedoms = np.tensordot(self._projections, np.linalg.solve(matrix, hessian), 2)
            squares = self._projections @ point @ point
            ridges = (constants().caution * freedoms + doubt) / (squares + 1e-12)
            # A ridge has done its work once it leaves next to no freedom.
            is_done = (freedoms < 0.1) | (highest == _STIFFEST)
            self.is_settled = bool(((ridges <= highest) | is_done).all())
            ridges = ridges.clip(constants().least_ridge, highest)
            if np.abs(np.log(ridges / self.ridges)).max(initial=0) < 0.1:
                return point
            self.ridges = ridges
        return _solve_nonnegative(hessian + self._matrix(), target, point > 0)


def _solve_nonnegative(matrix: Floats, target: Floats, free: Flags) -> Floats:
    """Minimise x'Ax/2 - b'x by block principal pivoting (Júdice and Pires, 1994).

    `free` is a guess at which variables are off their bound. SciPy's solver takes no guess, and
    from one Newton step to the next the guess is nearly right.
    """
    fewest_wrong = len(target) + 1
    patience = 3
    slack = 1e-10 * np.abs(target).max(initial=0)
    for _ in range(50 + len(target)):
        solution = np.zeros(len(target))
        solution[free] = np.linalg.solve(matrix[np.ix_(free, free)], target[free])
        would_rise = matrix @ solution < target - slack
        wrong = np.flatnonzero(np.where(free, solution < 0, would_rise))
        if not len(wrong):
            break
        patience -= 1
        if len(wrong) < fewest_wrong:
            fewest_wrong = len(wrong)
            patience = 3
        # Exchanging all at once is quick but may cycle. One at a time cannot.
        free[wrong if patience >= 0 else wrong[-1]] ^= True
    return np.maximum(solution, 0)
