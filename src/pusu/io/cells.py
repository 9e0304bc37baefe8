"""A column's raw cells, and what can be done with them before their kind is known."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pusu.core.batch import Coded, Rows, row_number
from pusu.core.parsing.tags import list_as_text
from pusu.core.parsing.values import check_cell, is_cell, plain
from pusu.kernels import (
    Strings,
    encode_arrow,
    encode_numbers,
    encode_objects,
    pack_arrow,
    pack_objects,
)
from pusu.kernels.arrays import Array, Codes, Floats

_ISO_TIME = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,6})?"
_INLINE_BYTES = 12  # Polars keeps a longer string in a buffer that the whole column shares


@dataclass(frozen=True, slots=True, eq=False)
class Cells:
    """One raw column, from whichever file or library. `series.as_cells` makes it.

    Row i holds `values[i]` or, where there are codes, `values[codes[i]]`, with -1 for a blank.
    The values are a NumPy array, or strings that stay in Arrow's memory, because as Python objects
    they would take several times the room. No other module tells the two apart.
    """

    values: Any
    codes: Codes | None = None
    declared: bool = False  # of a categorical type: categories, whatever they look like
    utc_offset: int | None = None  # in minutes, of typed times with a zone, which are held in UTC

    @classmethod
    def of_coded(cls, coded: Coded, declared: bool = False) -> Cells:
        return cls(objects(coded.values), coded.codes, declared)

    @classmethod
    def blank(cls, rows: int) -> Cells:
        return cls(np.full(rows, np.nan))

    def __len__(self) -> int:
        return len(self.values if self.codes is None else self.codes)

    def holds(self, kinds: str) -> bool:
        """Return whether `values` has a cell for each row, of one of these NumPy kinds of type."""
        is_array = self.codes is None and isinstance(self.values, np.ndarray)
        return is_array and self.values.dtype.kind in kinds

    @property
    def _in_polars(self) -> bool:
        return library_of(self.values) == "polars"

    def __getitem__(self, rows: Rows) -> Cells:
        """Return a view for a slice; for indices, a copy that keeps nothing of its source alive."""
        if self.codes is not None:
            taken = replace(self, codes=self.codes[rows])
            return taken if isinstance(rows, slice) else Cells.concat([taken])
        if isinstance(rows, slice) or isinstance(self.values, np.ndarray):
            return Cells(self.values[rows], utc_offset=self.utc_offset)
        if not self._in_polars:
            return Cells(self.values.take(rows))
        if np.array_equal(rows, np.arange(len(self))):
            return self  # Arrow's memory never changes
        strings = self.values.gather(rows)
        if (strings.str.len_bytes().max() or 0) > _INLINE_BYTES:
            strings = strings + ""  # which copies them
        return Cells(strings)

    @classmethod
    def concat(cls, parts: Sequence[Cells]) -> Cells:
        if any(all(part.holds(kinds) for part in parts) for kinds in ("iuf", "b", "m", "M", "O")):
            return replace(parts[0], values=np.concatenate([part.values for part in parts]))
        if all(part._in_polars for part in parts):
            import polars as pl

            return cls(pl.concat([part.values for part in parts], rechunk=True))
        joined = concat([encode(part) for part in parts])
        return cls.of_coded(joined, any(part.declared for part in parts))

    @property
    def nbytes(self) -> int:
        if self.codes is not None:
            return self.codes.nbytes + Cells(self.values).nbytes
        if self._in_polars:
            return int(self.values.estimated_size()) + 16 * len(self)
        if self.holds("O") and len(self):
            some = self.values[:: len(self) // 200 + 1]
            mean = sum(len(value) for value in some if isinstance(value, str)) / len(some)
            return int((56 + mean) * len(self))
        return int(self.values.nbytes)

    # Shortcuts for cells that mostly differ, which are slow to parse one by one. Each returns None
    # where it does not apply.

    def as_texts(self) -> Strings | None:
        if not isinstance(self.values, np.ndarray):
            return pack_arrow(self.values)
        with suppress(TypeError):  # some cell is no string
            return pack_objects(self.values) if self.holds("O") else None
        return None

    def as_plain_numbers(self, decimal: str) -> tuple[Floats, Cells] | None:
        """Return the plain numbers, with NaN for every other cell, and those other cells."""
        if not self._in_polars:
            return None
        strings = self.values
        if decimal == ",":
            strings = strings.str.replace_many({".": "_"} | {f",{n}": f".{n}" for n in range(10)})
        numbers = strings.cast(float, strict=False)
        if numbers.null_count() == strings.null_count():
            return numbers.to_numpy(), Cells(objects([]), np.full(len(self), -1, np.int32))
        return numbers.to_numpy(), Cells(self.values.set(numbers.is_not_null(), None))

    def as_iso_times(self) -> Cells | None:
        """Return the cells typed, if all are ISO timestamps with no zone, or all end in Z."""
        for ending, utc_offset in (("", None), ("Z", 0)):
            if self._in_polars and self.values.str.contains(f"{_ISO_TIME}{ending}$").all():
                even = self.values.str.replace("T", " ", literal=True).str.strip_suffix("Z")
                times = even.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
                if times.null_count() == even.null_count():
                    return Cells(times.to_numpy(), utc_offset=utc_offset)
        return None


def library_of(data: object) -> str:
    return type(data).__module__.partition(".")[0]


def objects(values: Collection[Any]) -> Array:
    return np.fromiter(values, object, len(values))


def encode(
    cells: Cells, name: str = "", locate: Callable[[int], str] = row_number, lists: bool = False
) -> Coded:
    """Return the values that occur, as Python scalars, and each row's position among them.

    With `lists`, a list of tags is a value too, written as JSON.
    """
    values = cells.values
    if cells.codes is not None:
        coded = Coded(cells.codes, values)
        return recode(coded, np.where(coded.counts() > 0, values, np.array(None)).tolist())
    if not isinstance(values, np.ndarray):
        return Coded(*encode_arrow(values))
    if cells.holds("biuf"):
        codes, distinct = encode_numbers(values)
        if distinct.dtype.kind == "f" and distinct.itemsize < 8:
            distinct = distinct.astype(str).astype(float)  # 0.1, and not 0.10000000149
        return Coded(codes, distinct.tolist())
    if cells.holds("mM"):
        codes, distinct = encode_numbers(values.view(np.int64))
        return recode(Coded(codes, ()), [plain(value) for value in distinct.view(values.dtype)])

    with suppress(TypeError):  # an unhashable cell, which is named below
        coded = Coded(*encode_objects(values))
        if set(map(type, coded.values)) <= {str, int, float}:
            return coded
        if all(map(is_cell, coded.values)):
            return recode(coded, [plain(value) for value in coded.values])
    if lists:
        texts = objects([list_as_text(value) for value in values])
        if all(isinstance(plain(text), str | None) for text in texts):  # and no list among numbers
            values = texts
    for row, value in enumerate(values):
        check_cell(plain(value), name, locate(row))
    return Coded(*encode_objects([plain(value) for value in values]))


def recode(coded: Coded, values: Sequence[Any]) -> Coded:
    """Put new values in place of the old. Equal ones merge, and None is missing."""
    positions: dict[Any, int] = {}
    moved = [-1 if v is None else positions.setdefault(v, len(positions)) for v in values]
    if len(positions) == len(values):
        return Coded(coded.codes, values)
    return Coded(np.array([*moved, -1], np.int32)[coded.codes], list(positions))


def decode(coded: Coded) -> Array:
    return objects([*coded.values, None])[coded.codes]


def concat(parts: Sequence[Coded]) -> Coded:
    """Return one part's rows after another's, with just the values that occur."""
    codes = []
    values: list[Any] = []
    for part in parts:
        codes.append(np.where(part.codes < 0, part.codes, part.codes + len(values)))
        values.extend(part.values)
    return encode(Cells(objects(values), np.concatenate(codes)))


def first_row(coded: Coded, positions: Sequence[int]) -> int:
    """Return the first row that holds one of the values at these positions."""
    return int(np.argmax(np.isin(coded.codes, positions)))
