"""Features cut into cells, alone and in pairs."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pusu.arrays import Codes, Flags, Indices, starts_of
from pusu.batch import Batch, Row
from pusu.grids.axes import Axis
from pusu.grids.layout import Layout
from pusu.kernels import loops
from pusu.records import record


@record
class Pair:
    """Two coarse axes crossed: the cell is first * second.size + second."""

    first: Axis
    second: Axis

    @property
    def name(self) -> str:
        return f"{self.first.feature} × {self.second.feature}"

    @property
    def size(self) -> int:
        return self.first.size * self.second.size


@record
class Grid(Layout):
    axes: tuple[Axis, ...]
    pairs: tuple[Pair, ...] = ()

    @cached_property
    def parts(self) -> list[str]:
        return [axis.feature for axis in self.axes] + [pair.name for pair in self.pairs]

    @cached_property
    def positions(self) -> dict[str, int]:
        return {axis.feature: at for at, axis in enumerate(self.axes)}

    def part_sizes(self) -> list[int]:
        return [axis.size for axis in self.axes] + [pair.size for pair in self.pairs]

    @cached_property
    def _sides(self) -> list[tuple[int, Codes]]:
        """For each side of each pair: its axis, and what each cell of that adds to the pair's."""
        sides = []
        for pair in self.pairs:
            for side, stride in ((pair.first, pair.second.size), (pair.second, 1)):
                at = self.positions[side.feature]
                coarse = self.axes[at].cells_in(side)
                sides.append((at, np.where(coarse < 0, coarse, coarse * stride)))
        return sides

    @cached_property
    def _crossing(self) -> tuple[Indices, Codes, Indices]:
        axes, maps = zip(*self._sides, strict=True)
        return np.array(axes, np.int64), np.concatenate(maps), starts_of(list(map(len, maps)))

    def cells(self, batch: Batch) -> Codes:
        cells = np.empty((len(self.parts), batch.rows), np.int32)
        for axis, own in zip(self.axes, cells, strict=False):
            axis.fill(batch, own)
        if self.pairs:
            loops.cross_cells(cells, *self._crossing)
        return cells.T

    def check(self, met: int, batch: Batch) -> None:
        """The axes have refused what is wrong already."""

    @cached_property
    def _row_plan(self) -> tuple[list[tuple[str, Callable[[Any], int]]], list[int], list[Any]]:
        """Plain Python, which for one row is many times faster than arrays."""
        starts, nowhere = self.starts.tolist(), -self.table_size
        sides = [(at, [*np.where(m < 0, nowhere, m).tolist(), nowhere]) for at, m in self._sides]
        pairs = zip(starts[len(self.axes) :], sides[::2], sides[1::2], strict=False)
        return (
            [(axis.feature, axis.cell_of) for axis in self.axes],
            starts,
            [(start, *first, *second) for start, first, second in pairs],
        )

    def table_rows_of(self, row: Row) -> list[int]:
        axes, starts, pairs = self._row_plan
        cells = [cell_of(row[feature]) for feature, cell_of in axes]
        return [start + cell for start, cell in zip(starts, cells, strict=False) if cell >= 0] + [
            found
            for start, one, ones, other, others in pairs
            if (found := start + ones[cells[one]] + others[cells[other]]) >= 0
        ]

    def rows_in(self, other: Grid) -> Indices:
        rows = np.full(self.table_size, -1)
        for part, axis in enumerate(self.axes):
            if (at := other.positions.get(axis.feature)) is not None:
                cells = axis.cells_in(other.axes[at])
                rows[self.span(part)] = np.where(cells < 0, -1, cells + other.starts[at])
        # Pairs are fixed once they are chosen, so both grids have the same.
        first = other.starts[len(other.axes)]
        rows[self.starts[len(self.axes)] : -1] = np.arange(first, other.starts[-1])
        return rows

    def union(self, other: Grid) -> Grid:
        theirs = {axis.feature: axis for axis in other.axes}
        axes = [axis.union(theirs.pop(axis.feature, axis)) for axis in self.axes]
        return self.with_axes((*axes, *theirs.values()))

    def keeping(self, rows: Flags) -> Grid:
        axes = (axis.keeping(rows[self.span(part)]) for part, axis in enumerate(self.axes))
        return self.with_axes(tuple(axes))

    def with_axes(self, axes: tuple[Axis, ...]) -> Grid:
        return self if axes == self.axes else Grid(axes, self.pairs)
