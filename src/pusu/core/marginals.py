"""How each column was distributed in training, as its family tells it.

A family keeps counts by bin, moments, or counts of tokens, so there is one kind of marginal for
each. `monitor` holds new rows against them, and prediction takes its fences from them.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from pusu.core.grids import Axis, Bins, Levels
from pusu.core.text import Text
from pusu.kernels.arrays import Floats

if TYPE_CHECKING:
    from pusu.core.stats import TokenCounts

_DEVIATIONS = 6  # by Chebyshev's inequality, at most 1 value in 36 lies beyond so many
THIN_END = 0.07  # an end bin with less than this share of the rows is the tail of its column


class Fence(NamedTuple):
    """The bounds beyond which a number lies far outside those of training."""

    low: float
    high: float
    most_below: float  # the share of training's own rows that may have lain beyond
    most_above: float
    exempt: tuple[float, ...] = ()  # values that are never outside, such as the code -999

    def excludes(self, value: float) -> bool:
        return (value < self.low or value > self.high) and value not in self.exempt

    @classmethod
    def of_moments(cls, mean: float, variance: float, log: bool = False) -> Self | None:
        """Fence a number at six standard deviations. If `log`, the moments are its logarithm's."""
        bounds = mean + _DEVIATIONS * np.sqrt(variance) * np.array([-1, 1])
        if log:
            bounds = np.exp(bounds.clip(-700, 700))
        low, high = bounds.tolist()
        if not low < high:
            return None
        return cls(low, high, _DEVIATIONS**-2, _DEVIATIONS**-2)

    @classmethod
    def of_bins(cls, axis: Bins, totals: Floats) -> Self | None:
        """Fence a binned number: past each outer edge by the span of the edges."""
        if len(axis.edges) < 2:
            return None
        first = float(axis.edges[0])
        last = float(axis.edges[-1])
        low = first - (last - first)
        high = last + (last - first)
        first_share, last_share = totals[[0, axis.ranges - 1]] / (totals.sum() or 1)

        # An amount that is divided by 1,000 stays above 0, so its fence must be above 0 too.
        exempt = axis.special
        if first > 0 and first_share < THIN_END:
            if low <= 0:
                exempt += (0.0,)  # the first bin may hold nothing else
            low = max(low, first / 10)
        return cls(low, high, first_share, last_share, exempt)


@dataclass(frozen=True, eq=False)
class Marginal:
    """One feature's distribution. Counts are the rows' weights, and their last axis is classes."""

    feature: str
    fence: Fence | None


@dataclass(frozen=True, eq=False)
class Ranges(Marginal):
    """A number that was counted in bins. Rows that are in none of them were blank."""

    axis: Bins
    counts: Floats  # by bin


@dataclass(frozen=True, eq=False)
class Categories(Marginal):
    axis: Levels
    counts: Floats  # by bin
    pruned: bool  # the rarest values have been dropped


@dataclass(frozen=True, eq=False)
class Spread(Marginal):
    """A number of which the mean was kept, but not the shape."""

    present: Floats  # the rows that held a value
    means: Floats
    variance: float | None  # of all classes together, if that was kept
    transform: Callable[[Floats], Floats]  # from values to what the means are of


@dataclass(frozen=True, eq=False)
class Wording(Marginal):
    """A text's tokens."""

    source: Text
    counts: TokenCounts


def marginal_of_axis(axis: Axis, counts: Floats, pruned: bool) -> Marginal:
    """Return the marginal of the one feature that an axis reads."""
    if isinstance(axis, Levels):
        return Categories(axis.feature, None, axis, counts, pruned)
    assert isinstance(axis, Bins)
    return Ranges(axis.feature, Fence.of_bins(axis, counts.sum(axis=1)), axis, counts)
