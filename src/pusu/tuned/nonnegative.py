"""The least value of a quadratic, where some variables may not be negative."""

import numpy as np

from pusu.kernels.arrays import Flags, Floats


def solve_nonnegative(matrix: Floats, target: Floats, bounded: Flags, free: Flags) -> Floats:
    """Minimise x'Ax/2 - b'x by block principal pivoting (Júdice and Pires, 1994).

    `free` is a guess at which variables are off their bound. SciPy's solver takes no guess, and
    from one Newton step to the next the guess is nearly right.
    """
    free, fewest, patience = free | ~bounded, len(target) + 1, 3
    slack = 1e-10 * np.abs(target).max(initial=0)
    for _ in range(50 + len(target)):
        found = np.zeros(len(target))
        found[free] = np.linalg.solve(matrix[np.ix_(free, free)], target[free])
        wrong = np.flatnonzero(bounded & np.where(free, found < 0, matrix @ found < target - slack))
        if not len(wrong):
            break
        fewest, patience = (len(wrong), 3) if len(wrong) < fewest else (fewest, patience - 1)
        free[wrong if patience >= 0 else wrong[-1]] ^= True
    return np.where(bounded, np.maximum(found, 0), found)
