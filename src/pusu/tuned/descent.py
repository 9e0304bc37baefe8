"""L-BFGS. SciPy's takes longer over its own steps than the loss does, at these sizes."""

from collections import deque
from collections.abc import Callable

import numpy as np

from pusu.kernels.arrays import Floats

_MEMORY = 8


def descend(assess: Callable[[Floats], tuple[float, Floats]], size: int, steps: int) -> Floats:
    """From zero towards the least loss. `assess` gives the loss and its gradient."""
    point = np.zeros(size)
    loss, slope = assess(point)
    past: deque[tuple[Floats, Floats, float]] = deque(maxlen=_MEMORY)
    for _ in range(steps):
        direction, length = _direction(slope, past), 1.0
        promised = float(direction @ slope)
        if not promised < -1e-5 * loss * bool(past):
            break
        while length > 1e-6:
            move = length * direction
            new_loss, new_slope = assess(point + move)
            if new_loss <= loss + 1e-4 * length * promised:
                break
            length /= 4
        else:
            break
        change = new_slope - slope
        if (bend := float(move @ change)) > 0:
            past.append((move, change, bend))
        point, loss, slope = point + move, new_loss, new_slope
    return point


def _direction(slope: Floats, past: deque[tuple[Floats, Floats, float]]) -> Floats:
    if not past:
        return -slope / max(float(np.linalg.norm(slope)), 1)
    direction, shares = -slope, []
    for move, change, bend in reversed(past):
        shares.append(move @ direction / bend)
        direction -= shares[-1] * change
    direction *= past[-1][2] / (past[-1][1] @ past[-1][1])
    for (move, change, bend), share in zip(past, reversed(shares), strict=True):
        direction += (share - change @ direction / bend) * move
    return direction
