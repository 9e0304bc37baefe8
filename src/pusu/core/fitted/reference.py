"""What training looked like, for new rows to be held against: its ranges, and its scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pusu.core.batch import Batch
from pusu.core.family import Family
from pusu.core.grids import Bins, GridLayout
from pusu.core.records import record
from pusu.core.schema import Label, Schema
from pusu.core.stats import BinCounts, Histogram, Moments
from pusu.kernels.arrays import Floats, Indices, is_sparse, log_or_minus_infinity, sums_at

_Fence: TypeAlias = tuple[str, tuple[float, float], tuple[float, float], tuple[float, ...]]

_SCORE_BINS = 82
_DEVIATIONS = 6  # by Chebyshev's inequality, at most 1 value in 36 lies beyond so many
_THIN = 0.07  # the share of an end bin that holds many values


@record("score_counts")
class ScoreCounts:
    """A histogram of the sample's left-out scores, under the counted priors.

    A score is the log odds of the second of two classes, or else of the likeliest class. The bins
    are of equal width from `-reach` to `reach`, with an open one at each end.
    """

    classes: tuple[Label, ...]
    counts: Floats
    reach: float = 5.0  # beyond these log odds, a change alters no decision

    @classmethod
    def of(cls, classes: Sequence[Label], probabilities: Floats, weights: Floats) -> ScoreCounts:
        empty = cls(tuple(classes), np.zeros(_SCORE_BINS))
        return replace(empty, counts=empty.count(probabilities, weights))

    @property
    def edges(self) -> Floats:
        return np.linspace(-self.reach, self.reach, len(self.counts) - 1)

    def count(self, probabilities: Floats, weights: Floats | None = None) -> Floats:
        """Count the scores of any rows in these bins."""
        chosen = probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities.max(axis=1)
        scores = log_or_minus_infinity(chosen) - log_or_minus_infinity(np.maximum(1 - chosen, 0))
        return sums_at(np.searchsorted(self.edges, scores), weights, len(self.counts))


class Fences(NamedTuple):
    """For each number, the bounds beyond which a value lies far outside those of training."""

    names: list[str]
    bounds: Floats  # numbers by sides: low, and high
    most_outside: Floats  # likewise: the share of training's rows that may have lain beyond
    special: list[tuple[float, ...]]  # by number: values that are never outside, such as -999

    @classmethod
    def of(cls, parts: Sequence[tuple[Family, Any]], schema: Schema, time: str | None) -> Fences:
        """Derive the fences from the statistics. Dates get none: new rows must be later."""
        others = {f.name for c in schema.rules.values() if c.kind != "number" for f in c.features}
        others |= {time or ""}
        found = [
            fence
            for family, stats in parts
            for fence in _fences(family, stats)
            if fence[0] not in others
        ]
        figures = np.reshape([fence[1:3] for fence in found], (-1, 2, 2))
        names, special = [fence[0] for fence in found], [fence[3] for fence in found]
        return cls(names, figures[:, 0], figures[:, 1], special)

    def count_outside(self, batch: Batch) -> Indices:
        """Count the values below and above each fence, as numbers by sides.

        A sparse matrix holds counts, which have no unit to get wrong, so it has none.
        """
        if is_sparse(batch.block) or not self.names:
            return np.zeros(self.bounds.shape, np.int64)
        values, (lows, highs) = batch.dense(self.names), self.bounds.T
        outside = np.stack([values < lows, values > highs], axis=2)
        for at, codes in enumerate(self.special):
            if codes:
                outside[np.isin(values[:, at], codes), at] = False
        return outside.sum(axis=0)


def _fences(family: Family, stats: Any) -> Iterator[_Fence]:
    """Yield the fence of each number in a family, from its moments or from its bins."""
    if isinstance(stats, Histogram):
        stats = stats.moments
    if isinstance(stats, Moments):
        overall = stats.overall()
        reach = _DEVIATIONS * np.sqrt(overall.variance())
        bounds = np.array([overall.mean - reach, overall.mean + reach])
        lows, highs = np.exp(bounds.clip(-700, 700)) if getattr(family, "log", False) else bounds
        for name, low, high in zip(family.names, lows, highs, strict=True):
            if low < high:
                yield name, (low, high), (_DEVIATIONS**-2,) * 2, ()
    elif isinstance(stats, BinCounts) and isinstance(stats.layout, GridLayout):
        for key, axis in stats.layout.axes.items():
            if isinstance(axis, Bins) and len(axis.features) == 1 and len(axis.edges) > 1:
                yield _fence_of_bins(axis, stats.counts[stats.layout.spans[key,]].sum(axis=1))


def _fence_of_bins(axis: Bins, totals: Floats) -> _Fence:
    """Fence a binned number: past each outer edge by the span of the edges.

    The lower fence of a positive amount with few small values is at least a tenth of its first
    edge.
    """
    first, last = float(axis.edges[0]), float(axis.edges[-1])
    ends = totals[[0, axis.ranges - 1]] / (totals.sum() or 1)
    low, high = first - (last - first), last + (last - first)
    zero: tuple[float, ...] = ()  # the first bin may hold nothing else
    if first > 0 and ends[0] < _THIN:
        low, zero = max(low, first / 10), (0.0,) * (low <= 0)
    return axis.feature, (low, high), (ends[0], ends[1]), (*axis.special, *zero)
