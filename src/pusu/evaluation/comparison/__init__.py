"""pusu beside other classifiers, on the same folds."""

from pusu.evaluation.comparison.contest import run_contest
from pusu.evaluation.comparison.results import Contest

__all__ = ["Contest", "run_contest"]
