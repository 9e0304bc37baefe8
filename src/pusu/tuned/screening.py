"""The one test that a ratio, a pair, a triple or a cross must pass to become a term.

A candidate puts the rows in bins. Each row is given what the *other* rows of its bin say of the
model's error there, and the candidate's gain is how far that agrees with the row's own error:

    gain = Σ_bins ((Σ_i error_i)² - Σ_i error_i²) / (Σ_i variance_i + 1)

So no row vouches for itself. Where whole folds are left out, i runs over the folds.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from pusu.core.learner import LEFT_OUT_FOLDS
from pusu.kernels import loops, map_threads, row_chunks
from pusu.kernels.arrays import Array, Codes, Floats, Indices, starts_of
from pusu.tuned.constants import constants
from pusu.tuned.examples import Examples
from pusu.tuned.weights import probabilities_and_loss

Candidate = TypeVar("Candidate")

_FEW_BINS = 1024  # so many are kept even if most are empty
_SPARSEST = 64  # bins to a row
_MOST_AT_ONCE = 16  # candidates
_MOST_SUMS = 4_000_000  # in all the bins of those


class Binned(NamedTuple):
    """The examples' bins in a candidate, from 0 to below `size`."""

    bins: Codes
    size: int

    def crossed(self, other: Binned) -> Binned:
        """Return the bins of both together. Of very many, only those that occur are kept."""
        size = self.size * other.size
        if size <= max(len(self.bins), _FEW_BINS):
            return Binned(self.bins * np.int32(other.size) + other.bins, size)
        return Binned.occurring(self.bins * np.int64(other.size) + other.bins, size)

    @classmethod
    def occurring(cls, bins: Array, size: int) -> Binned:
        """Renumber the bins that occur. Unless they are very many, that needs no sort."""
        if size > _SPARSEST * len(bins):
            return cls.of_values(bins)
        occurs = np.zeros(size, bool)
        occurs[bins] = True
        occurring = np.flatnonzero(occurs)
        numbers = np.empty(size, np.int32)
        numbers[occurring] = np.arange(len(occurring))
        return cls(numbers[bins], len(occurring))

    @classmethod
    def of_values(cls, values: Array) -> Binned:
        distinct, bins = np.unique(values, return_inverse=True)
        return cls(bins.astype(np.int32), len(distinct))


class Gains(NamedTuple):
    """Some candidates' gains. By chance, gain + mean is about a chi-square times `scale`."""

    gains: Floats
    means: Floats
    scales: Floats

    def less(self, inherited: Floats | float) -> Gains:
        """Return the gains without what a part of each candidate would gain by itself."""
        return self._replace(gains=self.gains - np.maximum(inherited, 0))

    def p_values(self) -> Floats:
        from scipy.special import chdtrc  # SciPy is slow to import

        freedoms = np.maximum(self.means / self.scales, 1)
        return chdtrc(freedoms, np.maximum(self.gains + self.means, 0) / self.scales)


