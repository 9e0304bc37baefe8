"""Scores of probability forecasts, from pusu or from any other classifier.

Every function takes the same arguments:

y
    The true labels, of any type.
p
    A matrix of rows by classes or, for two classes, one column: the probability of `pos_label`.
labels
    The classes in the order of `p`'s columns. By default, the sorted labels of `y`; a frame
    whose columns are named for those labels is matched by name.
pos_label
    The class that one column, or a reliability curve, speaks of. By default, the last.
sample_weight
    A weight of 0 or more for each row.
"""

from pusu.metrics.calibration import Decomposition, brier_decomposition
from pusu.metrics.curves import Reliability, reliability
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
