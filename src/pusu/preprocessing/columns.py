"""Reading one column's cells as the kind that was decided for it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pusu.core.batch import Coded
from pusu.core.parsing.dates import Dated, days_of_array, part_of_dates
from pusu.core.parsing.numerals import Numeral
from pusu.core.parsing.values import category_of, date_of, missing_numbers, number_of, text_of
from pusu.core.schema import Column
from pusu.core.spelling import category_key
from pusu.io.cells import Cells, decode, encode, first_row, is_array, is_arrow, is_polars, recode
from pusu.io.conventions import (
    NA_NOTE,
    assume_decimal,
    known_decimal,
    na_notice,
    order_error,
    proofs,
    unsure_positions,
)
from pusu.io.table import Table
from pusu.kernels import Strings, count_characters, pack_arrow, pack_objects
from pusu.kernels.arrays import Floats
from pusu.preprocessing.diagnostics import ParseDiagnostics

_ISO_TIME = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](\.[0-9]{1,6})?Z?$"


def cast_numbers(texts: Any, decimal: str) -> Any:
    """The plain numbers of a Polars column of strings, and null for every other cell."""
    import polars as pl

    if decimal == ",":
        texts = texts.str.replace_many([",", "."], [".", "_"])
    return texts.cast(pl.Float64, strict=False)


@dataclass
class ColumnReader:
    """Reads a column of one table, and notes in the diagnostics what it met."""

    column: Column
    table: Table
    diagnostics: ParseDiagnostics
    _met_percent: bool = False

    def features(self, cells: Cells) -> list[Floats | Coded | Strings]:
        """In the order of `Column.features`."""
        kind = self.column.kind
        found: list[Floats | Coded | Strings]
        if kind == "category":
            coded = self.categories(cells)
            found, gaps = [coded], coded.codes < 0
        elif kind == "text":
            texts = self.texts(cells)
            lengths = count_characters(texts)
            gaps = lengths == 0
            found = [texts, np.where(gaps, np.nan, lengths)]
        else:
            values = self.numbers(cells) if kind == "number" else self.dates(cells)
            parts = [part_of_dates(part.part, values) for part in self.column.features[1:]]
            found, gaps = [values, *parts], np.isnan(values)
        if count := int(np.count_nonzero(gaps)):
            self.diagnostics.missing[self.column.name] += count
        return found

    @property
    def _missing(self) -> tuple[str, ...]:
        return self.column.missing + self.table.origin.options.markers

    def _encode(self, cells: Cells) -> Coded:
        return encode(cells, self.column.name, self.table.locate)

    def _takes_na_for_missing(self) -> bool:
        """In a file from R, though training met no NA in this column."""
        origin, column = self.table.origin, self.column
        settled = origin.options.missing is not None or "NA" in column.missing
        return origin.marks_na and not settled and NA_NOTE not in column.note

    def categories(self, cells: Cells) -> Coded:
        column, missing, raw = self.column, self._missing, self._encode(cells)
        if self._takes_na_for_missing() and "NA" in raw.values:
            missing += ("NA",)
            self.diagnostics.doubts[column.name] = na_notice([column.name])
        coded = recode(raw, [category_of(value, missing, column.digits) for value in raw.values])
        keys = [category_key(value, column.keep_case) for value in coded.values]
        if len(set(keys)) == len(keys):
            return coded
        commonest: dict[str, str] = {}
        for _, value, key in sorted(zip(-coded.counts(), coded.values, keys, strict=True)):
            if commonest.setdefault(key, value) != value:
                self.diagnostics.merged.setdefault(column.name, (value, commonest[key]))
        return recode(coded, [commonest[key] for key in keys])

    def texts(self, cells: Cells) -> Strings:
        missing = self._missing
        if not missing and is_arrow(cells):
            return pack_arrow(cells)
        if not missing and is_array(cells, "O"):
            try:
                return pack_objects(cells)
            except TypeError:
                pass  # some cell is no string
        coded = self._encode(cells)
        texts = ["" if text.strip() in missing else text for text in map(text_of, coded.values)]
        return pack_objects(decode(Coded(coded.codes, texts)))

    def numbers(self, cells: Cells) -> Floats:
        if is_array(cells, "biuf"):
            values = np.ascontiguousarray(cells, np.float64)
        elif is_array(cells, "m"):
            values = cells / np.timedelta64(1, "s")
        elif not is_polars(cells) or (cast := self._cast_numbers(cells)) is None:
            values = self._parse_numbers(self._encode(cells))
        else:
            values = cast
        if markers := missing_numbers(self._missing):
            values = np.where(np.isin(values, markers), np.nan, values)
        if (
            self.column.percent
            and not self._met_percent
            and 2 * (abs(values) > 1).sum() > len(values)
        ):
            self.diagnostics.doubts[self.column.name] = (
                f"Column {self.column.name!r} held percentages in training, read as 0.12 for "
                "12%, but here it holds numbers above 1 with no % sign."
            )
        return values

    def _cast_numbers(self, cells: Any) -> Floats | None:
        """Let Polars read the plain cells. None if the others put their meaning in doubt."""
        known = known_decimal(self.column, self.table.origin)
        decimal = known or "."
        cast = cast_numbers(cells, decimal)
        if cast.null_count() == cells.null_count():
            return cast.to_numpy()
        rest = self._encode(cells.set(cast.is_not_null(), None))
        readings = self._numerals(rest)
        doubtful = not known and unsure_positions(readings)
        if doubtful or self._met_percent or set(proofs(readings)) - {decimal}:
            return None
        return np.where(rest.codes < 0, cast.to_numpy(), self._spread(rest, readings, decimal))

    def _numerals(self, coded: Coded) -> list[Any]:
        missing = self._missing
        readings = [number_of(value, missing) for value in coded.values]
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

    def _parse_numbers(self, coded: Coded) -> Floats:
        if set(map(type, coded.values)) <= {float, bool}:
            return np.array([*coded.values, math.nan], np.float64)[coded.codes]
        readings, origin = self._numerals(coded), self.table.origin

        def assume(at: int, place: str) -> str:
            text = text_of(coded.values[at])
            known = known_decimal(self.column, origin)
            return known or assume_decimal(readings[at], text, self.column, place)

        decimal = self._settle(coded, readings, origin.options.decimal, assume)
        return self._spread(coded, readings, decimal)

    def dates(self, cells: Cells) -> Floats:
        if is_array(cells, "M"):
            return days_of_array(cells)
        if is_polars(cells) and not self._missing and cells.str.contains(_ISO_TIME).all():
            # Timestamps are nearly all distinct, so parsing them one by one would be slow.
            even = cells.str.replace("T", " ", literal=True).str.strip_suffix("Z")
            moments = even.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
            if moments.null_count() == cells.null_count():
                return days_of_array(moments.to_numpy())
        coded, origin, missing = self._encode(cells), self.table.origin, self._missing
        readings = [date_of(value, missing) for value in coded.values]

        def assume(at: int, place: str) -> str:
            if order := origin.date_order or self.column.date_order:
                return order
            raise order_error(coded.values[at], self.column.name, place)

        order = self._settle(coded, readings, origin.options.date_order, assume)
        return self._spread(coded, readings, order)

    def _settle(
        self,
        coded: Coded,
        readings: Sequence[Any],
        given: str | None,
        assume: Callable[[int, str], str],
    ) -> str:
        """The decimal mark or date order for cells that could be read either way."""
        proven = proofs(readings)
        self.diagnostics.proven.update((self.column.name, proof) for proof in proven)
        if not (unsure := unsure_positions(readings)):
            return ""
        row = first_row(coded, unsure)
        known = given or next(iter(proven), "")
        assumed = known or assume(int(coded.codes[row]), self.table.locate(row))
        self.diagnostics.assumed.add((self.column.name, assumed))
        return assumed

    def _spread(self, coded: Coded, readings: Sequence[Any], convention: str) -> Floats:
        """Each row's value, from the readings of the distinct cells."""
        if unreadable := [at for at, reading in enumerate(readings) if reading is None]:
            row = first_row(coded, unreadable)
            self.diagnostics.add_unreadable(
                self.column.name,
                int(coded.counts()[unreadable].sum()),
                self.table.locate(row),
                text_of(coded.values[coded.codes[row]]),
            )
        values = [r.value(convention) if isinstance(r, Numeral | Dated) else r for r in readings]
        return np.array([*values, None], np.float64)[coded.codes]
