"""One of several values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from pusu.classic.distribution import DerivationStep, Distribution, alpha_at, columns_of, fractions
from pusu.core import limits
from pusu.core.batch import Batch, Labels
from pusu.core.family import pruning_notices
from pusu.core.grids import CodeGrid, Grid, Layout, Levels
from pusu.core.records import record
from pusu.core.schema import Label, Schema
from pusu.core.settings import Settings
from pusu.core.smoothing import log_smoothed
from pusu.core.stats import CellCounts
from pusu.core.terms import Lookup
from pusu.errors import DataError
from pusu.kernels import Flag
from pusu.kernels.arrays import Array, Floats, Indices


def _log_table(grid: Layout, counts: Floats, alpha: Floats, outcomes: Indices) -> Floats:
    """`alpha` and `outcomes` are by part."""
    sizes, table = np.diff(grid.starts), np.zeros(counts.shape)
    totals = np.add.reduceat(counts, grid.starts[:-1]) + (alpha * outcomes)[:, None]
    by_cell = (np.repeat(own, sizes, axis=0) for own in (alpha[:, None], totals, outcomes[:, None]))
    table[:-1] = log_smoothed(counts[:-1], *by_cell)
    return table


@record
class Categorical(Distribution):
    label: ClassVar[str] = "categorical"
    kind: ClassVar[str] = "category"

    alpha: float | Floats
    least: Indices  # for each column, the fewest values that it is taken to have
    keep_case: bool = False

    @classmethod
    def of(cls, names: Sequence[str], schema: Schema, settings: Settings) -> Self:
        columns = columns_of(names, schema)
        least = np.array([2 * (settings.columns.get(name) == "bernoulli") for name in columns])
        alpha = settings.alpha_for(columns, schema.names)
        return cls(names, alpha, least, schema.target.keep_case)

    def summarize(self, batch: Batch, labels: Labels) -> CellCounts:
        grid = Grid(tuple(Levels(name, keep_case=self.keep_case) for name in self.names))
        return CellCounts.of(grid, batch, labels)

    def grid_of(self, stats: CellCounts) -> Layout:
        """With the columns in this family's order."""
        axes = {axis.feature: axis for axis in stats.grid.axes}
        return stats.grid.with_axes(tuple(axes[name] for name in self.names))

    def _outcomes(self, grid: Layout) -> Indices:
        return np.maximum(np.diff(grid.starts), self.least)

    def estimate(self, stats: CellCounts) -> Lookup:
        grid = self.grid_of(stats)
        alpha = np.full(len(self.names), self.alpha)
        return Lookup(grid, _log_table(grid, stats.on(grid), alpha, self._outcomes(grid)))

    def notices(self, stats: CellCounts, classes: Sequence[Label]) -> list[str]:
        return pruning_notices(stats)

    def _cell(self, grid: Any, part: int, value: Any) -> int:
        return grid.axes[part].cell_of(value)

    def working(self, stats: CellCounts, part: int, value: Any) -> list[DerivationStep]:
        grid = self.grid_of(stats)
        counts, cell = stats.on(grid)[grid.span(part)], self._cell(grid, part, value)
        if not 0 <= cell < len(counts):
            return []
        alpha, outcomes = alpha_at(self.alpha, part), self._outcomes(grid)[part]
        return fractions(counts[cell], counts.sum(axis=0), alpha, outcomes)


def _sizes(codes: Array) -> Floats:
    """One more than each column's highest code."""
    highest = np.fmax.reduce(codes, axis=0, initial=0).astype(np.float64)
    return np.floor(highest) + 1


@record
class Codes(Categorical):
    """Categories numbered from 0, as scikit-learn takes them: a gap is a category too."""

    kind: ClassVar[str] = "number"
    dense: ClassVar[bool] = True

    def _grid(self, sizes: Floats, batch: Batch, classes: int) -> CodeGrid:
        if np.isinf(sizes).any():
            batch.refuse_infinity(self.names)
        if sizes.sum() * classes > 10 * limits.MAX_COUNTS:
            raise DataError(
                f"column {self.names[int(sizes.argmax())]!r} holds the code {sizes.max() - 1:g}, "
                "which is too high to count up to. Number categories from 0, or use ClassicNB."
            )
        return CodeGrid(self.names, sizes.astype(np.int64))

    def summarize(self, batch: Batch, labels: Labels) -> CellCounts:
        # Finding the highest codes would take as long as counting, so guess from the first rows.
        codes = batch.dense(self.names)
        guess = _sizes(codes[:1024]) + 4 * (len(codes) > 1024)
        stats, met = CellCounts.count(self._grid(guess, batch, labels.classes), batch, labels)
        if met & Flag.BEYOND:
            grid = self._grid(_sizes(codes), batch, labels.classes)
            stats, met = CellCounts.count(grid, batch, labels)
        stats.grid.check(met, batch)
        return stats.compact()

    def grid_of(self, stats: CellCounts) -> CodeGrid:
        return stats.grid.with_sizes(np.maximum(stats.grid.sizes, self.least))

    def _cell(self, grid: Any, part: int, value: Any) -> int:
        return int(value)
