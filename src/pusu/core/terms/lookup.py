"""Evidence that is looked up by bin, for terms of any number of axes."""

from __future__ import annotations

from collections.abc import Sequence

from pusu.core.batch import Batch, Row
from pusu.core.grids import Layout
from pusu.core.records import record
from pusu.core.terms.base import Term
from pusu.kernels import loops, table_rows
from pusu.kernels.arrays import Floats


@record("lookup")
class Lookup(Term):
    layout: Layout
    table: Floats  # the rows of the layout's table, by classes; the last is zero
    base: Floats | None = None

    @property
    def parts(self) -> Sequence[str]:
        return self.layout.parts

    def add_scores(self, batch: Batch, scores: Floats, exact: bool = False) -> None:
        met = loops.add_lookups(self.layout.bins(batch), self.layout.starts, self.table, scores)
        self.layout.check(met, batch)

    def add_row(self, row: Row, scores: Floats) -> None:
        scores += self.table.take(self.layout.table_rows_of(row), 0).sum(0)

    def evidence(self, batch: Batch, exact: bool = False) -> Floats:
        rows, met = table_rows(self.layout.bins(batch), self.layout.starts)
        self.layout.check(met, batch)
        return self.table.take(rows, 0)

    def chunk_rows(self, batch: Batch) -> int:
        return self.layout.chunk_rows
