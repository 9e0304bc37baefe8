"""Moving evidence between a tuned model's tables and its baseline, with no change to their sum
for any row like those of training. It decides what a reason says, and what a gap falls back on."""

import numpy as np

from pusu.core.grids import Bins, Grid
from pusu.kernels.arrays import (
    Flags,
    Floats,
    divide_or_zero,
    log_or_minus_infinity,
    softmax,
    sums_at,
)

_SOME_BEARING = 0.01  # a variance of evidence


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


def _cancelling_share(effect: Floats, own: Floats, totals: Floats) -> float:
    """How much of the effect only takes back the column's own evidence."""
    effect = effect - effect.mean(axis=1, keepdims=True)
    weighted = effect * totals[:, None]
    return float(divide_or_zero(-(weighted * own).sum(), (weighted * effect).sum()).clip(0, 1))


def _purify(grid: Grid, table: Floats, totals: Floats) -> tuple[Flags, Flags]:
    """In place, given the count in each row of the table.

    Returns which rows are of values that were seen, and which parts have a cell for every row.
    """
    seen = totals > 0
    movable = np.ones(len(grid.parts), bool)
    for at, axis in enumerate(grid.axes):
        own = totals[grid.span(at)]
        seen[grid.span(at)][: axis.size - 1] = True
        # Where categories are often met just once, the weights were fitted with unseen ones too.
        movable[at] = isinstance(axis, Bins) or own[own <= 1].sum() <= 0.01 * own.sum()
    for part, pair in enumerate(grid.pairs, len(grid.axes)):
        sides = [(grid.positions[side.feature], side) for side in (pair.first, pair.second)]
        maps = [grid.axes[at].cells_in(side) for at, side in sides]
        counts = totals[grid.span(part)].reshape(pair.first.size, pair.second.size)
        seen[grid.span(part)] = np.outer(counts.any(axis=1), counts.any(axis=0)).ravel()
        # Rows of a rare category have no cell in the pair, to make up for what is moved.
        movable[part] = counts.any() and min(own.min() for own in maps) >= 0
        if not movable[part]:
            continue
        # A pair that only offsets two columns that repeat each other must not look like a reason.
        both = table[grid.span(part)].reshape(*counts.shape, -1)
        effects = _main_effects(both, counts)
        for (at, _), cells, effect in zip(sides, maps, effects, strict=True):
            effect *= _cancelling_share(effect[cells], table[grid.span(at)], totals[grid.span(at)])
            table[grid.span(at)] += effect[cells]
        both -= effects[0][:, None] + effects[1]
    return seen, movable


def centre(grid: Grid, table: Floats, counts: Floats, offsets: Floats, absorb: bool) -> Floats:
    """In place, so that a part with no evidence leaves the row typical. Returns what is left to
    add to the log prior: nothing, where the parts may and can `absorb` it."""
    totals, parts = counts.sum(axis=1), grid.part_of_each
    seen, movable = _purify(grid, table, totals)
    shares = divide_or_zero(counts.sum(axis=0), counts.sum())
    leanings = _leanings(grid, table, totals, shares) * movable[:, None]
    table[:-1] -= leanings[parts]
    rest = offsets + leanings.sum(axis=0)
    # By strength, so that a column with no bearing gets none of it.
    strengths = sums_at(parts, table[:-1].var(axis=1) * totals[:-1], len(movable)) * movable
    if absorb and grid.axes and strengths.sum() > _SOME_BEARING * totals[grid.span(0)].sum():
        table[:-1] += np.outer(strengths / strengths.sum(), rest)[parts]
        rest = np.zeros(len(rest))
    table[~seen] = 0  # a first gap tells as little as an unseen category
    return rest


def _leanings(grid: Grid, table: Floats, totals: Floats, shares: Floats) -> Floats:
    """What each part adds to every row: without it, the part alone keeps the base rate."""
    leanings, rows = np.zeros((len(grid.parts), len(shares))), np.flatnonzero(totals)
    parts = grid.part_of_each[rows]
    found, starts = np.unique(parts, return_index=True)
    scores, weights = table[rows] + log_or_minus_infinity(shares), totals[rows, None]
    for _ in range(4 if len(rows) else 0):
        stated = np.add.reduceat(softmax(scores - leanings[parts]) * weights, starts)
        ratios = divide_or_zero(stated, stated.sum(axis=1, keepdims=True) * shares)
        leanings[found] += np.log(np.where(ratios > 0, ratios, 1))
    return leanings
