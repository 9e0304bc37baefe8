"""The one place where the classic and the tuned model differ in how they learn."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol, TypeAlias

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.family import Family, Summary
from pusu.core.fitted import Fitted, ModelSpec
from pusu.core.sampling import row_unit
from pusu.core.schema import Schema
from pusu.core.wording import listed
from pusu.errors import notify
from pusu.kernels.arrays import Codes

LEFT_OUT_FOLDS = 12

FoldOf: TypeAlias = Callable[[LabelledBatch], Codes]


class FullPass(Protocol):
    """All the rows of a table, of which a learner holds only a sample."""

    @property
    def weight(self) -> float: ...

    @property
    def unit(self) -> float:
        """What a row of weight 1 counts as."""

    def count(
        self, families: Sequence[Family], fold_of: FoldOf | None = None
    ) -> tuple[Summary, Sequence[Summary]]:
        """Count every row. Given `fold_of`, also return the summary of each fold."""


@dataclass(frozen=True)
class InMemoryPass:
    """A `FullPass` over rows that are all in memory."""

    rows: LabelledBatch

    @property
    def weight(self) -> float:
        return float(self.rows.labels.totals.sum())

    @property
    def unit(self) -> float:
        return row_unit(self.rows.labels)

    def count(
        self, families: Sequence[Family], fold_of: FoldOf | None = None
    ) -> tuple[Summary, Sequence[Summary]]:
        rows = self.rows
        by_fold = []
        if fold_of is not None:
            folds = fold_of(rows)
            parts = (rows[np.flatnonzero(folds == fold)] for fold in range(LEFT_OUT_FOLDS))
            by_fold = [Summary.of(families, part.batch, part.labels) for part in parts]
        return Summary.of(families, rows.batch, rows.labels), by_fold


class Learner(ABC):
    """The steps of training and updating that depend on the kind of model."""

    def encoded(self, spec: ModelSpec, rows: LabelledBatch) -> LabelledBatch:
        """Return the rows with the encoding that several fits can share, such as their tokens."""
        return rows

    @abstractmethod
    def fit(
        self, spec: ModelSpec, rows: LabelledBatch, full_pass: FullPass | None = None
    ) -> Fitted:
        """Train on `rows` or, given a full pass, on the table that they are a sample of.

        The model is not yet `estimated`, since more rows may be counted first.
        """

    @abstractmethod
    def retraining_schema(
        self, fitted: Fitted, added: Summary, infer: Callable[[], Schema]
    ) -> Schema | None:
        """Return the schema to train anew with, while every row is at hand, or None to count on.

        `added` has the new rows' number and weights, and `infer` reads the kinds from all rows.
        """

    def counted_in(
        self, fitted: Fitted, schema: Schema, count: Callable[[Fitted], Summary]
    ) -> Fitted:
        """Add the new rows to the counts. In `schema`, columns that were empty may have a kind."""
        before = fitted.schema.rules
        if filled := [name for name, rule in schema.rules.items() if rule is not before[name]]:
            notify(
                f"{listed(filled)} was empty in training. To use it, the model needs retraining."
            )
        return replace(fitted, summary=fitted.summary.merge(count(fitted)))

    @abstractmethod
    def updated(self, fitted: Fitted, read: Callable[[], LabelledBatch] | None = None) -> Fitted:
        """Estimate a model whose counts have changed. `read` gives the rows that it has learned."""

    def keeps_sample(self, fitted: Fitted) -> bool:
        """Return whether rows are still worth keeping in memory for later updates."""
        return True
