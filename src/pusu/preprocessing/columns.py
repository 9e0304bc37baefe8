"""Reading one column's cells as the kind that was decided for it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pusu.core.batch import Coded
from pusu.core.parsing.dates import days_of_array, part_of_dates
from pusu.core.parsing.numerals import AMBIGUOUS, Numeral, TwoWays
from pusu.core.parsing.values import (
    Reading,
    category_of,
    missing_numbers,
    moment_of,
    reading_of,
    text_of,
)
from pusu.core.schema import Column
from pusu.core.spelling import TRUTH_AND_DIGIT, category_key
from pusu.io.cells import Cells, decode, encode, first_row, is_array, is_arrow, is_polars, recode
from pusu.io.conventions import (
    NA_NOTE,
    ambiguity_error,
    assumed_convention,
    known_decimal,
    na_notice,
    proofs,
)
from pusu.io.table import Table
from pusu.kernels import Strings, count_characters, pack_arrow, pack_objects
from pusu.kernels.arrays import Floats
from pusu.preprocessing.diagnostics import ParseDiagnostics

Features: TypeAlias = dict[str, Floats | Coded | Strings]

_ISO_TIME = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,6})?Z?$"


def cast_numbers(texts: Any, decimal: str) -> Any:
    """The plain numbers of a Polars column of strings, and null for every other cell."""
    import polars as pl

    if decimal == ",":
        texts = texts.str.replace_many({".": "_"} | {f",{n}": f".{n}" for n in range(10)})
    return texts.cast(pl.Float64, strict=False)


@dataclass
class ColumnReader:
    """Reads a column of one table, and notes in the diagnostics what it met."""

    column: Column
    cells: Cells
    table: Table
    diagnostics: ParseDiagnostics
    parse: Callable[[Any, str, tuple[str, ...]], Reading] = reading_of
    _coded: Coded | None = None
    _met_percent: bool = False

    def features(self, learning: bool = True) -> Features:
        """Return the column's features by name. For `learning`, a category gets one spelling."""
        column = self.column
        found: list[Floats | Coded | Strings]
        if column.kind == "category":
            coded = self._one_spelling(self._categories()) if learning else self._categories()
            found, gaps = [coded], coded.codes < 0
        elif column.kind == "text":
            texts = self._texts()
            lengths = count_characters(texts)
            gaps = lengths == 0
            found = [texts, np.where(gaps, np.nan, lengths)]
        else:
            values = self.numbers() if column.kind == "number" else self._dates()
            parts = [part_of_dates(part.part, values) for part in column.features[1:]]
            found, gaps = [values, *parts], np.isnan(values)
        if count := int(np.count_nonzero(gaps)):
            self.diagnostics.missing[column.name] += count
        return {part.name: values for part, values in zip(column.features, found, strict=True)}

    @property
    def coded(self) -> Coded:
        if self._coded is None:  # Python 3.11's cached_property would make threads take turns
            self._coded = encode(self.cells, self.column.name, self.table.locate)
        return self._coded

    @property
    def _missing(self) -> tuple[str, ...]:
        missing, given = self.column.missing, self.table.origin.options.markers
        return missing if given == missing else missing + given

    def _takes_na_for_missing(self) -> bool:
        """Whether this is a file from R, and training met no NA in this column."""
        origin, column = self.table.origin, self.column
        settled = origin.options.missing is not None or "NA" in column.missing
        return origin.marks_na and not settled and NA_NOTE not in column.note

    def _categories(self) -> Coded:
        column, missing, raw = self.column, self._missing, self.coded
        if self._takes_na_for_missing() and "NA" in raw.values:
            missing += ("NA",)
            self.diagnostics.doubts[column.name] = na_notice([column.name])
        values = map(moment_of, raw.values) if column.moments else raw.values
        return recode(raw, [category_of(value, missing, column.digits) for value in values])

    def _one_spelling(self, coded: Coded) -> Coded:
        """Replace each spelling of a category by the commonest."""
        keys = [category_key(value, self.column.keep_case) for value in coded.values]
        if set(keys) <= set(TRUTH_AND_DIGIT):
            keys = [min(key, TRUTH_AND_DIGIT[key]) for key in keys]
        if len(set(keys)) == len(keys):
            return coded
        commonest: dict[str, str] = {}
        for _, value, key in sorted(zip(-coded.counts(), coded.values, keys, strict=True)):
            if commonest.setdefault(key, value) != value:
                self.diagnostics.merged.setdefault(self.column.name, (value, commonest[key]))
        return recode(coded, [commonest[key] for key in keys])

    def _texts(self) -> Strings:
        missing = self._missing
        if not missing and is_arrow(self.cells):
            return pack_arrow(self.cells)
        if not missing and is_array(self.cells, "O"):
            try:
                return pack_objects(self.cells)
            except TypeError:
                pass  # some cell is no string
        texts = ["" if t.strip() in missing else t for t in map(text_of, self.coded.values)]
        return pack_objects(decode(Coded(self.coded.codes, texts)))

    def numbers(self) -> Floats:
        cells, column = self.cells, self.column
        if is_array(cells, "biuf"):
            values = np.ascontiguousarray(cells, np.float64)
        elif is_array(cells, "m"):
            values = cells / np.timedelta64(1, "s")
        elif is_polars(cells) and (cast := self._cast_numbers()) is not None:
            values = cast
        elif set(map(type, self.coded.values)) <= {float, bool}:
            values = np.array([*self.coded.values, math.nan], np.float64)[self.coded.codes]
        else:
            values = self._values(self.coded, self._readings(self.coded))
        if markers := missing_numbers(self._missing):
            values = np.where(np.isin(values, markers), np.nan, values)
        if column.percent and not self._met_percent and 2 * (abs(values) > 1).sum() > len(values):
            self.diagnostics.doubts[column.name] = (
                f"Column {column.name!r} held percentages in training, read as 0.12 for "
                "12%, but here it holds numbers above 1 with no % sign."
            )
        return values

    def _cast_numbers(self) -> Floats | None:
        """Let Polars read the plain cells. None if the others put their meaning in doubt."""
        cells, known = self.cells, known_decimal(self.column, self.table.origin)
        decimal = known or "."
        cast = cast_numbers(cells, decimal)
        if decimal != self.column.decimal and cells.str.contains(AMBIGUOUS).any():
            return None  # so that the departure from training is told
        if cast.null_count() == cells.null_count():
            return cast.to_numpy()
        rest = encode(cells.set(cast.is_not_null(), None))
        readings = self._readings(rest)
        doubtful = not known and _ambiguous(readings)
        if doubtful or self._met_percent or set(proofs(readings)) - {decimal}:
            return None
        return np.where(rest.codes < 0, cast.to_numpy(), self._values(rest, readings))

    def _dates(self) -> Floats:
        cells = self.cells
        if is_array(cells, "M"):
            return days_of_array(cells)
        if is_polars(cells) and not self._missing and cells.str.contains(_ISO_TIME).all():
            # Timestamps are nearly all distinct, so parsing them one by one would be slow.
            even = cells.str.replace("T", " ", literal=True).str.strip_suffix("Z")
            moments = even.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
            if moments.null_count() == cells.null_count():
                return days_of_array(moments.to_numpy())
        return self._values(self.coded, self._readings(self.coded))

    def _readings(self, coded: Coded) -> list[Any]:
        """Parse each distinct cell, and doubt percentages beside bare numbers."""
        form, missing = self.column.form, self._missing
        readings = [self.parse(value, form, missing) for value in coded.values]
        numerals = [reading for reading in readings if isinstance(reading, Numeral)]
        if any(numeral.percent for numeral in numerals):
            self._met_percent, name = True, self.column.name
            opening = f"Column {name!r} holds percentages, read as 0.12 for 12%, but"
            if not self.column.percent:
                self.diagnostics.doubts[name] = (
                    f"{opening} was learned from numbers with no % sign."
                )
            elif any(not n.percent and abs(n.value(".")) > 1 for n in numerals):
                self.diagnostics.doubts[name] = f"{opening} also numbers above 1 with no % sign."
        return readings

    def _values(self, coded: Coded, readings: Sequence[Any]) -> Floats:
        """Return each row's value, from the readings of the distinct cells."""
        column, origin, locate = self.column, self.table.origin, self.table.locate
        proven = proofs(readings)
        self.diagnostics.proven.update((column.name, proof) for proof in proven)
        # Only a file proves a convention. Rows from Python may be strangers to each other.
        given = origin.options.date_order if column.kind == "date" else origin.options.decimal
        of_file = proven if origin.name and not given else []
        values = [r.value("") if isinstance(r, TwoWays) else r for r in readings]
        for at in _ambiguous(readings):
            cell = coded.values[at]
            convention = assumed_convention(cell, column, origin)
            if of_file and convention not in of_file:
                convention = of_file[0]
            if not convention:
                place = locate(first_row(coded, [at]))
                raise ambiguity_error(cell, readings[at], column.name, place)
            if not given or len(proven) > (given in proven):
                self.diagnostics.assumed.add((column.name, convention))
            values[at] = readings[at].value(convention)
        if unreadable := [at for at, reading in enumerate(readings) if reading is None]:
            row, count = first_row(coded, unreadable), int(coded.counts()[unreadable].sum())
            cell = text_of(coded.values[coded.codes[row]])
            self.diagnostics.add_unreadable(column.name, count, locate(row), cell)
        return np.array([*values, None], np.float64)[coded.codes]


def _ambiguous(readings: Sequence[Any]) -> list[int]:
    return [at for at, r in enumerate(readings) if isinstance(r, TwoWays) and r.unsure]
