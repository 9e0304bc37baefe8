"""Reading rows to be scored, without the columns that the user declares unknown."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pusu.core.batch import Batch, Coded, Row
from pusu.core.fitted import Fitted
from pusu.core.grids import GridLayout, Levels
from pusu.core.schema import Column, Feature, Schema
from pusu.core.terms import Lookup
from pusu.core.wording import shown
from pusu.errors import DataTypeError
from pusu.io import Source, Table
from pusu.io.names import find_name
from pusu.kernels import Strings
from pusu.kernels.arrays import Matrix, is_sparse
from pusu.preprocessing import ParseDiagnostics, read_batch

_FEWEST_CHECKED = 5  # rows of a batch, for values far outside
_MOST_CHECKED = 256
_MOST_NOTICES = 5  # of one column, from rows that come one at a time

ColumnNames: TypeAlias = Iterable[str] | str | None

_BLANKS: dict[str, Any] = {"number": float("nan"), "category": None, "text": ""}


def names_of(columns: ColumnNames) -> tuple[str, ...]:
    if columns is None:
        return ()
    if not isinstance(columns, Iterable):
        raise DataTypeError(f"without must be a list of columns' names, not {shown(columns)}.")
    return (columns,) if isinstance(columns, str) else tuple(map(str, columns))


class Without(NamedTuple):
    """Unknown columns are not read, and their features are left blank."""

    schema: Schema  # to read by, which ignores the unknown columns
    features: tuple[Feature, ...] = ()

    @classmethod
    def of(cls, schema: Schema, columns: ColumnNames = None) -> Without:
        keep_case = schema.target.keep_case
        names = {find_name(n, schema.names, keep_case, "the model") for n in names_of(columns)}
        if not names:
            return cls(schema)
        ignoring = schema.with_rules([Column(name, "ignore") for name in names])
        features = (feature for name in names for feature in schema.column(name).features)
        return cls(ignoring, tuple(features))

    @property
    def blanks(self) -> dict[str, Any]:
        """The features as a `Row` holds them."""
        return {feature.name: _BLANKS[feature.kind] for feature in self.features}

    def blanked(self, batch: Batch) -> Batch:
        """Return a batch that was read by `schema`, with the unknown features added."""
        if not self.features:
            return batch
        blank: dict[str, Any] = {
            "number": np.full(batch.rows, np.nan),
            "category": Coded(np.full(batch.rows, -1, np.int32), ()),
            "text": Strings(np.zeros(0, np.uint8), np.zeros(batch.rows + 1, np.int64)),
        }
        features = {feature.name: blank[feature.kind] for feature in self.features}
        unknown = frozenset(features)
        block = batch.block
        if block is not None:
            numbers = {f.name for f in self.features if f.kind == "number" and not f.part}
            block = _with_gaps(block, [batch.block_names.index(name) for name in numbers])
            features = {name: values for name, values in features.items() if name not in numbers}
        return replace(batch, features={**batch.features, **features}, block=block, unknown=unknown)


def _with_gaps(matrix: Matrix, columns: list[int]) -> Matrix:
    """Return a copy with NaN in these columns."""
    if not is_sparse(matrix):
        matrix = matrix.astype(np.float64)
        matrix[:, columns] = np.nan
        return matrix
    from scipy.sparse import csr_array

    rows = matrix.shape[0]
    gaps = np.full(rows * len(columns), np.nan)
    starts = np.arange(rows + 1) * len(columns)
    return matrix + csr_array((gaps, np.tile(columns, rows), starts), matrix.shape)


class PredictionReader:
    """Reads the rows to be scored, and keeps count of what the model has never seen in them.

    If `singly`, the rows may be single cases, in which even one stray number is worth a notice.
    """

    def __init__(
        self, fitted: Fitted, without: Without | None = None, *, singly: bool = False
    ) -> None:
        self._fitted = fitted
        self._without = without or Without.of(fitted.schema)
        self._singly = singly
        self._diagnostics = ParseDiagnostics()

    def batches(
        self, source: Source, keep: Sequence[str] = (), stage: str = ""
    ) -> Iterator[tuple[Batch, Table]]:
        """Yield the rows in parts, each with the table that it was read from."""
        for table in source.tables(self._without.schema, keep, stage):
            yield self.read(table), table

    def read(self, table: Table) -> Batch:
        batch = read_batch(table, self._without.schema, self._diagnostics, learning=False)
        batch = self._without.blanked(batch)
        self._count_unseen(batch)
        self._count_outside(batch)
        return batch

    def report(self) -> None:
        """Give one notice for all the rows that were read, if any were strange."""
        self._diagnostics.report_prediction(self._fitted.schema)

    def _count_unseen(self, batch: Batch) -> None:
        for axis in _category_axes(self._fitted):
            if len(unseen := np.flatnonzero(axis.bins_by_code(batch)[:-1] < 0)):
                coded = batch.category(axis.feature)
                counts = coded.counts()
                self._diagnostics.add_unseen(
                    axis.feature, {coded.values[at]: counts[at] for at in unseen.tolist()}
                )

    def _count_outside(self, batch: Batch) -> None:
        if is_sparse(batch.block):  # counts have no unit to get wrong
            return
        if batch.rows >= _FEWEST_CHECKED:
            self._count_share_outside(batch)
        elif self._singly:
            for name, fence in self._fitted.single_fences.items():
                if rows := sum(map(fence.excludes, batch.number(name).tolist())):
                    self._diagnostics.outside[name] += rows

    def _count_share_outside(self, batch: Batch) -> None:
        fences = self._fitted.fences
        if not fences.names:
            return
        sample = batch[np.linspace(0, batch.rows - 1, min(batch.rows, _MOST_CHECKED), dtype=int)]
        counts = fences.outside(sample).sum(axis=0)
        # More than training may have held, and than a tenth of the rows, by more than chance.
        least = np.maximum(fences.most_outside, 0.1) * sample.rows
        for at in np.flatnonzero((counts > least + 2 * np.sqrt(least) + 1).any(axis=1)):
            rows = counts[at].sum() * batch.rows // sample.rows
            self._diagnostics.outside[fences.names[at]] += rows


class RowNotices:
    """Gives the notices of `PredictionReader` for single rows, `most` times for each column."""

    def __init__(self, most: float = _MOST_NOTICES) -> None:
        self._most = most
        self._told: Counter[str] = Counter()
        self._axes: tuple[Fitted | None, list[Levels]] = None, []  # of the latest model

    def check(self, fitted: Fitted, row: Row) -> None:
        model, axes = self._axes
        if model is not fitted:
            axes = _category_axes(fitted)
            self._axes = fitted, axes
        unseen = [
            axis.feature
            for axis in axes
            if row[axis.feature] is not None and axis.bin_of(row[axis.feature]) < 0
        ]
        outside = [
            name
            for name, fence in fitted.single_fences.items()
            if not fence.low <= row[name] <= fence.high and fence.excludes(row[name])
        ]
        if unseen or outside:
            diagnostics = ParseDiagnostics(rows=1)
            for name in filter(self._is_due, unseen):
                diagnostics.add_unseen(name, {row[name]: 1})
            diagnostics.outside.update(filter(self._is_due, outside))
            diagnostics.report_prediction(fitted.schema)

    def _is_due(self, name: str) -> bool:
        self._told[name] += 1
        return self._told[name] <= self._most


def _category_axes(fitted: Fitted) -> list[Levels]:
    layouts = [term.layout for term in fitted.terms if isinstance(term, Lookup)]
    return [
        axis
        for layout in layouts
        if isinstance(layout, GridLayout)
        for axis in layout.axes.values()
        if isinstance(axis, Levels)
    ]
