"""Unsmoothed counts and moments by class, which merge."""

from pusu.core.stats.base import Stats, less
from pusu.core.stats.bins import BinCounts
from pusu.core.stats.histogram import Histogram
from pusu.core.stats.independence import g_statistic
from pusu.core.stats.moments import Moments
from pusu.core.stats.sums import Sums
from pusu.core.stats.tokens import TokenCounts

__all__ = [
    "BinCounts",
    "Histogram",
    "Moments",
    "Stats",
    "Sums",
    "TokenCounts",
    "g_statistic",
    "less",
]
