"""The bins of a term: one axis, or several crossed."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

import numpy as np

from pusu.core.batch import Batch, Row
from pusu.core.formula import Formula, total
from pusu.core.grids.axes import Axis, Levels
from pusu.core.grids.layout import Layout
from pusu.core.records import record
from pusu.kernels import Crossing, loops
from pusu.kernels.arrays import Codes, Flags, Floats, Indices, starts_of

GridKey: TypeAlias = tuple[Hashable, ...]

NO_BIN = -(1 << 16)  # so low that no other axis can lift a crossed bin from here to 0


@record("grid")
class Grid:
    """A column or a ratio has one axis, a pair two and a triple three. Bins are in C order."""

    axes: tuple[Axis, ...]

    @cached_property
    def key(self) -> GridKey:
        """Identifies the term by its variables, as ("age", "income")."""
        return tuple(axis.key for axis in self.axes)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(feature for axis in self.axes for feature in axis.features))

    @property
    def is_interaction(self) -> bool:
        return len(self.axes) > 1

    @property
    def name(self) -> str:
        if not self.is_interaction:
            return self.axes[0].name
        return " × ".join(
            f"({axis.name})" if len(axis.features) > 1 or "×" in axis.name else axis.name
            for axis in self.axes
        )

    @cached_property
    def shape(self) -> tuple[int, ...]:
        return tuple(axis.size for axis in self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def strides(self) -> list[int]:
        """How many of the grid's bins one step along each axis passes."""
        return [math.prod(self.shape[at + 1 :]) for at in range(len(self.axes))]

    def cross(self, bins: Sequence[Codes]) -> Codes:
        """Return each row's bin, from its bin on each axis, where `NO_BIN` stands for none."""
        crossed = bins[0]
        for size, next_bins in zip(self.shape[1:], bins[1:], strict=True):
            crossed = crossed * size
            crossed += next_bins
        return crossed

    def bins_in(self, other: Grid) -> Codes:
        """Return where each bin falls in another grid of the same variables, or below 0."""
        if other is self:
            return np.arange(self.size, dtype=np.int32)
        if not self.is_interaction:
            return self.axes[0].bins_in(other.axes[0])
        by_axis = [bin_map(*pair)[:-1] for pair in zip(self.axes, other.axes, strict=True)]
        return other.cross(np.meshgrid(*by_axis, indexing="ij")).ravel()

    def with_axis(self, axis: Axis) -> Grid:
        return self if self.axes == (axis,) else Grid((axis,))


def bin_map(fine: Axis, coarse: Axis) -> Codes:
    """Return the coarse bin of each fine one, and then that of -1, with `NO_BIN` for none."""
    bins = np.append(fine.bins_in(coarse), np.int32(-1))
    return np.where(bins < 0, np.int32(NO_BIN), bins)


