"""One number's counts on a fine grid whose cells nest, for a kernel density."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from pusu.core.batch import Labels
from pusu.core.records import record
from pusu.core.stats.base import Stats, less
from pusu.core.stats.moments import Moments
from pusu.kernels.arrays import Floats, Indices, sums_at, take_or_zero

MOST_CELLS = 8192
_MAGNITUDE = np.int64((1 << 63) - 1)


def _in_order(bits: Indices) -> Indices:
    """Map a float's bits to an integer that sorts as the float does, or back again."""
    return np.where(bits < 0, bits ^ _MAGNITUDE, bits)


def _coarsened(cells: Indices) -> int:
    """Return how many low bits the sorted cells must lose to number at most `MOST_CELLS`."""

    def fits(bits: int) -> bool:
        return bool(np.count_nonzero(np.diff(cells >> bits)) < MOST_CELLS)

    return bisect_left(range(63), True, key=fits)


@record("histogram")
class Histogram(Stats):
    """A cell holds the floats that differ only in their last `dropped` bits.

    So cells nest whatever rows came first, and the grid depends on the values alone.
    """

    cells: Indices  # sorted
    counts: Floats  # cells by classes
    dropped: int
    moments: Moments

    @classmethod
    def of(cls, values: Floats, labels: Labels) -> Histogram:
        moments = Moments.of(values[:, None], labels)
        weights = labels.row_weights
        counted = ~np.isnan(values) & (labels.codes >= 0) & (weights > 0)
        exact = _in_order((values[counted] + 0.0).view(np.int64))
        dropped = _coarsened(np.sort(exact))
        cells, places = np.unique(exact >> dropped, return_inverse=True)
        places = places * labels.classes + labels.codes[counted]
        counts = sums_at(places, weights[counted], len(cells) * labels.classes)
        return cls(cells, counts.reshape(len(cells), labels.classes), dropped, moments)

    @property
    def centres(self) -> Floats:
        half_a_cell = (1 << self.dropped) // 2
        return _in_order((self.cells << self.dropped) + half_a_cell).view(np.float64)

    def _cells_without(self, dropped: int) -> Indices:
        """Return each cell's place on the coarser grid that drops so many bits."""
        return self.cells >> (dropped - self.dropped)

    def _on(self, cells: Indices, dropped: int) -> Floats:
        """Return the counts summed into a grid that is at least as coarse."""
        counts = np.zeros((len(cells), self.counts.shape[1]))
        np.add.at(counts, np.searchsorted(cells, self._cells_without(dropped)), self.counts)
        return counts

    def _shared_grid(self, other: Histogram) -> tuple[Indices, int]:
        dropped = max(self.dropped, other.dropped)
        cells = np.union1d(self._cells_without(dropped), other._cells_without(dropped))
        more = _coarsened(cells)
        return np.unique(cells >> more), dropped + more

    def merge(self, other: Histogram) -> Histogram:
        cells, dropped = self._shared_grid(other)
        counts = self._on(cells, dropped) + other._on(cells, dropped)
        return Histogram(cells, counts, dropped, self.moments.merge(other.moments))

    def subtract(self, other: Histogram) -> Histogram:
        cells, dropped = self._shared_grid(other)
        counts = less(self._on(cells, dropped), other._on(cells, dropped))
        kept = counts.any(axis=1)
        return Histogram(cells[kept], counts[kept], dropped, self.moments.subtract(other.moments))

    def take_classes(self, sources: Indices) -> Histogram:
        counts = take_or_zero(self.counts, sources, 1)
        return replace(self, counts=counts, moments=self.moments.take_classes(sources))
