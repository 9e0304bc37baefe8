"""Means and variances."""

from __future__ import annotations

import numpy as np

from pusu.core.batch import Labels
from pusu.core.records import record
from pusu.core.stats.base import ROUNDING, Stats, less, overdrawn
from pusu.errors import DataError
from pusu.kernels import fold_threads, loops, summary_chunks
from pusu.kernels.arrays import Array, Floats, Indices, divide_or_zero, take_or_zero


@record("moments")
class Moments(Stats):
    """Weighted count, mean and centred sum of squares, each of shape (classes, columns)."""

    weight: Floats
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, matrix: Array, labels: Labels) -> Moments:
        """Return each class's moments. Infinity or an overflow leaves `squares` not finite."""

        @np.errstate(invalid="ignore", over="ignore")
        def of_chunk(rows: slice) -> Moments:
            chunk = labels[rows]
            sums = loops.sum_moments(matrix[rows], chunk.codes, chunk.weights, chunk.classes)
            weight, first, away, squares = sums
            shift = divide_or_zero(away, weight)
            mean = np.where(weight > 0, first + shift, 0)
            return cls(weight, mean, np.maximum(squares - away * shift, 0))

        chunks = summary_chunks(len(matrix), matrix.shape[1], labels.classes)
        return fold_threads(of_chunk, chunks, cls.merge)

    @np.errstate(invalid="ignore", over="ignore")
    def merge(self, other: Moments) -> Moments:
        # Centred, because raw sums of squares cancel to zero on values as large as timestamps.
        weight = self.weight + other.weight
        share = divide_or_zero(other.weight, weight)
        gap = other.mean - self.mean
        between = gap * (self.weight * share) * gap
        return Moments(weight, self.mean + gap * share, self.squares + other.squares + between)

    def subtract(self, other: Moments) -> Moments:
        weight = less(self.weight, other.weight)
        gap = self.mean - other.mean
        ratio = divide_or_zero(other.weight, weight)
        between = gap * (self.weight * ratio) * gap
        squares = self.squares - other.squares - between
        # The means are rounded at their own size, however small the gap between them is.
        noise = 1e-13 * (self.squares + np.abs(gap * self.mean) * self.weight * (1 + ratio))
        if (squares < -1e4 * noise)[weight > 0].any():
            raise overdrawn("a variance")
        rest = Moments(
            weight,
            np.where(weight > 0, self.mean + gap * ratio, 0),
            np.where((weight > 0) & (squares > noise), squares, 0),
        )
        spread = rest.overall().variance()
        varies = spread > (1e-13 * (np.abs(gap) + np.abs(self.mean)).max(axis=0)) ** 2
        varies |= (rest.squares > 0).any(axis=0)
        if (varies & (weight > 1) & (noise > 1e-4 * np.maximum(spread * weight, squares))).any():
            raise DataError(
                "cannot forget these rows: one holds a value so far from the others that the "
                "rest's variance was lost to rounding. Train anew without it. Nothing was changed."
            )
        return rest

    def _take(self, sources: Indices, axis: int) -> Moments:
        parts = self.weight, self.mean, self.squares
        return Moments(*(take_or_zero(part, sources, axis) for part in parts))

    def take_classes(self, sources: Indices) -> Moments:
        return self._take(sources, 0)

    def take_columns(self, sources: Indices) -> Moments:
        return self._take(sources, 1)

    @np.errstate(invalid="ignore", over="ignore")
    def overall(self) -> Moments:
        """Return the moments of all classes pooled, with shape (columns,)."""
        weight = self.weight.sum(axis=0)
        # From one class's mean, so that a constant column has no spread at all.
        anchor = self.mean[self.weight.argmax(axis=0), np.arange(len(weight))]
        mean = anchor + divide_or_zero((self.weight * (self.mean - anchor)).sum(axis=0), weight)
        gap = self.mean - mean
        return Moments(weight, mean, (self.squares + gap * self.weight * gap).sum(axis=0))

    def variance(self, ddof: float = 0) -> Floats:
        """Return each class's variance, with `ddof` taken from its degrees of freedom."""
        return divide_or_zero(self.squares, self.freedom(ddof))

    def freedom(self, ddof: float) -> Floats:
        """Return the weight less `ddof`, or the weight itself where it is too small for that."""
        return np.where(self.weight > ddof * (1 + ROUNDING), self.weight - ddof, self.weight)
