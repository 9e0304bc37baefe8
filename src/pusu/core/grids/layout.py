"""What every layout offers to those who count its bins or look them up."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from pusu.core.batch import Batch, Row
from pusu.core.formula import Formula
from pusu.core.grids.axes import Axis
from pusu.kernels import loops, table_rows
from pusu.kernels.arrays import Array, Flags, Floats, Indices, starts_of, take_or_zero


class Layout(ABC):
    """The parts' bins lie one after another in a table. Its last row stands for no bin."""

    @property
    @abstractmethod
    def parts(self) -> Sequence[str]:
        """The name of each part: a column, or a term of several."""

    @abstractmethod
    def axes_of(self, part: int) -> tuple[Axis, ...]: ...

    @abstractmethod
    def part_sizes(self) -> Sequence[int] | Indices: ...

    @abstractmethod
    def bins(self, batch: Batch) -> Array:
        """Return each row's bin in each part, as rows by parts."""

    @abstractmethod
    def check(self, met: int, batch: Batch) -> None:
        """Refuse, or give notice of, the `Flag`s that a kernel met in the bins."""

    def table_rows(self, batch: Batch) -> Array:
        """Return the table's row for each bin, as rows by parts."""
        rows, met = table_rows(self.bins(batch), self.starts)
        self.check(met, batch)
        return rows

    def add_scores(self, batch: Batch, table: Floats, scores: Floats) -> None:
        """Add the table's row for each part's bin to `scores`, which is rows by classes."""
        self.check(loops.add_lookups(self.bins(batch), self.starts, table, scores), batch)

    def add_row(self, row: Row, table: Floats, scores: Floats) -> None:
        """Add one row's evidence to `scores`, as `add_scores` does for a batch."""
        self.add_scores(Batch.of_row(row, self.parts), table, scores)

    @abstractmethod
    def formulas(self) -> list[Formula]:
        """Describe each part's bin to exporters. A row with no bin gets the part's size."""

    @abstractmethod
    def rows_in(self, other: Self) -> Indices:
        """Return, for each row of this layout's table, the same bin's row in the other's, or -1."""

    @abstractmethod
    def union(self, other: Self) -> Self:
        """Return a layout with the bins of both."""

    @abstractmethod
    def keeping(self, rows: Flags) -> Self:
        """Return the layout without the categories whose rows of the table are not flagged."""

    @cached_property
    def starts(self) -> Indices:
        return starts_of(self.part_sizes())

    @property
    def table_size(self) -> int:
        return int(self.starts[-1]) + 1

    def span(self, part: int) -> slice:
        return slice(self.starts[part], self.starts[part + 1])

    @property
    def part_of_each(self) -> Indices:
        """The part that each row of the table belongs to, but for the last row."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @property
    def chunk_rows(self) -> int:
        """The rows for one call: few enough for their bins to stay in the cache.

        Not a power of two, at which all the parts would fall on the same lines of the cache.
        """
        return min(max((1 << 20) // max(len(self.starts), 1), 2000), 30_000)

    def taken_from(self, other: Self, table: Array) -> Array:
        """Return the other layout's table arranged as this one, with zeros for bins it lacks."""
        return table if other is self else take_or_zero(table, self.rows_in(other), axis=0)