class Screen:
    """Tests candidates against the errors of a model's left-out scores."""

    def __init__(self, scores: Floats, examples: Examples) -> None:
        probabilities, self.loss = probabilities_and_loss(scores, examples)
        self._examples = examples
        used = slice(examples.classes - examples.width, None)
        errors = (examples.outcomes - probabilities)[used]
        variances = (probabilities * (1 - probabilities))[used]
        observation = 1 if examples.removed is None else examples.removed
        squares = errors**2 * (observation * examples.balanced_weights / examples.weights)
        by_row = np.vstack([errors, variances, squares]) * examples.balanced_weights
        # An example may stand for several observations, each with its part of the square.
        fourths = np.split(by_row, 3)[2] ** 2 * (observation / examples.weights)
        by_row = np.vstack([by_row, fourths])
        self._by_row = np.ascontiguousarray(by_row.T)

    def gains(
        self, candidates: Sequence[Candidate], binned: Callable[[Candidate], Binned]
    ) -> Gains:
        if not candidates:
            return Gains(np.zeros(0), np.zeros(0), np.zeros(0))
        rows, sums_per_bin = self._by_row.shape
        at_once = _MOST_SUMS // (max(rows, _FEW_BINS) * sums_per_bin)
        chunks = row_chunks(len(candidates), min(max(at_once, 1), _MOST_AT_ONCE))
        moments = map_threads(
            lambda chunk: self._moments(list(map(binned, candidates[chunk]))),
            chunks,
            "Finding interactions",
        )
        gains, mean, half_variance = np.hstack(moments)
        if self._examples.width > 1:
            # An error mostly shows in two classes, which then repeat each other.
            half_variance *= 1.5
        scale = np.maximum(half_variance, 1e-100) / np.maximum(mean, 1e-50)  # Satterthwaite's
        return Gains(gains, mean, scale)

    def _moments(self, candidates: Sequence[Binned]) -> Floats:
        """Return each candidate's gain, and the mean and half variance of its chi-square."""
        if self._examples.folds is None:
            sums = _sums_by_bin(candidates, self._by_row)
        else:
            sums = self._sums_over_folds(candidates, Binned(self._examples.folds, LEFT_OUT_FOLDS))
        errors, variances, squares, fourths = np.split(sums, 4, axis=1)
        precisions = 1 / (variances + 1)
        # By chance, a bin's gain has a variance of 2 × precision² × Σ over pairs of their squares.
        half_variances = np.maximum(squares**2 - fourths, 0) * precisions**2
        by_bin = [
            np.einsum("bk,bk->b", errors**2 - squares, precisions),
            np.einsum("bk->b", np.sqrt(half_variances)),
            np.einsum("bk->b", half_variances),
        ]
        starts = starts_of([candidate.size for candidate in candidates])
        return np.add.reduceat(by_bin, starts[:-1], axis=1)

    def _sums_over_folds(self, candidates: Sequence[Binned], folds: Binned) -> Floats:
        """Return each bin's sums, with its rows of one fold, a cell, in the place of one row."""
        sums = []
        for candidate in candidates:
            cells = candidate.crossed(folds)
            errors, variances, _, _ = np.split(_sums_by_bin([cells], self._by_row), 4, axis=1)
            squares = errors**2
            by_cell = np.hstack([errors, variances, squares, squares**2])
            bin_of_cell = np.zeros(cells.size, np.int32)  # an empty cell adds nothing anywhere
            bin_of_cell[cells.bins] = candidate.bins
            sums.append(_sums_by_bin([Binned(bin_of_cell, candidate.size)], by_cell))
        return np.vstack(sums)

    def discoveries(self, tested: Gains) -> Indices:
        """Return the worthwhile candidates that pass Benjamini and Hochberg's rule, best first.

        The more of them are clearly real, the less proof the next needs.
        """
        gains = tested.gains
        p_values = tested.p_values()
        order = np.argsort(p_values, kind="stable")
        rate = constants().false_discovery_rate
        # A false term does harm only where it has few rows to be weighed on.
        rate *= np.clip(self._examples.weights.sum() / constants().enough_rows / 8, 1 / 6, 1)
        bounds = rate * np.arange(1, len(order) + 1) / max(len(order), 1)
        passed = order[: np.flatnonzero(p_values[order] <= bounds).max(initial=-1) + 1]
        passed = passed[gains[passed] > constants().least_gain * self.loss + constants().least_nats]
        return passed[np.argsort(-gains[passed], kind="stable")]


def _sums_by_bin(candidates: Sequence[Binned], by_row: Floats) -> Floats:
    """Add up the rows in each bin, with the candidates' bins end to end."""
    bins = np.array([candidate.bins for candidate in candidates])
    starts = starts_of([candidate.size for candidate in candidates])
    sums = np.zeros((starts[-1] + 1, by_row.shape[1]))
    loops.sum_by_bin(bins, starts, by_row, sums)
    return sums[:-1]
