"""A column's raw cells, and what can be done with them before their kind is known.

Cells are a NumPy array, `Coded` values, or strings that stay in Arrow's memory: a Polars
Series or a pyarrow ChunkedArray.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

import numpy as np

from pusu.core.batch import Coded, Rows, row_number
from pusu.core.parsing.values import check_cell, is_cell, plain
from pusu.kernels import encode_arrow, encode_numbers, encode_objects
from pusu.kernels.arrays import Array

Cells: TypeAlias = Any


class Declared(Coded):
    """Cells of a categorical type: categories, whatever they look like."""


def library_of(data: object) -> str:
    return type(data).__module__.partition(".")[0]


def is_polars(cells: Cells) -> bool:
    return library_of(cells) == "polars"


def is_arrow(cells: Cells) -> bool:
    return not isinstance(cells, np.ndarray | Coded)


def is_array(cells: Cells, kinds: str) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind in kinds


def objects(values: Collection[Any]) -> Array:
    return np.fromiter(values, object, len(values))


def recode(coded: Coded, values: Sequence[Any]) -> Coded:
    """Put new values in place of the old. Equal ones merge, and None is missing."""
    positions: dict[Any, int] = {}
    moved = [-1 if v is None else positions.setdefault(v, len(positions)) for v in values]
    if len(positions) == len(values):
        return Coded(coded.codes, values)
    return Coded(np.array([*moved, -1], np.int32)[coded.codes], list(positions))


def without_unused(coded: Coded) -> Coded:
    counts = coded.counts().tolist()
    return recode(coded, [v if n else None for v, n in zip(coded.values, counts, strict=True)])


def encode(cells: Cells, name: str = "", locate: Callable[[int], str] = row_number) -> Coded:
    """Return the values that occur, as Python scalars, and each row's position among them."""
    if isinstance(cells, Coded):
        return without_unused(cells)
    if is_arrow(cells):
        return Coded(*encode_arrow(cells))
    if is_array(cells, "biuf"):
        codes, distinct = encode_numbers(cells)
        if distinct.dtype.kind == "f" and distinct.itemsize < 8:
            distinct = distinct.astype(str).astype(float)  # 0.1, and not 0.10000000149
        return Coded(codes, distinct.tolist())
    if is_array(cells, "mM"):
        codes, distinct = encode_numbers(cells.view(np.int64))
        return recode(Coded(codes, ()), [plain(value) for value in distinct.view(cells.dtype)])
    try:
        coded = Coded(*encode_objects(cells))
        if set(map(type, coded.values)) <= {str, int, float}:
            return coded
        if all(map(is_cell, coded.values)):
            return recode(coded, [plain(value) for value in coded.values])
    except TypeError:
        pass  # an unhashable cell, which is named below
    for row, value in enumerate(cells):
        check_cell(plain(value), name, locate(row))
    return Coded(*encode_objects([plain(value) for value in cells]))


def decode(coded: Coded) -> Array:
    return objects([*coded.values, None])[coded.codes]


def first_row(coded: Coded, positions: Sequence[int]) -> int:
    """Return the first row that holds one of the values at these positions."""
    return int(np.argmax(np.isin(coded.codes, positions)))


def take(cells: Cells, rows: Rows) -> Cells:
    """Return a view for a slice; for indices, a copy that keeps nothing of its source alive."""
    if isinstance(cells, Coded):
        taken = cells[rows] if isinstance(rows, slice) else without_unused(cells[rows])
        return type(cells)(taken.codes, taken.values)
    if isinstance(rows, slice) or isinstance(cells, np.ndarray):
        return cells[rows]
    if is_polars(cells):
        if len(rows) == len(cells) and (rows == np.arange(len(rows))).all():
            return cells  # which never change
        # Gathered strings of over 12 bytes point into the whole column. Joining rewrites them.
        taken = cells.gather(rows)
        return taken + "" if (taken.str.len_bytes().max() or 0) > 12 else taken
    return cells.take(rows)


def concat(parts: Sequence[Cells]) -> Cells:
    first = parts[0]
    if all(isinstance(part, np.ndarray) and part.dtype == first.dtype for part in parts):
        return np.concatenate(parts)
    if all(is_array(part, "iuf") for part in parts) or all(is_array(p, "M") for p in parts):
        return np.concatenate(parts)
    if all(map(is_polars, parts)):
        import polars as pl

        return pl.concat(parts, rechunk=True)
    codes, values = [], list[Any]()
    for coded in map(encode, parts):
        codes.append(np.where(coded.codes < 0, coded.codes, coded.codes + len(values)))
        values.extend(coded.values)
    joined = recode(Coded(np.concatenate(codes), ()), values)
    declared = any(isinstance(part, Declared) for part in parts)
    return Declared(joined.codes, joined.values) if declared else joined


def size_in_bytes(cells: Cells) -> int:
    if isinstance(cells, Coded):
        return cells.codes.nbytes + size_in_bytes(objects(cells.values))
    if is_polars(cells):
        return int(cells.estimated_size()) + 16 * len(cells)
    if is_array(cells, "O") and len(cells):
        some = cells[:: len(cells) // 200 + 1]
        mean = sum(len(value) for value in some if isinstance(value, str)) / len(some)
        return int((56 + mean) * len(cells))
    return int(cells.nbytes)
