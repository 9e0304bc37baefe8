"""One feature cut into cells: a number's bins, or a category's values. Below 0 is no cell."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from math import inf
from typing import Any, TypeAlias

import numpy as np

from pusu.core.batch import Batch
from pusu.core.records import record
from pusu.core.spelling import category_key
from pusu.kernels import loops
from pusu.kernels.arrays import Codes, Flags, Floats


@record
class Bins:
    """A value's cell is the number of edges at or below it. The last cell is for missing."""

    feature: str
    edges: Floats

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    @cached_property
    def _edge_list(self) -> list[float]:
        return self.edges.tolist()

    def fill(self, batch: Batch, cells: Codes) -> None:
        if loops.find_bins(batch.number(self.feature), self.edges, cells):
            batch.refuse_infinity([self.feature])

    def cell_of(self, value: float) -> int:
        if -inf < value < inf:
            return bisect_right(self._edge_list, value)
        if value == value:
            Batch.of_row({self.feature: value}, [self.feature]).refuse_infinity([self.feature])
        return self.size - 1

    def cells_in(self, other: Any) -> Codes:
        """Each of these cells on an axis whose edges are among these edges."""
        lowest = np.searchsorted(other.edges, self.edges, "right")
        return np.concatenate([[0], lowest, [other.size - 1]]).astype(np.int32)

    def union(self, other: Any) -> Bins:
        return self

    def keeping(self, cells: Flags) -> Bins:
        return self


@record
class Levels:
    """A cell for each value, and where `counts_missing`, a last one for missing."""

    feature: str
    values: tuple[str, ...] = ()
    keep_case: bool = False
    counts_missing: bool = False

    @property
    def size(self) -> int:
        return len(self.values) + self.counts_missing

    @cached_property
    def _by_key(self) -> dict[str, int]:
        return {category_key(value, self.keep_case): at for at, value in enumerate(self.values)}

    @cached_property
    def _by_spelling(self) -> dict[str | None, int]:
        missing = len(self.values) if self.counts_missing else -1
        return {None: missing, **dict(zip(self.values, range(len(self.values)), strict=True))}

    def cell_of(self, value: Any) -> int:
        cell = self._by_spelling.get(value)
        return self._by_key.get(category_key(value, self.keep_case), -1) if cell is None else cell

    def _cells_of(self, values: Sequence[str | None]) -> Codes:
        return np.fromiter(map(self.cell_of, values), np.int32, len(values))

    def cells_by_code(self, batch: Batch) -> Codes:
        """The cell of each of the batch's distinct values, and then that of missing."""
        if self not in batch.memo:
            batch.memo[self] = self._cells_of([*batch.category(self.feature).values, None])
        return batch.memo[self]

    def fill(self, batch: Batch, cells: Codes) -> None:
        self.cells_by_code(batch).take(batch.category(self.feature).codes, out=cells, mode="wrap")

    def cells_in(self, other: Any) -> Codes:
        if other is self:
            return np.arange(self.size, dtype=np.int32)
        return other._cells_of([*self.values, *[None] * self.counts_missing])

    def with_values(self, values: Sequence[str]) -> Levels:
        """Also a cell for each of these values that has none yet."""
        new = sorted(value for value in values if self.cell_of(value) < 0)
        return replace(self, values=(*self.values, *new)) if new else self

    def union(self, other: Any) -> Levels:
        return self if other is self else self.with_values(other.values)

    def keeping(self, cells: Flags) -> Levels:
        kept = cells[: len(self.values)]
        return self if kept.all() else replace(self, values=tuple(compress(self.values, kept)))


Axis: TypeAlias = Bins | Levels
