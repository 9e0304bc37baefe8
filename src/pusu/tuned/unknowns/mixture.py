"""What columns say about each other: naive Bayes with a hidden class, over coarse bins."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from pusu.core.grids import Axis, Bins, GridLayout
from pusu.core.records import record
from pusu.kernels.arrays import (
    Array,
    Codes,
    Floats,
    Indices,
    divide_or_zero,
    starts_of,
    sums_at,
    take_or_zero,
)


def mixture_bins(fine: Axis, coarse: Axis) -> Codes:
    """Return the mixture's bin for each fine one. A rare category gets one past the last."""
    bins = fine.bins_in(coarse)
    return np.where(bins < 0, np.int32(coarse.size), bins)


@record("mixture")
class Mixture:
    """Each component's counts. They are sums over several rows, and never those of one.

    Each axis has a row of `counts` for each of its bins, and then one for values with no bin.
    Without components, the columns are taken to be independent. The fields from
    `pseudo_count` on are the method's constants, which a saved model must keep.
    """

    axes: tuple[Axis, ...]
    counts: Array  # bins by components
    class_counts: Array  # components by classes
    unit: float = 1.0  # what a row of weight 1 counts as
    silent: tuple[str, ...] = ()  # monotone features, which must not move the posterior
    pseudo_count: float = 1.0
    blur: float = 0.22  # the share of a count that flows to each neighbouring range in a round
    blur_rounds: int = 2
    blur_ranges: int = 4  # an axis with fewer is not blurred
    enough_gaps: float = 30.0  # from which a blank is a value with evidence of its own
    # Fewer blanks are one too if their G statistic passes its mean by so many standard deviations,
    # and then by the margin. Chance does that about once in 1,000 times.
    gap_deviations: float = 4.0
    gap_margin: float = 5.0
    cost_of_points: float = 0.05  # the share that a blank's fixed points may add to a Brier score
    calibration_rounds: int = 20  # of shifting the components' means towards the base rate

    def __post_init__(self) -> None:
        if max(self.blur_rounds, self.calibration_rounds) > 1000:
            raise ValueError("a mixture asks for more than 1,000 rounds")

    @classmethod
    def empty(cls, classes: int, unit: float = 1.0) -> Mixture:
        return cls((), np.zeros((0, 0)), np.zeros((0, classes)), unit)

    @cached_property
    def starts(self) -> Indices:
        return starts_of([axis.size + 1 for axis in self.axes])

    @cached_property
    def spans(self) -> list[slice]:
        """Each axis's rows of `counts`."""
        return list(map(slice, self.starts[:-1], self.starts[1:]))

    def totals(self, layout: GridLayout, fine_totals: Floats) -> Floats:
        """Sum the totals of a model's fine bins into the mixture's coarse ones."""
        by_axis = [
            sums_at(
                mixture_bins(layout.axes[axis.key], axis),
                fine_totals[layout.spans[axis.key,]],
                axis.size + 1,
            )
            for axis in self.axes
        ]
        return np.concatenate([np.zeros(0), *by_axis])

    @cached_property
    def _flows(self) -> Floats:
        """The share that flows between each row of `counts` and the next."""
        flows = np.zeros(self.starts[-1])
        for axis, start in zip(self.axes, self.starts, strict=False):
            if isinstance(axis, Bins) and axis.ranges >= self.blur_ranges:
                flows[start : start + axis.ranges - 1] = self.blur
        return flows[:-1]

    def blurred(self, counts: Floats, totals: Floats) -> Floats:
        """Return the counts with some of each range's shared among its neighbours.

        As much flows each way over all rows, so a range of many rows does not swamp one of few.
        """
        exchanged = self._flows * np.minimum(totals[1:], totals[:-1])
        down = divide_or_zero(exchanged, totals[1:])[:, None]
        up = divide_or_zero(exchanged, totals[:-1])[:, None]
        counts = counts.copy()
        for _ in range(self.blur_rounds):
            flow = down * counts[1:] - up * counts[:-1]
            counts[:-1] += flow
            counts[1:] -= flow
        return counts

    def lifts(self, counts: Floats, totals: Floats) -> Floats:
        """Return P(bin | component) / P(bin), given each bin's total over all rows."""
        first = self.spans[0] if self.axes else slice(0)
        per_share = divide_or_zero(totals[first].sum(), totals)[:, None]
        lifts = counts * per_share + self.pseudo_count
        lifts /= counts[first].sum(axis=0) + self.pseudo_count
        lifts[totals == 0] = 1
        return lifts

    def keeping(self, layout: GridLayout) -> Mixture:
        """Return the mixture without the categories that the layout lacks. They count as rare."""
        axes = tuple(axis.keeping(layout.still_known(axis)) for axis in self.axes)
        if axes == self.axes:
            return self
        smaller = replace(self, axes=axes)
        counts = np.zeros((smaller.starts[-1], self.counts.shape[1]), self.counts.dtype)
        for old, new, span, start in zip(self.axes, axes, self.spans, smaller.starts, strict=False):
            rows = start + np.append(mixture_bins(old, new), new.size)
            np.add.at(counts, rows, self.counts[span])
        return replace(smaller, counts=counts)

    def take_classes(self, sources: Indices) -> Mixture:
        return replace(self, class_counts=take_or_zero(self.class_counts, sources, 1))
