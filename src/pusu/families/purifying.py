"""Leaving a pair only what neither of its features explains alone, with no change to their sum.

Otherwise a pair that merely offsets two columns that repeat each other would look like a reason.
After Lengerich, Tan, Chang, Hooker and Caruana, 2020.
"""

import numpy as np

from pusu.arrays import Floats
from pusu.grids import Grid


def _main_effects(table: Floats, counts: Floats) -> list[Floats]:
    """Of the two sides, by least squares: each with a mean of zero over the rows."""
    first, second = counts.sum(axis=1), counts.sum(axis=0)
    weighted = (table - np.tensordot(counts, table, 2) / counts.sum()) * counts[:, :, None]
    # The slight ridge shares an effect evenly where the two features are one.
    sizes = np.concatenate([first, second])
    matrix = np.diag(np.where(sizes > 0, 1.001 * sizes, 1))
    matrix[: len(first), len(first) :], matrix[len(first) :, : len(first)] = counts, counts.T
    effects = np.linalg.solve(matrix, np.concatenate([weighted.sum(axis=1), weighted.sum(axis=0)]))
    return np.split(effects, [len(first)])


def purify(grid: Grid, table: Floats, totals: Floats) -> None:
    """In place. `totals` is the count in each row of the table."""
    for part, pair in enumerate(grid.pairs, len(grid.axes)):
        sides = [(grid.positions[side.feature], side) for side in (pair.first, pair.second)]
        maps = [grid.axes[at].cells_in(side) for at, side in sides]
        counts = totals[grid.span(part)].reshape(pair.first.size, pair.second.size)
        if not counts.any() or min(own.min() for own in maps) < 0:
            continue  # rows of a rare category have no cell in the pair to take an effect back
        both = table[grid.span(part)].reshape(*counts.shape, -1)
        effects = _main_effects(both, counts)
        both -= effects[0][:, None] + effects[1]
        # A value that was never seen, such as a first gap, tells as little as an unseen category.
        both[~counts.any(axis=1)] = both[:, ~counts.any(axis=0)] = 0
        for (at, _), cells, own in zip(sides, maps, effects, strict=True):
            table[grid.span(at)] += own[cells]
