"""Keeping a vocabulary bounded on an endless stream."""

import numpy as np

from pusu.core.limits import MAX_COUNTS
from pusu.kernels.arrays import Floats


def room_for(most: int, classes: int) -> int:
    return min(most, MAX_COUNTS // classes)


def pruning_floor(totals: Floats, room: int) -> float:
    """The count at or below which entries go. A quarter is freed, so that pruning is rare."""
    rank = len(totals) - room * 3 // 4 - 1
    return float(np.partition(totals, rank)[rank])
