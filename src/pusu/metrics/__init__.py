"""Scores of probability forecasts, from pusu or from any other classifier."""

from pusu.metrics.curves import Reliability, reliability
from pusu.metrics.decomposition import Decomposition, brier_decomposition
from pusu.metrics.scores import brier_score, brier_skill, log_loss

__all__ = [
    "Decomposition",
    "Reliability",
    "brier_decomposition",
    "brier_score",
    "brier_skill",
    "log_loss",
    "reliability",
]
