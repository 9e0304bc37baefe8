"""A sample's columns as plain arrays, in which equal cells are equal numbers."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pusu.core.batch import Batch, Coded
from pusu.core.schema import Kind, Schema
from pusu.io import Table
from pusu.io.cells import Cells, encode
from pusu.kernels.arrays import Flags, Floats, Indices


@dataclass(frozen=True, eq=False)
class CheckedColumn:
    name: str
    kind: Kind
    values: Floats  # numbers, or codes of anything else; infinity where blank

    @property
    def ordered(self) -> bool:
        return self.kind in ("number", "date")

    @property
    def blank(self) -> Flags:
        return self.values == np.inf

    def __getitem__(self, rows: Indices) -> CheckedColumn:
        return replace(self, values=self.values[rows])

    @cached_property
    def order(self) -> Indices:
        """The rows by rising value. Equal values keep the order of their rows."""
        return np.argsort(self.values, kind="stable")

    @cached_property
    def levels(self) -> Indices:
        """Each row's position among the distinct values."""
        ordered = self.values[self.order]
        levels = np.empty(len(self.values), np.int64)
        levels[self.order] = np.cumsum(np.r_[False, ordered[1:] != ordered[:-1]])
        return levels

    @cached_property
    def counts(self) -> Indices:
        return np.bincount(self.levels)


def columns_of(schema: Schema, batch: Batch, table: Table | None = None) -> list[CheckedColumn]:
    """Return the columns that the model reads. Given the raw `table`, the ignored ones too."""
    columns = []
    for column in schema.columns:
        if column.kind in ("number", "date"):
            values = np.nan_to_num(batch.number(column.name), nan=np.inf)
        elif column.kind == "category":
            values = _codes(batch.category(column.name))
        elif column.kind in ("text", "tags"):
            texts = batch.text(column.name).tolist()
            values = _codes(encode(Cells(np.array([text or None for text in texts], object))))
        else:
            if table is not None:
                columns.append(raw_column(table, column.name))
            continue
        columns.append(CheckedColumn(column.name, column.kind, values))
    return columns


def raw_column(table: Table, name: str) -> CheckedColumn:
    """Return a column that the model does not read, by its cells as they are."""
    coded = encode(table.cells(table.find(name)), name, lists=True)
    return CheckedColumn(name, "ignore", _codes(coded))


def _codes(coded: Coded) -> Floats:
    return np.where(coded.codes < 0, np.inf, coded.codes)
