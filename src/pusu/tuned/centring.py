"""Moving evidence between a tuned model's tables and its baseline, with no change to their sum
for any row like those of training. It decides what a reason says."""

from itertools import combinations

import numpy as np

from pusu.core.grids import Bins, GridLayout
from pusu.kernels.arrays import (
    Flags,
    Floats,
    divide_or_zero,
    log_or_minus_infinity,
    softmax,
    starts_of,
    sums_at,
)
from pusu.tuned.views import marginals

_SOME_BEARING = 0.01  # a variance of evidence


def centre(
    layout: GridLayout, table: Floats, counts: Floats, offsets: Floats, absorb: bool
) -> Floats:
    """Centre `table` in place, so that a term with no evidence leaves the row typical.

    Returns what is left to add to the log prior: nothing, where the terms may and can `absorb` it.
    """
    totals, parts = counts.sum(axis=1), layout.part_of_each
    seen, movable = _purify(layout, table, totals)
    shares = divide_or_zero(counts.sum(axis=0), counts.sum())
    biases = _biases(layout, table, totals, shares) * movable[:, None]
    table[:-1] -= biases[parts]
    rest = offsets + biases.sum(axis=0)
    # By strength, so that a column with no bearing gets none of it.
    strengths = sums_at(parts, table[:-1].var(axis=1) * totals[:-1], len(movable)) * movable
    rows = sums_at(parts, totals[:-1], len(movable)).max(initial=0)
    if absorb and strengths.sum() > _SOME_BEARING * rows:
        table[:-1] += np.outer(strengths / strengths.sum(), rest)[parts]
        rest = np.zeros(len(rest))
    table[~seen] = 0  # a first gap tells as little as an unseen category
    return rest


def _purify(layout: GridLayout, table: Floats, totals: Floats) -> tuple[Flags, Flags]:
    """Move to each column, in place, what an interaction says only to cancel that column.

    Returns which bins are of values that were seen, and which terms have a bin for every row.
    """
    seen, movable = totals > 0, []
    for grid in layout.grids:
        span = layout.spans[grid.key]
        counts = totals[span].reshape(grid.shape)
        if not grid.is_interaction:
            (axis,) = grid.axes
            seen[span][: axis.missing_bin] = True
            # Where categories are often met just once, the weights were fitted with unseen ones.
            movable.append(
                isinstance(axis, Bins) or counts[counts <= 1].sum() <= counts.sum() / 100
            )
            continue
        margins = np.meshgrid(*marginals(counts), indexing="ij")
        seen[span] = np.all(margins, axis=0).ravel()
        maps = [layout.bin_maps[axis][:-1] for axis in grid.axes]
        # Rows of a rare category have no bin in the interaction, to make up for what is moved.
        movable.append(bool(counts.any()) and min(bins.min() for bins in maps) >= 0)
        if not movable[-1]:
            continue
        joint = table[span].reshape(*grid.shape, -1)
        effects = zip(grid.axes, maps, _main_effects(joint, counts), strict=True)
        for at, (axis, bins, effect) in enumerate(effects):
            single = layout.spans[axis.key,]
            effect *= _cancelling_share(effect[bins], table[single], totals[single])
            table[single] += effect[bins]
            np.moveaxis(joint, at, -2)[...] -= effect
    return seen, np.array(movable, bool)


def _main_effects(table: Floats, counts: Floats) -> list[Floats]:
    """Fit each axis's effect on the table by least squares, with a mean of zero over the rows."""
    axes, starts = set(range(counts.ndim)), starts_of(counts.shape)
    sizes = np.concatenate(marginals(counts))
    # The slight ridge shares an effect evenly where two variables are one.
    normal = np.diag(np.where(sizes > 0, 1.001 * sizes, 1))
    for one, other in combinations(sorted(axes), 2):
        block = np.s_[starts[one] : starts[one + 1], starts[other] : starts[other + 1]]
        normal[block] = normal.T[block] = counts.sum(axis=tuple(axes - {one, other}))
    weighted = (table - np.tensordot(counts, table, counts.ndim) / counts.sum()) * counts[..., None]
    sums = [weighted.sum(axis=tuple(axes - {axis})) for axis in sorted(axes)]
    return np.split(np.linalg.solve(normal, np.concatenate(sums)), starts[1:-1])


def _cancelling_share(effect: Floats, evidence: Floats, totals: Floats) -> float:
    """Return how much of the effect only takes back the column's evidence, from 0 to 1."""
    effect = effect - effect.mean(axis=1, keepdims=True)
    weighted = effect * totals[:, None]
    return float(divide_or_zero(-(weighted * evidence).sum(), (weighted * effect).sum()).clip(0, 1))


def _biases(layout: GridLayout, table: Floats, totals: Floats, shares: Floats) -> Floats:
    """Return what each term adds to every row: without that, the term alone keeps the base rate."""
    biases, rows = np.zeros((len(layout.grids), len(shares))), np.flatnonzero(totals)
    parts = layout.part_of_each[rows]
    found, starts = np.unique(parts, return_index=True)
    # Classes come first, as NumPy is slow to reduce a short last axis.
    scores, weights = np.asfortranarray(table[rows] + log_or_minus_infinity(shares)), totals[rows]
    for _ in range(4 if len(rows) else 0):
        shifted = scores - biases.T.take(parts, axis=1).T
        stated = np.add.reduceat(softmax(shifted) * weights[:, None], starts)
        ratios = divide_or_zero(stated, stated.sum(axis=1, keepdims=True) * shares)
        biases[found] += np.log(np.where(ratios > 0, ratios, 1))
    return biases
