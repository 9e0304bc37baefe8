"""How many times each row counts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pusu.core.batch import row_number
from pusu.core.schema import Column
from pusu.core.wording import shown
from pusu.errors import DataError
from pusu.io.cells import decode, encode, take
from pusu.io.table import Table
from pusu.kernels.arrays import Floats
from pusu.preprocessing.columns import ColumnReader
from pusu.preprocessing.diagnostics import ParseDiagnostics


def read_weights(table: Table, name: str) -> Floats:
    cells = table.cells(table.find(name))
    # No schema knows the weights' decimal mark, so they prove it as a file's cells do.
    table = replace(table, origin=replace(table.origin, name=table.origin.name or "the table"))
    weights = ColumnReader(Column(name), cells, table, ParseDiagnostics()).numbers()

    def cell(row: int) -> Any:
        return decode(encode(take(cells, slice(row, row + 1))))[0]

    return _checked(weights, f"column {name!r}", table.locate, cell)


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
    return _checked(np.ascontiguousarray(weights), "sample_weight", row_number, weights.item)


def _checked(
    weights: Floats, what: str, locate: Callable[[int], str], cell: Callable[[int], Any]
) -> Floats:
    sound = (weights >= 0) & (weights < np.inf)
    if sound.all():
        return weights
    row = int(np.argmin(sound))
    value = "nothing" if cell(row) is None else shown(cell(row))
    raise DataError(
        f"{locate(row)}: {what} holds {value}, but a weight must be a finite number of 0 or more. "
        "Use 0 to leave a row out."
    )
