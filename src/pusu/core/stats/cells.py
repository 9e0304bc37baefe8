"""Counts of categories, bins and pairs."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from pusu.core import limits
from pusu.core.batch import Batch, Labels
from pusu.core.grids import Grid, Layout, Levels
from pusu.core.records import record
from pusu.core.stats.base import Stats, less
from pusu.core.stats.pruning import pruning_floor, room_for
from pusu.kernels import fold_threads, loops, row_chunks
from pusu.kernels.arrays import Floats, Indices, take_or_zero


@record
class CellCounts(Stats):
    grid: Any  # a Layout
    counts: Floats  # the rows of the grid's table, by classes
    pruned: tuple[str, ...] = ()  # the features that have lost their rarest categories

    @classmethod
    def count(cls, grid: Layout, batch: Batch, labels: Labels) -> tuple[CellCounts, int]:
        """With the `Flag`s that were met."""
        shape = grid.table_size, labels.classes

        def count_rows(group: slice) -> tuple[Floats, int]:
            counts, met = np.zeros(shape), 0
            for start in range(group.start, group.stop, grid.chunk_rows):
                rows = slice(start, min(start + grid.chunk_rows, group.stop))
                own, cells = labels[rows], grid.cells(batch[rows])
                met |= loops.count_cells(cells, grid.starts, own.codes, own.weights, counts)
            return counts, met

        # Each group has a table of its own, so it must hold rows enough to pay for one.
        worth = max(grid.chunk_rows, 4 * shape[0] * shape[1] // len(grid.starts), batch.rows // 8)
        counts, met = fold_threads(
            count_rows, row_chunks(batch.rows, worth + 1), lambda a, b: (a[0] + b[0], a[1] | b[1])
        )
        counts[-1] = 0
        return cls(grid, counts), met

    @classmethod
    def of(cls, grid: Grid, batch: Batch, labels: Labels) -> CellCounts:
        """On this grid, but with the batch's own categories."""
        axes = tuple(
            replace(axis, values=()).with_values(batch.category(axis.feature).values)
            if isinstance(axis, Levels)
            else axis
            for axis in grid.axes
        )
        return cls.count(grid.with_axes(axes), batch, labels)[0].compact()._bounded()

    def on(self, grid: Layout) -> Floats:
        return grid.taken_from(self.grid, self.counts)

    def merge(self, other: CellCounts) -> CellCounts:
        grid, pruned = self.grid.union(other.grid), tuple(sorted({*self.pruned, *other.pruned}))
        return CellCounts(grid, self.on(grid) + other.on(grid), pruned)._bounded()

    def subtract(self, other: CellCounts) -> CellCounts:
        grid = self.grid.union(other.grid)
        counts, taken = self.on(grid), other.on(grid)
        for name in self.pruned:  # what was pruned cannot be told from what was never learned
            span = grid.span(grid.positions[name])
            taken = taken.copy()
            taken[span] = np.minimum(taken[span], counts[span])
        return CellCounts(grid, less(counts, taken, "a category's count"), self.pruned).compact()

    def take_classes(self, sources: Indices) -> CellCounts:
        return replace(self, counts=take_or_zero(self.counts, sources, 1))

    def compact(self) -> CellCounts:
        grid = self.grid.keeping(self.counts.any(axis=1))
        return CellCounts(grid, self.on(grid), self.pruned)

    def _bounded(self) -> CellCounts:
        room = room_for(limits.MAX_CATEGORIES, self.counts.shape[1])
        if self.grid.table_size <= room or not isinstance(self.grid, Grid):
            return self
        totals, pruned = self.counts.sum(axis=1), set(self.pruned)
        for part, axis in enumerate(self.grid.axes):
            if isinstance(axis, Levels) and len(axis.values) > room:
                own = totals[self.grid.span(part)]
                own[own <= pruning_floor(own, room)] = 0
                pruned.add(axis.feature)
        grid = self.grid.keeping(totals > 0)
        return CellCounts(grid, self.on(grid), tuple(sorted(pruned)))
