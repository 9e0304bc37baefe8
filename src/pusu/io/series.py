"""One column of any library as raw cells, without a copy where that can be avoided."""

from __future__ import annotations

import json
import sys
from typing import Any

import numpy as np

from pusu.core.batch import Coded
from pusu.core.parsing.values import plain
from pusu.errors import DataError
from pusu.io.cells import Cells, Declared, encode, library_of, objects, recode
from pusu.kernels.arrays import Array, Flags

# A pandas period that is stored as the number n starts at n * step + shift units after 1970.
_PERIODS = {"Y-DEC": ("Y", 1, 0), "Q-DEC": ("M", 3, 0), "W-SUN": ("D", 7, -10), "min": ("m", 1, 0)}
_PERIODS |= {unit: (unit, 1, 0) for unit in ("M", "D", "h", "s")}


def is_pandas(data: object, *types: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, tuple(getattr(pandas, name) for name in types))


def is_series(data: Any) -> bool:
    """Whether this is one column of pandas, Polars or Arrow."""
    if library_of(data) == "pandas" or is_pandas(data, "Series"):
        return getattr(data, "ndim", 0) == 1
    sized = library_of(data) in ("polars", "pyarrow") and hasattr(data, "__len__")
    return sized and not hasattr(data, "columns")


def as_cells(column: Any) -> Cells:
    """Return a list, an array or a series as cells.

    Memory that already has the form of cells is used as it is. That skips Narwhals, which takes
    five to eight times as long to hand over a column, and so would slow every small prediction.
    """
    if isinstance(column, list | tuple | range):
        return cells_of_list(column)
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) or not is_series(column):
        return cells_of_array(np.asanyarray(getattr(column, "array", column)))
    if library_of(column) == "polars":
        if (name := str(dtype)) == "String":
            return column
        if name == "Float64" or (name == "Int64" and not column.null_count()):
            return column.to_numpy()
    elif library_of(column) == "pyarrow":
        pa = sys.modules["pyarrow"]
        column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
        if (name := str(column.type)) in ("string", "large_string", "string_view"):
            return column.cast(pa.large_string()) if name == "string_view" else column
    elif getattr(dtype, "storage", "").startswith("pyarrow"):
        return as_cells(getattr(column, "array", column).__arrow_array__())
    elif str(dtype).startswith("period"):
        return np.asarray(getattr(column, "array", column).to_timestamp())
    else:
        column = sys.modules["pandas"].Series(column, copy=False)
    return _of_series(column)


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
    """Blank the flagged cells. Integers and booleans are coded, so that they keep their type."""
    if not gaps.any():
        return values
    if values.dtype.kind == "f":
        return np.where(gaps, np.nan, values)
    coded = encode(values)
    return Coded(np.where(gaps, np.int32(-1), coded.codes), coded.values)


def _of_series(native: Any) -> Cells:
    """Convert a series by its Narwhals type."""
    import narwhals as nw

    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        coded = _categories(native)
        return Declared(coded.codes, coded.values)
    if dtype == nw.Boolean or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)):
        if not series.null_count():
            return series.to_numpy()
        filled = series.fill_null(False if dtype == nw.Boolean else 0)
        return _with_gaps(filled.to_numpy(), series.is_null().to_numpy())
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        return cells_of_array(series.to_numpy())
    if frequency := _period_frequency(native):
        return _period_starts(series.to_numpy(), frequency)
    return cells_of_list(series.to_list())


def _categories(native: Any) -> Coded:
    """Return a categorical's codes and values. Narwhals has no call that gives the codes."""
    if library_of(native) == "polars":
        return encode(native.cast(str))
    if library_of(native) == "pandas":
        codes, values = native.array.codes, native.array.categories
    else:
        joined = native.cast(_large(native.type)).combine_chunks()
        codes, values = joined.indices.fill_null(-1), joined.dictionary
        values = as_cells(values) if _period_frequency(values) else values.to_pylist()
    return recode(Coded(np.asarray(codes, np.int32), ()), [plain(value) for value in values])


def _large(kind: Any) -> Any:
    """Return a dictionary type whose chunks Arrow can join, as it cannot those of string views."""
    pa = sys.modules["pyarrow"]
    viewed = str(kind.value_type) == "string_view"
    return pa.dictionary(pa.int32(), pa.large_string() if viewed else kind.value_type)


def _period_frequency(native: Any) -> str | None:
    """Return the frequency of pandas periods that came by way of Parquet or Arrow, as numbers."""
    if library_of(native) == "polars" and "'pandas.period'" in str(native.dtype):
        return str(json.loads(native.dtype.ext_metadata())["freq"])
    return getattr(getattr(native, "type", None), "freq", None)


def _period_starts(ordinals: Array, frequency: str) -> Array:
    if frequency not in _PERIODS:
        raise DataError(
            f"pandas periods of the frequency {frequency!r} cannot be read from Parquet or Arrow. "
            "Convert the column with .dt.to_timestamp() before saving it."
        )
    unit, step, shift = _PERIODS[frequency]
    return (ordinals * step + shift).astype(f"datetime64[{unit}]").astype("datetime64[us]")