@record("grid_layout")
class GridLayout(Layout):
    """Grids laid end to end. An interaction's axes are fixed, coarser forms of the single ones."""

    grids: tuple[Grid, ...]

    @classmethod
    def of_axes(cls, axes: Iterable[Axis]) -> GridLayout:
        return cls(tuple(Grid((axis,)) for axis in axes))

    @cached_property
    def parts(self) -> list[str]:
        return [grid.name for grid in self.grids]

    def axes_of(self, part: int) -> tuple[Axis, ...]:
        return self.grids[part].axes

    @cached_property
    def axes(self) -> dict[Hashable, Axis]:
        """The finest axis of each variable."""
        return {grid.axes[0].key: grid.axes[0] for grid in self.grids if not grid.is_interaction}

    @cached_property
    def spans(self) -> dict[GridKey, slice]:
        """Each grid's rows of the table."""
        return {grid.key: self.span(part) for part, grid in enumerate(self.grids)}

    @cached_property
    def grid_by_key(self) -> dict[GridKey, Grid]:
        return {grid.key: grid for grid in self.grids}

    def part_sizes(self) -> list[int]:
        return [grid.size for grid in self.grids]

    @cached_property
    def bin_maps(self) -> dict[Axis, Codes]:
        """The `bin_map` to each axis of an interaction."""
        interactions = [grid for grid in self.grids if grid.is_interaction]
        coarse = dict.fromkeys(axis for grid in interactions for axis in grid.axes)
        return {axis: bin_map(self.axes[axis.key], axis) for axis in coarse}

    @cached_property
    def crossing(self) -> Crossing:
        """How the kernels make each grid's bins from those of `axes`."""
        variables = {key: at for at, key in enumerate(self.axes)}
        coarse = {axis: at for at, axis in enumerate(self.bin_maps)}
        depth = max((len(grid.axes) for grid in self.grids), default=1)
        sources, strides = np.zeros((2, len(self.grids), depth), np.int32)
        for part, grid in enumerate(self.grids):
            strides[part, : len(grid.axes)] = grid.strides
            if grid.is_interaction:
                sources[part, : len(grid.axes)] = [coarse[axis] for axis in grid.axes]
            else:
                sources[part, 0] = len(coarse) + variables[grid.axes[0].key]
        maps = list(self.bin_maps.values())
        return Crossing(
            np.concatenate([np.empty(0, np.int32), *maps]),
            starts_of([len(bins) for bins in maps]).astype(np.int32),
            np.array([variables[axis.key] for axis in coarse], np.int32),
            sources,
            strides,
        )

    def fine_bins(self, batch: Batch) -> Codes:
        """Return the bins on `axes`, as variables by rows."""
        fine = np.empty((len(self.axes), batch.rows), np.int32)
        for axis, bins in zip(self.axes.values(), fine, strict=True):
            axis.fill(batch, bins)
        return fine

    def bins(self, batch: Batch) -> Codes:
        return loops.cross_bins(self.fine_bins(batch), self.crossing).T

    def table_rows(self, batch: Batch) -> Codes:
        bins = self.bins(batch)
        return (bins + self.starts[:-1].astype(np.int32)) | (bins >> 31)  # -1 for no bin

    def add_scores(self, batch: Batch, table: Floats, scores: Floats) -> None:
        loops.add_crossed(self.fine_bins(batch), self.crossing, self.starts, table, scores)

    def add_row(self, row: Row, table: Floats, scores: Floats) -> None:
        fine = np.array([axis.bin_of_row(row) for axis in self.axes.values()], np.int32)
        loops.add_crossed(fine[:, None], self.crossing, self.starts, table, scores)

    def check(self, met: int, batch: Batch) -> None:
        """Do nothing, since the axes refuse wrong values as they fill their bins."""

    @cached_property
    def bin_formulas(self) -> dict[Hashable, Formula]:
        """Each variable's bin on its finest axis."""
        return {key: axis.formula().named("bin", axis.name) for key, axis in self.axes.items()}

    def formulas(self) -> list[Formula]:
        return [self._formula_of(grid) for grid in self.grids]

    def _formula_of(self, grid: Grid) -> Formula:
        """Describe a grid's bin: Σ coarse bin × stride, or its size if an axis has no bin."""
        if not grid.is_interaction:
            return self.bin_formulas[grid.axes[0].key]
        offsets = []
        for axis, stride in zip(grid.axes, grid.strides, strict=True):
            coarse_bins = self.bin_maps[axis].astype(np.int64)
            by_fine_bin = np.where(coarse_bins < 0, grid.size, coarse_bins * stride)
            offsets.append(("", self.bin_formulas[axis.key].pick(by_fine_bin)))
        return total(offsets).clip(0, grid.size).named("crossing", grid.name)

    def rows_in(self, other: GridLayout) -> Indices:
        rows = np.full(self.table_size, -1)
        for grid in self.grids:
            if (span := other.spans.get(grid.key)) is not None:
                bins = grid.bins_in(other.grid_by_key[grid.key])
                rows[self.spans[grid.key]] = np.where(bins < 0, -1, bins + span.start)
        return rows

    def _with_axes(self, change: Callable[[Axis], Axis], *added: Grid) -> GridLayout:
        """Return a layout with the axis of each single grid changed; itself, if none changes."""
        changed = [
            grid if grid.is_interaction else grid.with_axis(change(grid.axes[0]))
            for grid in self.grids
        ]
        grids = (*changed, *added)
        return self if grids == self.grids else GridLayout(grids)

    def of_batch(self, batch: Batch) -> GridLayout:
        """Return a layout with the batch's categories in place of these."""
        return self._with_axes(lambda axis: axis.of_batch(batch))

    def union(self, other: GridLayout) -> GridLayout:
        added = [grid for grid in other.grids if grid.key not in self.spans]
        return self._with_axes(lambda axis: axis.union(other.axes.get(axis.key, axis)), *added)

    def keeping(self, rows: Flags) -> GridLayout:
        return self._with_axes(lambda axis: axis.keeping(rows[self.spans[axis.key,]]))

    def still_known(self, coarse: Axis) -> Flags:
        """Flag the bins of a coarse axis, but for those of categories that this layout lacks."""
        if isinstance(coarse, Levels):
            return coarse.bins_in(self.axes[coarse.key]) >= 0  # type: ignore[arg-type]
        return np.ones(coarse.size, bool)

    def without_lost_values(self) -> GridLayout:
        """Return a layout whose interactions name no category that its own column has lost."""
        kept = {axis: axis.keeping(self.still_known(axis)) for axis in self.bin_maps}
        if all(new is old for old, new in kept.items()):
            return self
        return GridLayout(
            tuple(
                Grid(tuple(kept[axis] for axis in grid.axes)) if grid.is_interaction else grid
                for grid in self.grids
            )
        )
