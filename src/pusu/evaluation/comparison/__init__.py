"""pusu beside other classifiers, on the same folds."""

from pusu.evaluation.comparison.contest import compare
from pusu.evaluation.comparison.results import Comparison

__all__ = ["Comparison", "compare"]
