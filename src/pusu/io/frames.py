"""Whatever Python code calls a table, as a `Table`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pusu.core.schema import Positions
from pusu.core.wording import counted, shown
from pusu.errors import DataError, DataTypeError
from pusu.io.cells import Cells, encode, objects
from pusu.io.mail.objects import is_message, row_of_message
from pusu.io.names import check_names, flattened
from pusu.io.series import (
    array_of_list,
    as_cells,
    cells_of_array,
    is_pandas,
    is_series,
    refuse_complex,
)
from pusu.io.table import Origin, Places, Table
from pusu.kernels import as_csr
from pusu.kernels.arrays import Array, Matrix, is_sparse

_BARE_TEXT = Origin(bare_text=True, kinds={"text": "text"})
_NUMBERS = (int, float, np.integer, np.floating, np.bool_, type(None))
_RESHAPE = (
    "Reshape your data with array.reshape(-1, 1) if it is one column, "
    "or array.reshape(1, -1) if it is one row."
)


def is_dask_frame(table: Any) -> bool:
    return hasattr(type(table), "__dask_graph__") and hasattr(table, "columns")


def as_table(data: Any) -> Table:
    if isinstance(data, Table):
        return data
    if isinstance(data, list | tuple):
        return _of_messages(data) if data and is_message(data[0]) else _of_list(data)
    if is_message(data):
        return _of_messages([data])
    if isinstance(data, np.ndarray):
        return _of_array(data)
    if is_pandas(data, "DataFrame"):  # the fast path that `as_cells` explains
        return _of_columns(data.items(), len(data))
    if is_sparse(data):  # before mappings, because one sparse format is a dict
        refuse_complex(data)
        _check_shape(data.shape)
        return _of_matrix(as_csr(data))
    if isinstance(data, Mapping):
        return _of_columns(data.items())
    if is_series(data):
        return _of_one_column(as_cells(data))
    return _of_other(data)


def _of_messages(messages: Sequence[Any]) -> Table:
    from pusu.io.mail.message import KINDS

    if not all(map(is_message, messages)):
        raise DataTypeError("the list begins with a mail, so all of it must be mails.")
    table = _of_list([row_of_message(message) for message in messages])
    return replace(table, origin=Origin(kinds=KINDS, time="date"))


def _of_other(data: Any) -> Table:
    import narwhals as nw

    if hasattr(type(data), "scanner"):  # a pyarrow.dataset; others show columns as attributes
        data = data.to_table()
    elif hasattr(type(data), "read_all"):
        data = data.read_all()
    elif type(data).__name__ == "RecordBatch":
        return _of_columns(zip(data.schema.names, data.columns, strict=True), len(data))
    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError:
        check_names(data.column_names, "the table")
        raise
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if isinstance(frame, nw.DataFrame):
        if frame.implementation.value not in ("pandas", "polars", "pyarrow"):
            frame = nw.from_native(frame.to_arrow())
        columns = ((series.name, series.to_native()) for series in frame.iter_columns())
        return _of_columns(columns, len(frame))
    if hasattr(data, "__array__"):
        return _of_array(np.asarray(data))
    if hasattr(data, "__arrow_c_stream__"):
        import polars as pl

        return as_table(pl.DataFrame(data))
    if isinstance(data, Iterator | Sequence) and not isinstance(data, str | bytes):
        return _of_list(list(data))
    hint = " Put one text in a list." if isinstance(data, str) else ""
    what = "a path" if isinstance(data, os.PathLike) else shown(data)
    raise DataTypeError(
        f"expected a table (a data frame, a 2D array or a list of strings), but got {what}.{hint}"
    )


def in_library_of(table: Any, frame: Any, kept: Mapping[str, str]) -> Any:
    """Return a Polars frame as pandas or Arrow if the table is, and with the table's index.

    `kept` maps a column that was copied into the frame to the table's spelling of it.
    """
    import narwhals as nw

    given = nw.from_native(table, pass_through=True, allow_series=True)
    if not isinstance(given, nw.DataFrame | nw.Series) or given.implementation.is_polars():
        return frame
    if given.implementation.is_pyarrow():
        return frame.to_arrow()
    columns = {cells.name: cells.to_numpy() for cells in frame}
    # NumPy would turn whole numbers with gaps into floats, which alters long ones.
    gapped = (cells for cells in frame if cells.dtype.is_integer() and cells.has_nulls())
    columns |= {cells.name: np.array(cells.to_list(), object) for cells in gapped}
    if isinstance(given, nw.DataFrame):
        labels = {str(label): label for label in given.columns}
        columns |= {name: table[labels[spelling]].array for name, spelling in kept.items()}
    return nw.get_native_namespace(given).DataFrame(columns, table.index)


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        hint = _RESHAPE if len(shape) < 2 else "Give each row as one flat list of cells."
        raise DataError(f"Expected a 2D array, but got a {len(shape)}D array instead. {hint}")
    if shape[1] == 0:
        raise DataError(
            f"Found array with 0 feature(s) (shape={shape}) while a minimum of 1 is required."
        )


def _row_numbers(rows: int) -> Places:
    return Places(range(1, rows + 1))


def _of_matrix(matrix: Matrix) -> Table:
    return Table(Positions(matrix.shape[1]), {}, _row_numbers(matrix.shape[0]), matrix=matrix)


def _of_columns(items: Iterable[tuple[Any, Any]], rows: int | None = None) -> Table:
    names = []
    columns = []
    for label, column in items:
        if isinstance(column, str | bytes | Mapping) or not hasattr(column, "__len__"):
            raise DataTypeError(
                f"column {label!r} is {shown(column)}, but a table needs a list of cells there. "
                "Put one row in a list, as [row]."
            )
        names.append(str(label))
        columns.append(column)
    check_names(names, "the table")
    if rows is None:
        rows = len(columns[0]) if columns else 0
        for name, column in zip(names, columns, strict=True):
            if len(column) != rows:
                raise DataError(
                    f"column {name!r} has {counted(len(column), 'row')}, but {names[0]!r} "
                    f"has {rows:,}. Columns must be of one length."
                )
    _check_shape((rows, len(names)))
    cells = dict(zip(names, map(as_cells, columns), strict=True))
    return Table(tuple(names), cells, _row_numbers(rows))


def _of_one_column(cells: Cells) -> Table:
    filled = (
        value for at in range(0, len(cells), 100) for value in encode(cells[at : at + 100]).values
    )
    if not isinstance(next(filled, ""), str | bytes):
        _check_shape((len(cells),))
    return Table(("text",), {"text": cells}, _row_numbers(len(cells)), _BARE_TEXT)


def _of_list(rows: Sequence[Any]) -> Table:
    first = rows[0] if rows else ""
    if isinstance(first, str | bytes) or not hasattr(first, "__len__"):
        return _of_one_column(Cells(objects(rows)))
    for number, row in enumerate(rows, 1):
        if isinstance(first, Mapping):
            alike = isinstance(row, Mapping)
        else:
            sized = hasattr(row, "__len__") and not isinstance(row, str | Mapping)
            alike = sized and len(row) == len(first)
        if not alike:
            raise DataError(
                f"row {number} is {shown(row)}, but row 1 is {shown(first)}. "
                "Rows must be all dicts, or all lists of one length."
            )
    if isinstance(first, Mapping):
        if dict in map(type, first.values()):
            rows = [flattened(row) for row in rows]
        keys = dict.fromkeys(key for row in rows for key in row)
        return _of_columns(((key, [row.get(key) for row in rows]) for key in keys), len(rows))
    if all(isinstance(row, np.ndarray) and row.dtype == first.dtype for row in rows):
        return _of_array(np.array(rows))
    cells = objects([cell for row in rows for cell in row])
    return _of_array(cells.reshape(len(rows), len(first)))


def _of_array(array: Array) -> Table:
    if array.dtype.names:
        return _of_columns((name, array[name]) for name in array.dtype.names)
    refuse_complex(array)
    if array.ndim == 1:
        return _of_one_column(cells_of_array(array))
    _check_shape(array.shape)
    if isinstance(array, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(array), np.array(None), array.data)
    array = np.asarray(array)  # an np.matrix has no columns of one dimension
    if array.dtype.kind == "O" and all(issubclass(t, _NUMBERS) for t in set(map(type, array.flat))):
        flat = array_of_list(array.ravel().tolist())
        array = (flat.astype(float) if flat.dtype.kind == "O" else flat).reshape(array.shape)
    if array.dtype.kind in "biuf":
        return _of_matrix(array)
    names = Positions(array.shape[1])
    check_names(names, "the array")
    columns = dict(zip(names, map(cells_of_array, array.T), strict=True))
    return Table(names, columns, _row_numbers(len(array)))
