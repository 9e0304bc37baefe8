"""L-BFGS (Nocedal, 1980), with a diagonal preconditioner.

SciPy's takes no preconditioner, and at a million parameters its own steps outlast the loss.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pusu.kernels.arrays import Array, Floats

_MEMORY = 6
_MOST_STEPS = 1000  # against a stall; a fit takes some tens


class _Step(NamedTuple):
    move: Array  # single precision serves a direction, and halves the time that it takes
    gradient_change: Array
    product: float  # of the two


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]],
    curvature: Floats,
    tolerance: float,
) -> Floats:
    """Minimise a convex function from zero. `objective` returns its value and its gradient.

    `curvature` is a guess at the diagonal of the Hessian. The search ends where the next step
    promises less than `tolerance` times the value.
    """
    point = np.zeros(len(curvature))
    scales = (1 / curvature).astype(np.float32)
    value, gradient = objective(point)
    history: deque[_Step] = deque(maxlen=_MEMORY)
    for done in range(_MOST_STEPS):
        direction = _direction(gradient, history, scales)
        slope = float(direction @ gradient)
        if slope >= 0 or (done > 2 and -slope < tolerance * value):
            break
        length = 1.0
        while True:
            move = length * direction
            new_value, new_gradient = objective(point + move)
            if new_value <= value + 1e-4 * length * slope:
                break
            if length < 1e-9:
                return point
            # Go to the lowest point of the parabola through what is known, within bounds.
            lowest = -slope * length / (2 * (new_value - value - slope * length))
            length *= min(max(lowest, 0.05), 0.5)
        change = new_gradient - gradient
        if (product := float(move @ change)) > 1e-20:
            history.append(_Step(move.astype(np.float32), change.astype(np.float32), product))
        point += move
        value = new_value
        gradient = new_gradient
    return point


def _direction(gradient: Floats, history: deque[_Step], scales: Array) -> Floats:
    """Return the quasi-Newton direction, by the two-loop recursion."""
    direction = np.negative(gradient, dtype=np.float32)
    alphas = []
    for step in reversed(history):
        alphas.append(step.move @ direction / step.product)
        direction -= alphas[-1] * step.gradient_change
    direction *= scales
    if history:
        change = history[-1].gradient_change
        direction *= history[-1].product / (change @ (scales * change))
    for step, alpha in zip(history, reversed(alphas), strict=True):
        beta = step.gradient_change @ direction / step.product
        direction += (alpha - beta) * step.move
    return direction.astype(np.float64)
