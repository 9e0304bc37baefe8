"""Adding a fit up to one table for each term, centred so that it can be read as a reason."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pusu.core.grids import Bins, Grid, GridLayout
from pusu.core.grids.grid import GridKey
from pusu.core.stats import BinCounts
from pusu.kernels.arrays import Flags, Floats, divide_or_zero, softmax, sums_at
from pusu.tuned.anchoring import AnchoredBins, class_shares
from pusu.tuned.design import is_joint
from pusu.tuned.evidence import evidence_table, marginals
from pusu.tuned.residuals import Residual

_SOME_BEARING = 0.01  # a variance of evidence
_OFTEN = 0.01  # a share of the rows


def fitted_tables(
    family: AnchoredBins,
    stats: BinCounts,
    weights: Mapping[GridKey, float],
    residuals: Sequence[tuple[float, Residual]],
    offsets: Floats,
) -> tuple[AnchoredBins, BinCounts]:
    """Return the family with each term's weighted evidence and residuals, and the terms' counts.

    A pair, a triple or a cross that came to nothing is dropped. A variable keeps its term, from
    which other terms take their bins.
    """

    residual_tables: dict[GridKey, Floats] = {}
    for weight, residual in residuals:
        offsets = offsets - weight * residual.mean
        for grid, of_term in residual.tables.items():
            residual_tables[grid.key] = residual_tables.get(grid.key, 0) + weight * of_term

    def is_kept(grid: Grid) -> bool:
        return not is_joint(grid) or bool(weights[grid.key] or residual_tables[grid.key].any())

    layout = GridLayout(tuple(filter(is_kept, stats.layout.grids)))
    stats = replace(stats, layout=layout, counts=stats.on(layout))
    counts = stats.counts * family.unit
    shares = class_shares(layout, counts)
    table = np.zeros(counts.shape)
    for grid in layout.grids:
        span = layout.spans[grid.key]
        table[span] = residual_tables[grid.key]
        if weights[grid.key]:
            of_term = counts[span].T
            table[span] += weights[grid.key] * evidence_table(grid, of_term, shares, of_term).T
    base = _centre(layout, table, counts.sum(axis=1), shares, offsets, family.beside_text)

    names = tuple(dict.fromkeys(name for grid in layout.grids for name in grid.features))
    family = replace(family, names=names, layout=layout, base=base, counts=stats.counts)
    return replace(family, table=family.constrained(layout, table, counts)), stats


def _centre(
    layout: GridLayout,
    table: Floats,
    totals: Floats,
    shares: Floats,
    offsets: Floats,
    beside_text: bool,
) -> Floats:
    """Centre each term in place, so that a value with no evidence leaves its row typical.

    The offsets are then shared out among the terms, so that the baseline is the base rate. No sum
    changes for a row like those of training. Returns what is left to add to the log prior.
    """
    parts = layout.part_of_each
    movable = np.array([_covers_every_row(grid, layout, totals) for grid in layout.grids], bool)
    biases = _biases(layout, table, totals, shares) * movable[:, None]
    table[:-1] -= biases[parts]
    rest = offsets + biases.sum(axis=0)

    # By strength, so that a column with no bearing gets none. Beside text, they are the text's too.
    strengths = sums_at(parts, table[:-1].var(axis=1) * totals[:-1], len(movable)) * movable
    rows = sums_at(parts, totals[:-1], len(movable)).max(initial=0)
    if not beside_text and strengths.sum() > _SOME_BEARING * rows:
        table[:-1] += np.outer(strengths / strengths.sum(), rest)[parts]
        rest = np.zeros(len(rest))
    for grid in layout.grids:  # a first blank tells as little as an unseen category
        span = layout.spans[grid.key]
        table[span][~_are_seen(grid, totals[span])] = 0
    return rest


def _covers_every_row(grid: Grid, layout: GridLayout, totals: Floats) -> bool:
    """Return whether nearly all new rows will have a bin in the term.

    If not, the weights were fitted with 0 for those that have none, and the table must not move.
    """
    of_term = totals[layout.spans[grid.key]]
    if grid.is_interaction:
        return all((layout.bin_maps[axis][:-1] >= 0).all() for axis in grid.axes)
    # The share of values that were met once is that of unseen ones to come (Good and Turing).
    met_once = of_term[of_term <= 1].sum()
    return isinstance(grid.axes[0], Bins) or met_once <= _OFTEN * of_term.sum()


def _are_seen(grid: Grid, totals: Floats) -> Flags:
    """Flag the bins of values that training met. An empty range lies among such values."""
    if grid.is_interaction:
        margins = marginals(totals.reshape(grid.shape))
        return np.all(np.meshgrid(*margins, indexing="ij"), axis=0).ravel()
    return (totals > 0) | (np.arange(grid.size) < grid.axes[0].missing_bin)


def _biases(layout: GridLayout, table: Floats, totals: Floats, shares: Floats) -> Floats:
    """Return what each term adds to every row: without that, the term alone keeps the base rate."""
    biases = np.zeros((len(layout.grids), len(shares)))
    filled = np.flatnonzero(totals)
    if not len(filled):
        return biases
    parts = layout.part_of_each[filled]
    terms, starts = np.unique(parts, return_index=True)
    # Classes come first in memory, as NumPy is slow to reduce a short last axis.
    scores = np.asfortranarray(table[filled] + np.log(shares + 1e-300))
    for _ in range(4):  # iterative proportional fitting
        shifted = scores - biases.T.take(parts, axis=1).T
        stated = np.add.reduceat(softmax(shifted) * totals[filled, None], starts)
        ratios = divide_or_zero(stated, stated.sum(axis=1, keepdims=True) * shares)
        biases[terms] += np.log(np.where(ratios > 0, ratios, 1))
    return biases
