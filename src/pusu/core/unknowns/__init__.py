"""Predicting for a row with unknown columns, by averaging over what they might be.

A `Mixture` is what the model file keeps, `components` derives each term's mean and variance from
it, and `TotalProbability` scores with those.
"""

from pusu.core.unknowns.mixture import Mixture
from pusu.core.unknowns.total_probability import (
    LEAST_PROBABILITY,
    TotalProbability,
    g_statistic,
    unlearned_gaps,
)

__all__ = ["LEAST_PROBABILITY", "Mixture", "TotalProbability", "g_statistic", "unlearned_gaps"]
