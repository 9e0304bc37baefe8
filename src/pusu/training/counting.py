"""The pass that counts every row."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pusu.core.family import Family, Summary
from pusu.core.learner import FoldOf, InMemoryPass
from pusu.preprocessing import ParseDiagnostics
from pusu.training.data import Labelled
from pusu.training.parsing import RowParser
from pusu.training.sample import held_out


@dataclass(frozen=True)
class Count:
    """The families' statistics of the rows so far. It is the `Gatherer` of the second pass."""

    parser: RowParser
    families: Sequence[Family]
    bound: int | None = None  # of the sample whose held-out rows are passed over
    fold_of: FoldOf | None = None
    summaries: Sequence[Summary] = ()  # of all rows, and then of each fold
    diagnostics: ParseDiagnostics = field(default_factory=ParseDiagnostics)

    def add(self, rows: Labelled) -> Count:
        diagnostics = ParseDiagnostics()
        parsed = self.parser(rows, diagnostics)
        if self.bound is not None:
            parsed.labels.codes[np.flatnonzero(held_out(rows.keys, self.bound))] = -1
        whole, by_fold = InMemoryPass(parsed).count(self.families, self.fold_of)
        return self.merge(replace(self, summaries=(whole, *by_fold), diagnostics=diagnostics))

    def merge(self, other: Count) -> Count:
        summaries = self.summaries or other.summaries
        if self.summaries and other.summaries:
            summaries = tuple(map(Summary.merge, self.summaries, other.summaries))
        diagnostics = ParseDiagnostics().merge(self.diagnostics).merge(other.diagnostics)
        return replace(self, summaries=summaries, diagnostics=diagnostics)


@dataclass
class StreamedPass:
    """The `FullPass` over a table that is larger than its sample."""

    parser: RowParser
    gather: Callable[[Count], Count]
    bound: int | None  # of the sample whose held-out rows are passed over
    weight: float
    unit: float
    diagnostics: ParseDiagnostics  # receives those of the pass

    def count(
        self, families: Sequence[Family], fold_of: FoldOf | None = None
    ) -> tuple[Summary, Sequence[Summary]]:
        parser = self.parser.without_roles() if fold_of is None else self.parser
        count = self.gather(Count(parser, families, self.bound, fold_of))
        self.diagnostics.merge(count.diagnostics)
        whole, *by_fold = count.summaries
        return whole, by_fold
