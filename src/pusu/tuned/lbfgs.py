"""L-BFGS. SciPy's takes longer over its own steps than the loss does, at these sizes."""

from collections import deque
from collections.abc import Callable

import numpy as np

from pusu.kernels.arrays import Floats
from pusu.kernels.progress import report

_MEMORY = 8


def lbfgs(objective: Callable[[Floats], tuple[float, Floats]], size: int, steps: int) -> Floats:
    """Minimise from zero, in at most so many steps. `objective` gives the loss and its gradient."""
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
