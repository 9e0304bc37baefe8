"""The two optimisers: a bounded quadratic for the weights, and L-BFGS for the correction."""

from collections import deque
from collections.abc import Callable

import numpy as np

from pusu.kernels.arrays import Flags, Floats
from pusu.kernels.progress import report

_MEMORY = 8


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


def lbfgs(objective: Callable[[Floats], tuple[float, Floats]], size: int, steps: int) -> Floats:
    """Minimise from zero, in at most so many steps. `objective` gives the loss and its gradient.

    SciPy's L-BFGS takes longer over its own steps than the loss does, at these sizes.
    """
    point = np.zeros(size)
    loss, gradient = objective(point)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for done in range(1, steps + 1):
        report("Correcting", done / steps)
        direction, length = _direction(gradient, history), 1.0
        derivative = float(direction @ gradient)
        if not derivative < -1e-5 * loss * bool(history):
            break
        while length > 1e-6:
            step = length * direction
            new_loss, new_gradient = objective(point + step)
            if new_loss <= loss + 1e-4 * length * derivative:
                break
            length /= 4
        else:
            break
        change = new_gradient - gradient
        if (curvature := float(step @ change)) > 0:
            history.append((step, change, curvature))
        point, loss, gradient = point + step, new_loss, new_gradient
    return point


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    """Return the quasi-Newton direction, by the two-loop recursion."""
    if not history:
        return -gradient / max(float(np.linalg.norm(gradient)), 1)
    direction, alphas = -gradient, []
    for step, change, curvature in reversed(history):
        alphas.append(step @ direction / curvature)
        direction -= alphas[-1] * change
    _, change, curvature = history[-1]
    direction *= curvature / (change @ change)
    for (step, change, curvature), alpha in zip(history, reversed(alphas), strict=True):
        direction += (alpha - change @ direction / curvature) * step
    return direction
