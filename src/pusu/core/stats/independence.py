"""Whether a table of counts by class differs from the classes' shares."""

import numpy as np

from pusu.kernels.arrays import Floats, divide_or_zero


def g_statistic(counts: Floats, shares: Floats) -> float:
    """Return G = 2 Σ observed ln(observed / expected), for counts with classes on the last axis."""
    expected = counts.sum(axis=-1, keepdims=True) * shares
    ratios = divide_or_zero(counts, expected)
    return float(2 * (counts * np.log(np.where(ratios > 0, ratios, 1))).sum())
