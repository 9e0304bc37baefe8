"""The pass that counts every row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pusu.core.family import Family
from pusu.core.schema import Schema
from pusu.core.summary import Summary
from pusu.preprocessing import ParseDiagnostics, read_batch
from pusu.training.data import Labelled
from pusu.training.sample import held_out


@dataclass(frozen=True)
class Count:
    schema: Schema
    families: Sequence[Family]
    positions: Mapping[Any, int]  # of the classes, by label
    classes: int
    bound: int | None = None  # of the sample whose held-out rows are passed over
    summary: Summary | None = None
    diagnostics: ParseDiagnostics = field(default_factory=ParseDiagnostics)

    def add(self, rows: Labelled) -> Count:
        diagnostics, labels = ParseDiagnostics(), rows.coded(self.positions, self.classes)
        if self.bound is not None:
            labels.codes[np.flatnonzero(held_out(rows.keys, self.bound))] = -1
        summary = Summary.of(
            self.families, read_batch(rows.table, self.schema, diagnostics), labels
        )
        return self.merge(replace(self, summary=summary, diagnostics=diagnostics))

    def merge(self, other: Count) -> Count:
        summary = self.summary or other.summary
        if self.summary and other.summary:
            summary = self.summary.merge(other.summary)
        return replace(
            self,
            summary=summary,
            diagnostics=ParseDiagnostics().merge(self.diagnostics).merge(other.diagnostics),
        )

    @property
    def result(self) -> Summary:
        assert self.summary is not None
        return self.summary
