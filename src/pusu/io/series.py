"""One column of any library as raw cells, without a copy where that can be avoided."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from pusu.core.batch import Coded
from pusu.core.parsing.values import plain
from pusu.errors import DataError
from pusu.io.cells import Cells, Declared, encode, library_of, objects, recode
from pusu.kernels.arrays import Array, Flags


def is_pandas(data: object, *types: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, tuple(getattr(pandas, name) for name in types))


def is_series(data: Any) -> bool:
    """Whether this is one column of pandas, Polars or Arrow."""
    if is_pandas(data, "Series", "Index", "Categorical"):
        return True
    if hasattr(data, "collect") or hasattr(data, "columns"):  # a lazy frame warns of `columns`
        return False
    if library_of(data) == "pandas":
        return getattr(data, "ndim", 0) == 1
    return library_of(data) in ("polars", "pyarrow") and hasattr(data, "__len__")


def as_cells(column: Any) -> Cells:
    if isinstance(column, list | tuple | range):
        return cells_of_list(column)
    if not is_series(column):
        return cells_of_array(np.asanyarray(column))
    if library_of(column) == "polars":
        return _of_polars(column)
    if library_of(column) == "pyarrow":
        return _of_pyarrow(column)
    return _of_pandas(column)


def cells_of_list(values: Any) -> Array:
    types = set(map(type, values))
    if types in ({float}, {bool}, {int}):
        array = np.array(values)
        # NumPy would round integers that fit no one type of its own.
        if types != {int} or array.dtype.kind in "iu":
            return array
    return objects(values)


def refuse_complex(array: Any) -> None:
    if array.dtype.kind == "c":
        raise DataError("Complex data not supported. Pass the real and imaginary parts apart.")


def cells_of_array(array: Array) -> Cells:
    refuse_complex(array)
    if array.ndim != 1:
        raise DataError(f"a column must have one dimension, but this has shape {array.shape}.")
    if isinstance(array, np.ma.MaskedArray):
        return _with_gaps(cells_of_array(array.data), np.ma.getmaskarray(array))
    if array.dtype.kind in "biufmM":
        return array.astype(array.dtype.newbyteorder("="), copy=False)
    return array.astype(object, copy=False)


def _with_gaps(values: Array, gaps: Flags) -> Cells:
    """Integers and booleans with gaps are coded, because as floats they would lose their type."""
    if not gaps.any():
        return values
    if values.dtype.kind == "f":
        return np.where(gaps, np.nan, values)
    coded = encode(values)
    return Coded(np.where(gaps, np.int32(-1), coded.codes), coded.values)


def _declared(coded: Coded) -> Declared:
    return Declared(coded.codes, coded.values)


def _of_pandas(series: Any) -> Cells:
    dtype, array = series.dtype, getattr(series, "array", series)
    if isinstance(dtype, np.dtype):
        return cells_of_array(np.asarray(array))
    if dtype.name == "category":
        values = [plain(value) for value in array.categories]
        return _declared(recode(Coded(array.codes.astype(np.int32), ()), values))
    if getattr(dtype, "storage", "").startswith("pyarrow"):
        return _of_pyarrow(array.__arrow_array__())
    if getattr(dtype, "tz", None) is not None:
        return np.asarray(array.tz_convert(None))
    if dtype.name.startswith("period"):
        return np.asarray(array.to_timestamp())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        values = array.to_numpy(dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _with_gaps(values, array.isna())
    return cells_of_array(np.asarray(array))


def _of_pyarrow(column: Any) -> Cells:
    pa = sys.modules["pyarrow"]
    if not isinstance(column, pa.ChunkedArray):
        column = pa.chunked_array([column])
    kind, types = column.type, pa.types
    if types.is_string(kind) or types.is_large_string(kind):
        return column
    if str(kind) == "string_view":
        return column.cast(pa.large_string())
    if types.is_dictionary(kind):
        return _declared(encode(_of_pyarrow(column.cast(kind.value_type))))
    if (types.is_integer(kind) or types.is_boolean(kind)) and column.null_count:
        filled = column.fill_null(False if types.is_boolean(kind) else 0)
        return _with_gaps(filled.to_numpy(), column.is_null().to_numpy())
    if types.is_primitive(kind) and not types.is_time(kind):
        return cells_of_array(column.to_numpy())
    return objects(column.to_pylist())


def _of_polars(series: Any) -> Cells:
    import polars as pl

    dtype = series.dtype
    if dtype == pl.String:
        return series
    if isinstance(dtype, pl.Categorical | pl.Enum):
        return _declared(encode(series.cast(pl.String)))
    if dtype == pl.Null:
        return np.full(len(series), np.nan)
    if dtype == pl.Boolean or (dtype.is_integer() and "128" not in str(dtype)):
        if not series.null_count():
            return series.to_numpy()
        return _with_gaps(series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy())
    if dtype.is_float() or isinstance(dtype, pl.Date | pl.Datetime | pl.Duration):
        return series.to_numpy()
    return objects(series.to_list())
