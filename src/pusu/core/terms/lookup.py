"""Evidence that is looked up by bin, for terms of any number of axes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from pusu.core.batch import Batch, Row
from pusu.core.formula import Formula
from pusu.core.grids import Axis, Grid, Layout
from pusu.core.records import record
from pusu.core.stats import BinCounts
from pusu.core.terms.base import Term, finite_or_zero
from pusu.core.terms.description import Tabulation
from pusu.kernels.arrays import Floats


@record("lookup")
class Lookup(Term):
    layout: Layout
    table: Floats  # the rows of the layout's table, by classes; the last is zero
    base: Floats | None = None

    @property
    def parts(self) -> Sequence[str]:
        return self.layout.parts

    def variables(self, part: int) -> tuple[Axis, ...]:
        return self.layout.axes_of(part)

    def scaled(self, slope: float) -> Lookup:
        base = None if self.base is None else slope * self.base
        return replace(self, table=slope * self.table, base=base)

    def tabulate(
        self, stats: BinCounts, variances: Callable[[], Floats] | None = None
    ) -> Iterator[Tabulation]:
        """`variances` works out those of the whole table, if a part's errors are asked for."""
        counts = stats.on(self.layout)

        @cache
        def all_errors() -> Floats:
            assert variances is not None
            return np.sqrt(variances())

        def errors_in(span: slice) -> Floats:
            return all_errors()[span]

        for part, name in enumerate(self.parts):
            grid = Grid(self.variables(part))
            span = self.layout.span(part)
            errors = None if variances is None else partial(errors_in, span)
            yield Tabulation(
                name, grid.features, grid.axes, counts[span], self.table[span], errors=errors
            )

    def add_scores(self, batch: Batch, scores: Floats, exact: bool = False) -> None:
        self.layout.add_scores(batch, self.table, scores)

    def add_row(self, row: Row, scores: Floats, unknown: frozenset[str]) -> None:
        self.layout.add_row(row, self.table, scores)

    def evidence(self, batch: Batch, exact: bool = False) -> Floats:
        return self.table.take(self.layout.table_rows(batch), 0)

    def chunk_rows(self, batch: Batch) -> int:
        return self.layout.chunk_rows

    def bin_formulas(self) -> list[Formula]:
        """Describe each part's bin. A row with no bin gets the part's size."""
        return self.layout.formulas()

    def formulas(self) -> list[tuple[str, Formula]]:
        # Against the first class, which then needs no table.
        table = self.table - finite_or_zero(self.table[:, :1])
        return [
            (name, bins.pick(np.vstack([table[self.layout.span(part)], table[-1]])))
            for part, (name, bins) in enumerate(zip(self.parts, self.bin_formulas(), strict=True))
        ]
