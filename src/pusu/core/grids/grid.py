"""Features cut into cells, alone and in pairs."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from pusu.core.batch import Batch, Row
from pusu.core.grids.axes import Axis
from pusu.core.grids.layout import Layout
from pusu.core.records import record
from pusu.kernels.arrays import Codes, Flags, Indices

_NOWHERE = -(1 << 20)  # no other side can lift a pair's cell from here to 0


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
    def _sides(self) -> dict[Axis, tuple[int, Codes]]:
        """For each coarse axis: its fine one, and where each cell there goes, and then no cell."""
        sides = {}
        for side in dict.fromkeys(own for pair in self.pairs for own in (pair.first, pair.second)):
            at = self.positions[side.feature]
            coarse = np.append(self.axes[at].cells_in(side), np.int32(-1))
            sides[side] = at, np.where(coarse < 0, np.int32(_NOWHERE), coarse)
        return sides

    def cells(self, batch: Batch) -> Codes:
        cells = np.empty((len(self.parts), batch.rows), np.int32)
        for axis, own in zip(self.axes, cells, strict=False):
            axis.fill(batch, own)
        coarse = {side: own.take(cells[at], mode="wrap") for side, (at, own) in self._sides.items()}
        for pair, own in zip(self.pairs, cells[len(self.axes) :], strict=True):
            np.multiply(coarse[pair.first], pair.second.size, out=own)
            own += coarse[pair.second]
        return cells.T

    def check(self, met: int, batch: Batch) -> None:
        """The axes have refused what is wrong already."""

    @cached_property
    def _row_plan(self) -> tuple[list[tuple[str, Callable[[Any], int]]], list[int], list[Any]]:
        """Plain Python, which for one row is many times faster than arrays."""
        starts, sides = self.starts.tolist(), self._sides

        def offsets(side: Axis, stride: int) -> tuple[int, list[int]]:
            at, coarse = sides[side]
            return at, np.where(coarse < 0, -self.table_size, coarse * stride).tolist()

        pairs = [
            (start, *offsets(pair.first, pair.second.size), *offsets(pair.second, 1))
            for start, pair in zip(starts[len(self.axes) :], self.pairs, strict=False)
        ]
        return [(axis.feature, axis.cell_of) for axis in self.axes], starts, pairs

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
