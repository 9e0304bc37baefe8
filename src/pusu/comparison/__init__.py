"""pusu beside other classifiers, on the same folds."""

from pusu.comparison.contest import compare
from pusu.comparison.results import Comparison

__all__ = ["Comparison", "compare"]
