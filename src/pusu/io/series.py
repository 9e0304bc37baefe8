"""One column of any library as raw cells, without a copy where that can be avoided."""

from __future__ import annotations

import json
import sys
from datetime import timedelta
from typing import Any

import numpy as np

from pusu.core.batch import Coded
from pusu.core.parsing.values import plain
from pusu.errors import DataError
from pusu.io.cells import Cells, concat, encode, library_of, objects, recode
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
        return Cells(array_of_list(column))
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, np.dtype) or not is_series(column):
        return cells_of_array(np.asanyarray(getattr(column, "array", column)))
    if library_of(column) == "polars":
        if (name := str(dtype)) == "String":
            return Cells(column)
        if name == "Float64" or (name == "Int64" and not column.null_count()):
            return Cells(column.to_numpy())
    elif library_of(column) == "pyarrow":
        pa = sys.modules["pyarrow"]
        column = column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])
        if (name := str(column.type)) in ("string", "large_string", "string_view"):
            return Cells(column.cast(pa.large_string()) if name == "string_view" else column)
    elif getattr(dtype, "storage", "").startswith("pyarrow"):
        return as_cells(getattr(column, "array", column).__arrow_array__())
    elif str(dtype).startswith("period"):
        return Cells(np.asarray(getattr(column, "array", column).to_timestamp()))
    else:
        column = sys.modules["pandas"].Series(column, copy=False)
    return _of_series(column)


def array_of_list(values: Any) -> Array:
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
        return _with_gaps(cells_of_array(array.data).values, np.ma.getmaskarray(array))
    if array.dtype.kind in "biufmM":
        return Cells(array.astype(array.dtype.newbyteorder("="), copy=False))
    return Cells(array.astype(object, copy=False))


def _with_gaps(values: Array, gaps: Flags) -> Cells:
    """Blank the flagged cells. Integers and booleans are coded, so that they keep their type."""
    if not gaps.any():
        return Cells(values)
    if values.dtype.kind == "f":
        return Cells(np.where(gaps, np.nan, values))
    coded = encode(Cells(values))
    return Cells(objects(coded.values), np.where(gaps, np.int32(-1), coded.codes))


def _of_series(native: Any) -> Cells:
    """Convert a series by its Narwhals type."""
    import narwhals as nw

    series = nw.from_native(native, series_only=True)
    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        return Cells.of_coded(_categories(native), declared=True)
    if dtype == nw.Boolean or (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)):
        if not series.null_count():
            return Cells(series.to_numpy())
        filled = series.fill_null(False if dtype == nw.Boolean else 0)
        return _with_gaps(filled.to_numpy(), series.is_null().to_numpy())
    if getattr(dtype, "time_zone", None) and len(times := series.drop_nulls()):
        utc_offset = times.item(0).utcoffset() // timedelta(minutes=1)
        return Cells(series.to_numpy(), utc_offset=utc_offset)
    if dtype.is_float() or dtype in (nw.Date, nw.Datetime, nw.Duration):
        return cells_of_array(series.to_numpy())
    if frequency := _period_frequency(native):
        return Cells(_period_starts(series.to_numpy(), frequency))
    return as_cells(series.to_list())


def _categories(native: Any) -> Coded:
    """Return a categorical's codes and values. Narwhals has no call that gives the codes."""
    if library_of(native) == "polars":
        return encode(Cells(native.cast(str)))
    if library_of(native) == "pandas":
        values = [plain(value) for value in native.array.categories]
        return recode(Coded(np.asarray(native.array.codes, np.int32), ()), values)
    # Chunk by chunk, because Arrow cannot join dictionaries that hold a null or string views.
    parts = [Coded(np.empty(0, np.int32), ())]
    for chunk in native.chunks:
        is_periods = _period_frequency(chunk.dictionary)
        values = as_cells(chunk.dictionary).values if is_periods else chunk.dictionary.to_pylist()
        codes = np.asarray(chunk.indices.cast("int32").fill_null(-1))
        parts.append(Coded(codes, [plain(value) for value in values]))
    return concat(parts)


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
