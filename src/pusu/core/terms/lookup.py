"""Evidence that is looked up by category, bin or pair."""

from __future__ import annotations

from collections.abc import Sequence

from pusu.core.batch import Batch, Row
from pusu.core.grids import Layout
from pusu.core.records import record
from pusu.core.terms.base import Term
from pusu.kernels import loops, table_rows
from pusu.kernels.arrays import Floats


@record
class Lookup(Term):
    grid: Layout
    table: Floats  # the rows of the grid's table, by classes; the last is zero
    base: Floats | None = None

    @property
    def parts(self) -> Sequence[str]:
        return self.grid.parts

    def add_scores(self, batch: Batch, scores: Floats, exact: bool = False) -> None:
        met = loops.add_lookups(self.grid.cells(batch), self.grid.starts, self.table, scores)
        self.grid.check(met, batch)

    def add_row(self, row: Row, scores: Floats) -> None:
        scores += self.table.take(self.grid.table_rows_of(row), 0).sum(0)

    def evidence(self, batch: Batch, exact: bool = False) -> Floats:
        rows, met = table_rows(self.grid.cells(batch), self.grid.starts)
        self.grid.check(met, batch)
        return self.table.take(rows, 0)

    def chunk_rows(self, batch: Batch) -> int:
        return self.grid.chunk_rows
