"""The tuned model's numbers, categories and pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from pusu.arrays import Floats, Indices, divide_or_zero, take_or_zero
from pusu.batch import Batch, Labels
from pusu.families.base import Family
from pusu.families.categorical import pruning_notices
from pusu.families.centring import centre
from pusu.families.views import view_of
from pusu.grids import Grid
from pusu.kernels import one_blas_thread
from pusu.records import record
from pusu.schema import Label
from pusu.stats import CellCounts
from pusu.terms import Lookup


def class_shares(stats: CellCounts) -> Floats:
    """Every row has a cell in each single feature, unless its category was pruned."""
    grid: Grid = stats.grid
    totals = np.add.reduceat(stats.counts, grid.starts[: len(grid.axes) + 1])[:-1].max(0, initial=0)
    return divide_or_zero(totals, totals.sum())


@record
class WeightedCells(Family):
    grid: Grid  # its categories are only those that the pairs use
    weights: Floats  # parts by views
    rows: float  # that the bandwidths are for
    unit: float  # what a row of weight 1 counts as
    offsets: Floats  # by class, to its log prior
    beside_text: bool  # then the offsets are the text's too
    correction: Lookup | None = None

    def summarize(self, batch: Batch, labels: Labels) -> CellCounts:
        return CellCounts.of(self.grid, batch, labels)

    def estimate(self, stats: CellCounts) -> Lookup:
        grid, counts, shares = stats.grid, stats.counts * self.unit, class_shares(stats)[:, None]
        table = np.zeros(counts.shape)
        with one_blas_thread():
            for part, view in np.argwhere(self.weights).tolist():
                evidence, views = view_of(grid, counts, part, view, self.rows)
                table[grid.span(part)] += self.weights[part, view] * evidence(shares, *views).T
            if self.correction is not None:
                table += grid.taken_from(self.correction.grid, self.correction.table)
            base = centre(grid, table, counts, self.offsets, absorb=not self.beside_text)
        return Lookup(grid, table, base)

    def notices(self, stats: CellCounts, classes: Sequence[Label]) -> list[str]:
        return pruning_notices(stats)

    def take_classes(self, sources: Indices) -> Self:
        correction = self.correction
        if correction is not None:
            correction = replace(correction, table=take_or_zero(correction.table, sources, 1))
        return replace(self, offsets=take_or_zero(self.offsets, sources, 0), correction=correction)
