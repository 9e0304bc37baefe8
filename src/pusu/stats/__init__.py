"""Unsmoothed counts and moments by class, which merge."""

from pusu.stats.base import Stats, less
from pusu.stats.cells import CellCounts
from pusu.stats.histogram import Histogram
from pusu.stats.moments import Moments
from pusu.stats.sums import Sums
from pusu.stats.tokens import TokenCounts

__all__ = ["CellCounts", "Histogram", "Moments", "Stats", "Sums", "TokenCounts", "less"]
