"""Reading one column's cells as the kind that was decided for it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from pusu.core.batch import Coded
from pusu.core.parsing.dates import Dated, days_of_array, part_of_dates, place_of_short_years
from pusu.core.parsing.numerals import Numeral, TwoWays
from pusu.core.parsing.tags import count_tags, tag_lines
from pusu.core.parsing.values import (
    Notation,
    Reading,
    category_of,
    missing_values,
    moment_of,
    reading_of,
    text_of,
)
from pusu.core.schema import Column
from pusu.core.spelling import TRUTH_AND_DIGIT, category_key
from pusu.io.cells import Cells, decode, encode, first_row, recode
from pusu.io.conventions import (
    NA_NOTE,
    ambiguity_error,
    assumed_convention,
    known_decimal,
    na_notice,
    proofs,
    short_year_notice,
)
from pusu.io.table import Table
from pusu.kernels import Strings, count_characters, pack_objects
from pusu.kernels.arrays import Floats
from pusu.preprocessing.diagnostics import ParseDiagnostics

Features: TypeAlias = dict[str, Floats | Coded | Strings]


@dataclass
class ColumnReader:
    """Reads a column of one table, and notes in the diagnostics what it met."""

    column: Column
    cells: Cells
    table: Table
    diagnostics: ParseDiagnostics
    parse: Callable[[Any, Notation], Reading] = reading_of
    _coded: Coded | None = None
    _met_percent: bool = False

    def features(self, learning: bool = True) -> Features:
        """Return the column's features by name. For `learning`, a category gets one spelling."""
        column = self.column
        parts: list[Floats | Coded | Strings]
        if column.kind == "category":
            coded = self._categories()
            if learning:
                coded = self._one_spelling(coded)
            parts = [coded]
            gaps = coded.codes < 0
        elif column.kind == "text":
            texts = self._texts()
            lengths = count_characters(texts)
            gaps = lengths == 0
            parts = [texts, np.where(gaps, np.nan, lengths)]
        elif column.kind == "tags":
            lines = [tag_lines(text_of(value), self._missing) for value in self.coded.values]
            tags = pack_objects(decode(Coded(self.coded.codes, lines)))
            sizes = np.array([*map(count_tags, lines), math.nan])[self.coded.codes]
            parts = [tags, sizes]
            gaps = np.isnan(sizes)
        else:
            values = self.numbers() if column.kind == "number" else self._unmarked(self._dates())
            parts = [values, *(part_of_dates(part.part, values) for part in column.features[1:])]
            gaps = np.isnan(values)
        if count := int(np.count_nonzero(gaps)):
            self.diagnostics.missing[column.name] += count
        return {part.name: values for part, values in zip(column.features, parts, strict=True)}

    @property
    def coded(self) -> Coded:
        if self._coded is None:  # Python 3.11's cached_property would make threads take turns
            lists = self.column.kind == "tags"
            self._coded = encode(self.cells, self.column.name, self.table.locate, lists)
        return self._coded

    @property
    def _missing(self) -> tuple[str, ...]:
        trained = self.column.missing
        given = self.table.origin.options.markers
        return trained if given == trained else trained + given

    def _doubt(self, sentence: str) -> None:
        self.diagnostics.doubts[self.column.name] = sentence

    # Categories and texts

    def _categories(self) -> Coded:
        column = self.column
        missing = self._missing
        values: Any = self.coded.values
        if self._takes_na_for_missing() and "NA" in values:
            missing += ("NA",)
            self._doubt(na_notice([column.name]))
        if column.moments:
            values = map(moment_of, values)
        return recode(self.coded, [category_of(value, missing, column.digits) for value in values])

    def _takes_na_for_missing(self) -> bool:
        """Whether this is a file from R, and training met no NA in this column."""
        origin = self.table.origin
        settled = origin.options.missing is not None or "NA" in self.column.missing
        return origin.marks_na and not settled and NA_NOTE not in self.column.note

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
        if not missing and (packed := self.cells.as_texts()) is not None:
            return packed
        texts = ["" if t.strip() in missing else t for t in map(text_of, self.coded.values)]
        return pack_objects(decode(Coded(self.coded.codes, texts)))

    # Numbers

    def numbers(self) -> Floats:
        cells = self.cells
        if cells.holds("biuf"):
            values = np.ascontiguousarray(cells.values, np.float64)
        elif cells.holds("m"):
            values = cells.values / np.timedelta64(1, "s")
        elif (plain := self._plain_numbers()) is not None:
            values = plain
        elif set(map(type, self.coded.values)) <= {float, bool}:
            values = np.array([*self.coded.values, math.nan], np.float64)[self.coded.codes]
        else:
            values = self._values(self.coded, self._numerals(self.coded))
        values = self._unmarked(values)
        bare = self.column.percent and not self._met_percent
        if bare and np.count_nonzero(abs(values) > 1) > len(values) / 2:
            self._doubt(
                f"Column {self.column.name!r} held percentages in training, read as 0.12 for "
                "12%, but here it holds numbers above 1 with no % sign."
            )
        return values

    def _plain_numbers(self) -> Floats | None:
        """Read the plain cells at once. Return None if the others put their meaning in doubt."""
        known = known_decimal(self.column, self.table.origin)
        decimal = known or "."
        # A departure from training's mark takes the slow way, where it is told.
        split = decimal == self.column.decimal and self.cells.as_plain_numbers(decimal)
        if not split:
            return None
        plain, other_cells = split
        others = encode(other_cells)
        if not others.values:
            return plain
        readings = self._numerals(others)
        doubtful = not known and _ambiguous(readings)
        if doubtful or self._met_percent or set(proofs(readings)) - {decimal}:
            return None
        return np.where(others.codes < 0, plain, self._values(others, readings))

    def _numerals(self, coded: Coded) -> list[Any]:
        """Parse each distinct cell, and doubt percentages beside bare numbers."""
        readings = self._readings(coded, self.column)
        numerals = [reading for reading in readings if isinstance(reading, Numeral)]
        if any(numeral.percent for numeral in numerals):
            self._met_percent = True
            opening = f"Column {self.column.name!r} holds percentages, read as 0.12 for 12%, but"
            if not self.column.percent:
                self._doubt(f"{opening} was learned from numbers with no % sign.")
            elif any(not n.percent and abs(n.value(".")) > 1 for n in numerals):
                self._doubt(f"{opening} also numbers above 1 with no % sign.")
        return readings

    # Dates

    def _unmarked(self, values: Floats) -> Floats:
        """Return the values with NaN in place of each marker of missing."""
        if markers := missing_values(Notation.of(self.column)._replace(missing=self._missing)):
            return np.where(np.isin(values, markers), np.nan, values)
        return values

    def _dates(self) -> Floats:
        cells = self.cells
        if not self._missing:
            cells = cells.as_iso_times() or cells
        if cells.holds("M"):
            self._doubt_zones({cells.utc_offset})
            local = self.column.utc_offset if cells.utc_offset is None else 0
            return days_of_array(cells.values - np.timedelta64(local or 0, "m"))
        readings = self._readings(self.coded, replace(self.column, date_order=self._date_order()))
        self._doubt_zones({r.utc_offset for r in readings if isinstance(r, Dated)})
        return self._values(self.coded, readings)

    def _date_order(self) -> str:
        """Return the order of an option or of training, or else "ymd" if a file shows it."""
        origin = self.table.origin
        if order := origin.options.date_order or self.column.date_order:
            return order
        place = place_of_short_years(self.coded.values)
        year_first = place == "first" and bool(origin.name)
        if place != "last":
            self._doubt(short_year_notice(self.column.name, year_first))
        return "ymd" if year_first else ""

    def _doubt_zones(self, offsets: set[int | None]) -> None:
        """Tell where times have lost or gained a zone since training, which leaves two readings."""
        column = self.column
        if column.utc_offset and None in offsets:
            self._doubt(
                f"Times in {column.name!r} that name no zone are read as at "
                f"UTC{column.utc_offset / 60:+g}, like the others in training. If they are in UTC, "
                "end them in Z."
            )
        elif column.local_times and any(offsets):
            self._doubt(
                f"Times in {column.name!r} name a zone, so they are converted to UTC, but those in "
                "training named none. If those were local times, leave the zone out here too."
            )

    # Numbers and dates

    def _readings(self, coded: Coded, column: Column) -> list[Any]:
        notation = Notation.of(column)._replace(missing=self._missing)
        return [self.parse(value, notation) for value in coded.values]

    def _values(self, coded: Coded, readings: Sequence[Any]) -> Floats:
        """Return each row's value, from the readings of the distinct cells."""
        column = self.column
        origin = self.table.origin
        proven = proofs(readings)
        self.diagnostics.proven.update((column.name, proof) for proof in proven)
        given = origin.options.date_order if column.kind == "date" else origin.options.decimal
        # Only a file proves a convention. Rows from Python may be strangers to each other.
        of_file = proven if origin.name and not given else []

        values = [r.value("") if isinstance(r, TwoWays) else r for r in readings]
        for at in _ambiguous(readings):
            cell = coded.values[at]
            convention = assumed_convention(cell, column, origin)
            if of_file and convention not in of_file:
                convention = of_file[0]
            if not convention:
                place = self.table.locate(first_row(coded, [at]))
                raise ambiguity_error(cell, readings[at], column.name, place)
            if not given or set(proven) - {given}:
                self.diagnostics.assumed.add((column.name, convention))
            values[at] = readings[at].value(convention)

        if unreadable := [at for at, reading in enumerate(readings) if reading is None]:
            counts = coded.counts()
            cells = {text_of(coded.values[at]): int(counts[at]) for at in unreadable}
            row = first_row(coded, unreadable)
            first = text_of(coded.values[coded.codes[row]])
            self.diagnostics.add_unreadable(column.name, cells, self.table.locate(row), first)
        return np.array([*values, None], np.float64)[coded.codes]


def _ambiguous(readings: Sequence[Any]) -> list[int]:
    return [at for at, r in enumerate(readings) if isinstance(r, TwoWays) and r.unsure]
