"""Columns as codes and distinct values, or as packed strings."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pusu.kernels.arrays import Array, Codes, Indices
from pusu.kernels.backend import loops
from pusu.kernels.strings import Strings


def _as_list(cells: Iterable[Any]) -> list[Any]:
    if isinstance(cells, np.ndarray):
        return cells.tolist()
    return cells if type(cells) is list else list(cells)


def encode_arrow(column: Any) -> tuple[Codes, list[str]]:
    """Return the codes and distinct values of an Arrow string column. Missing is -1."""
    return loops.encode_arrow(column)


def encode_objects(cells: Iterable[Any]) -> tuple[Codes, list[Any]]:
    return loops.encode_objects(_as_list(cells))


def encode_numbers(values: Array) -> tuple[Codes, Array]:
    """Return each number's code, and the sorted distinct values. NaN's code is -1."""
    if values.dtype.kind in "iub" and len(values):
        low = int(values.min())
        high = int(values.max())
        if high - low < 1 << 16 and -(1 << 31) <= low <= high < 1 << 31:
            codes = values.astype(np.int32)
            if low:
                codes -= low
            # Labels are mostly 0, 1, 2, ... and all occur early on: then there is no more to do.
            occurs = np.bincount(codes[:4096], minlength=high - low + 1) > 0
            if not occurs.all():
                occurs = np.bincount(codes) > 0
                codes = (np.cumsum(occurs, dtype=np.int32) - 1)[codes]
            return codes, (np.flatnonzero(occurs) + low).astype(values.dtype)
    distinct = np.unique(values)
    distinct = distinct[distinct == distinct]
    codes = np.searchsorted(distinct, values).astype(np.int32)
    codes[values != values] = -1
    return codes, distinct


def pack_arrow(column: Any) -> Strings:
    return Strings(*loops.pack_arrow(column))


def pack_objects(cells: Iterable[Any]) -> Strings:
    return Strings(*loops.pack_objects(_as_list(cells)))


def count_characters(strings: Strings) -> Indices:
    if strings.data.max(initial=0) < 0x80:
        return strings.sizes
    filled = strings.sizes > 0
    is_first_byte = (strings.data & 0xC0) != 0x80  # UTF-8 writes the later bytes as 10xxxxxx
    counts = np.zeros(len(strings), np.int64)
    counts[filled] = np.add.reduceat(is_first_byte, strings.offsets[:-1][filled], dtype=np.int64)
    return counts
