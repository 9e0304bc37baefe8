"""Answering only the sure rows, so that the error among the answers stays within a limit."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Batch, Coded
from pusu.core.fitted import Fitted
from pusu.core.grids import GridLayout, Levels
from pusu.core.terms import Lookup
from pusu.errors import DataError, notify
from pusu.kernels.arrays import Array, Codes, Flags, Floats, is_sparse
from pusu.metrics.ranking import isotonic

_CONFIDENCES = np.r_[0, 1 / (1 + np.exp(-np.r_[-6:10:0.04, 10:37:0.5]))]  # even in log odds


class Coverage:
    """Counts the rows, and the wrong answers among them, by the confidence of the answer."""

    def __init__(self) -> None:
        self._counts = np.zeros((3, len(_CONFIDENCES)))  # all, the wrong, the wrong expected

    def add(self, codes: Codes, probabilities: Floats, weights: Floats) -> None:
        """Count a batch. A negative code is no label, and one past the last class is wrong."""
        weights = weights * (codes >= 0)
        confidence = probabilities.max(axis=1)
        steps = np.searchsorted(_CONFIDENCES, confidence, "right") - 1
        wrong = probabilities.argmax(axis=1) != codes
        self._counts[0] += np.bincount(steps, weights, len(_CONFIDENCES))
        self._counts[1] += np.bincount(steps, weights * wrong, len(_CONFIDENCES))
        self._counts[2] += np.bincount(steps, weights * (1 - confidence), len(_CONFIDENCES))

    def steps(self, rows_per_weight: float) -> Floats:
        """Return a falling confidence, the rows that reach it, and the wrong among those."""
        return self._reached(rows_per_weight)[:3]

    def cautious_steps(self, rows_per_weight: float) -> Floats:
        """Return `steps` with no fewer wrong than the model expects, for rows that are few."""
        confidence, answered, wrong, expected = self._reached(rows_per_weight)
        return np.array([confidence, answered, np.maximum(wrong, expected)])

    def _reached(self, rows_per_weight: float) -> Floats:
        filled = np.flatnonzero(self._counts[0])[::-1]
        reached = rows_per_weight * self._counts[:, filled].cumsum(axis=1)
        return np.vstack([_CONFIDENCES[filled], reached])


class Step(NamedTuple):
    """The rows whose likeliest class reaches a confidence."""

    confidence: float
    answered: float  # their share of all rows
    error: float  # among them


def lowest_step(coverage: Floats, max_error: float) -> Step | None:
    """Return the lowest confidence at which the answers are within the limit, if there is one."""
    confidence, answered, wrong = coverage
    within = np.flatnonzero(_supported_errors(coverage) <= max_error)
    if not len(within):
        return None
    last = within[-1]
    least = 0.0 if last == len(confidence) - 1 else float(confidence[last])
    return Step(least, float(answered[last] / answered[-1]), float(wrong[last] / answered[last]))


def _supported_errors(coverage: Floats) -> Floats:
    """Return (wrong + 1) / (answered + 1), so that a few lucky rows promise nothing."""
    _, answered, wrong = coverage
    return (wrong + 1) / (answered + 1)


def _confidence_of_one_answer(coverage: Floats, max_error: float) -> float:
    """Return the confidence from which an answer is within the limit by itself.

    That is 1 - max_error, or more where the measured rows show the model to be too sure.
    """
    rows, wrong = np.diff(coverage[1:], prepend=0)
    filled = rows > 0
    errors = isotonic(wrong[filled] / rows[filled], rows[filled])
    within = coverage[0, filled][errors <= max_error]
    return max(1 - max_error, float(within.min(initial=1)))


@dataclass(frozen=True)
class Abstention:
    """The confidence that an answer needs.

    Among rows like the validated ones, very sure answers make up for less sure ones, so the limit
    holds on average. Nothing says how many rows will have gaps, so each of those must be within
    the limit by itself.
    """

    fitted: Fitted
    usual: float
    with_gaps: float

    @classmethod
    def of(cls, fitted: Fitted, max_error: float) -> Abstention:
        if isinstance(max_error, bool) or not isinstance(max_error, Real) or not 0 < max_error < 1:
            raise DataError(f"max_error is {max_error!r}, but must be a share between 0 and 1.")
        validation = fitted.validation
        if validation is None:
            raise DataError(
                "max_error needs the model's validation, and this model has none. Train it with "
                "validate=True, or with `pusu train`."
            )
        coverage = validation.coverage
        step = lowest_step(coverage, max_error)
        if step is None:
            lowest = math.ceil(1e4 * _supported_errors(coverage).min()) / 1e4
            raise DataError(
                f"max_error={max_error:g} cannot be met: on its {validation.rows:,} "
                f"validated rows, the model's surest answers support no less than {lowest:g}. "
                "Allow that much, or train on more rows."
            )
        if validation.caveats:
            notify("max_error may not hold: the model's validation has a warning.")
        alone = max(step.confidence, _confidence_of_one_answer(coverage, max_error))
        if not validation.coverage_holds:
            notify(
                "The model has been updated since it was validated, or was validated without its "
                "priors. So each answer must be within max_error by itself, and fewer are given."
            )
            return cls(fitted, alone, alone)
        return cls(fitted, step.confidence, alone)

    def apply(self, labels: Array, probabilities: Floats, batch: Batch) -> Array:
        """Return the labels, with None for each row whose likeliest class is not sure enough."""
        needed = np.where(_has_gaps(self.fitted, batch), self.with_gaps, self.usual)
        answers = labels.astype(object)
        answers[probabilities.max(axis=1) < needed] = None
        return answers


def _has_gaps(fitted: Fitted, batch: Batch) -> Flags:
    """Flag the rows with a blank, an unknown column, or a category that the model has not seen."""
    gaps = np.zeros(batch.rows, np.bool_)
    for values in batch.features.values():
        if isinstance(values, Coded):
            gaps |= values.codes < 0
        elif isinstance(values, np.ndarray):  # an empty text has a blank length
            gaps |= np.isnan(values)
    if batch.block is not None:
        ones = np.ones(batch.block.shape[1])
        gaps |= np.isnan(batch.block @ ones if is_sparse(batch.block) else batch.block.sum(axis=1))
    for term in fitted.terms:
        if isinstance(term, Lookup) and isinstance(term.layout, GridLayout):
            for axis in term.layout.axes.values():
                if isinstance(axis, Levels):
                    gaps |= axis.bins_by_code(batch)[batch.category(axis.feature).codes] < 0
    return gaps
