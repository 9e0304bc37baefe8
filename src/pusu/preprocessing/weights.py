"""How many times each row counts, and how much money it is about."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pusu.core.batch import row_number
from pusu.core.schema import Column
from pusu.core.wording import shown
from pusu.errors import DataError
from pusu.io.cells import decode, encode
from pusu.io.table import Table
from pusu.kernels.arrays import Floats
from pusu.preprocessing.columns import ColumnReader
from pusu.preprocessing.diagnostics import ParseDiagnostics

_WEIGHT_RULE = "a weight must be a finite number of 0 or more. Use 0 to leave a row out."
_AMOUNT_RULE = "a cost must be a finite number of 0 or more. Fill it in, or leave the row out."


def read_weights(table: Table, name: str) -> Floats:
    return _read_numbers(table, Column(name), _WEIGHT_RULE)


def read_amounts(table: Table, column: Column) -> Floats:
    return _read_numbers(table, column, _AMOUNT_RULE)


def _read_numbers(table: Table, column: Column, rule: str) -> Floats:
    cells = table.cells(table.find(column.name))
    # No schema need know their decimal mark, so they prove it as a file's cells do.
    table = replace(table, origin=replace(table.origin, name=table.origin.name or "the table"))
    numbers = ColumnReader(column, cells, table, ParseDiagnostics()).numbers()

    def cell(row: int) -> Any:
        return decode(encode(cells[row : row + 1]))[0]

    return _checked(numbers, f"column {column.name!r}", table.locate, cell, rule)


def as_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight)
        if np.iscomplexobj(weights):
            raise TypeError("Complex data not supported")
        weights = weights.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise DataError(f"sample_weight must hold numbers: {error}.") from None
    if weights.ndim == 0:
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise DataError(
            f"sample_weight has shape {weights.shape}, but one weight for each row is {(rows,)}."
        )
    weights = np.ascontiguousarray(weights)
    return _checked(weights, "sample_weight", row_number, weights.item, _WEIGHT_RULE)


def _checked(
    numbers: Floats, what: str, locate: Callable[[int], str], cell: Callable[[int], Any], rule: str
) -> Floats:
    sound = (numbers >= 0) & (numbers < np.inf)
    if sound.all():
        return numbers
    row = int(np.argmin(sound))
    value = "nothing" if cell(row) is None else shown(cell(row))
    raise DataError(f"{locate(row)}: {what} holds {value}, but {rule}")
