"""Deciding the kind of one column from a sample of its cells."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from pusu.core.batch import Coded
from pusu.core.parsing.dates import (
    Calendar,
    Dated,
    part_of_dates,
    place_of_short_years,
    span_of_short_years,
    years_of,
)
from pusu.core.parsing.numerals import Numeral, currencies_of, is_marker
from pusu.core.parsing.tags import are_sets_of_tags
from pusu.core.parsing.values import Notation, Reading, moment_of, reading_of, text_of
from pusu.core.schema import Column
from pusu.core.wording import listed, shown
from pusu.io.cells import encode, recode
from pusu.io.conventions import short_year_notice
from pusu.io.table import Table
from pusu.kernels.arrays import Array, Floats
from pusu.preprocessing import heuristics
from pusu.preprocessing.columns import ColumnReader, Features
from pusu.preprocessing.diagnostics import ParseDiagnostics, are_many, kind_flag

_GLANCE = 1000  # distinct values that are parsed to see what a column holds
_COMMONEST = 50  # of them are the commonest, so that shares of rows come out right
_FEW_NUMBERS = 12  # so few distinct numbers beside a word, as in 2, 3, 4, "more", are a scale
_FEW_CODES = 100  # so few whole numbers beside letters, as in 1 to 16 and A to D, are codes
_FEWEST_CODES = 5  # fewer different ones among numbers may be slips of the keyboard
_WHOLE = re.compile(r"[0-9]+(?:\.0)?")  # pandas writes 7.0 once a column has a gap
_DIGIT = re.compile(r"\d")
_TYPED = "biufmM"

ID_NOTE = "an ID: nearly every row has a value of its own"
COUNTER_NOTE = "a counter that restarts"
CODES_NOTE = "codes with leading zeros"
NAMED_NOTE = "whole numbers under the name of an ID"
PADDED_NOTE = "numbers padded with zeros"
_UNIT_NOTES = {"hours": "a time of day, in hours", "seconds": "a duration, in seconds"}
_FATES = {"text": "it is text", "category": "it is categories", "ignore": "it is ignored"}


class Glimpse(NamedTuple):
    """A distinct cell, and about how many rows it stands for."""

    sort: str  # number, date, hours, seconds or word
    value: Any
    rows: int


class ColumnProfile:
    """What a column's sample holds, and in `column` what has been decided about it so far.

    `share` is the part of all rows that the sample has. What the profile encodes and parses stays
    with its reader, which therefore reads the sample without doing either again.
    """

    def __init__(
        self, base: Column, table: Table, share: float, diagnostics: ParseDiagnostics
    ) -> None:
        self.column = base
        self.name = base.name
        self.table = table
        self.share = share
        self.cells = table.cells(base.name)
        self.notices: list[str] = []  # where a decision was a close one
        self._base = base  # with just the user's settings
        undecided = replace(base, kind="tags")  # the one kind whose cells may be lists
        self._reader = ColumnReader(undecided, self.cells, table, diagnostics, cache(reading_of))

    # What the cells are

    @cached_property
    def coded(self) -> Coded:
        """The cells that are not empty, with strings stripped."""
        coded = self._reader.coded
        gaps = {"", *self._base.missing}
        values = [text_of(v).strip() if isinstance(v, str | bytes) else v for v in coded.values]
        return recode(coded, [None if value in gaps else value for value in values])

    @cached_property
    def strings(self) -> list[str]:
        """Distinct cells that are strings. Of a column of plain fractions, only some of those."""
        if self.cells.holds(_TYPED):
            return []
        if self._beside_fractions is None:
            return [value for value in self.coded.values if isinstance(value, str)]
        spread = self.cells[np.arange(0, len(self.cells), len(self.cells) // 300 + 1)]
        return [*filter(None, map(str.strip, [*self._beside_fractions, *encode(spread).values]))]

    @cached_property
    def _beside_fractions(self) -> list[str] | None:
        """The few other cells of a long column of plain fractions, which are mostly distinct."""
        if len(self.cells) < _GLANCE:
            return None
        for decimal in ".,":
            head = self.cells[:_GLANCE].as_plain_numbers(decimal)
            if head and (head[0] > np.floor(head[0])).any():
                numbers, other_cells = self.cells.as_plain_numbers(decimal) or head
                others = encode(other_cells)
                if others.counts().sum() < 0.01 * np.isfinite(numbers).sum():
                    return list(others.values)
        return None

    def numerals(self) -> list[Numeral]:
        """Return the strings that are numbers, but for bare digits, which prove nothing."""
        readings = self._readings([text for text in self.strings if not text.isdigit()])
        return [reading for reading in readings if isinstance(reading, Numeral)]

    def dates(self) -> list[Dated]:
        """Return the strings that are dates, but for those led by a year, which prove nothing."""
        readings = self._readings([text for text in self.strings if not text[:4].isdigit()])
        return [reading for reading in readings if isinstance(reading, Dated)]

    def _readings(self, values: list[Any]) -> list[Reading]:
        notation = Notation.of(self.column)
        return [self._reader.parse(value, notation) for value in values]

    @cached_property
    def _glance(self) -> list[Glimpse]:
        """A spread of the distinct cells, without those that mean missing."""
        counts = self.coded.counts()
        order = np.argsort(-counts, kind="stable")
        step = len(order) // _GLANCE + 1
        seen = [(self.coded.values[at], int(counts[at])) for at in order[:_COMMONEST]]
        seen += [(self.coded.values[at], int(counts[at]) * step) for at in order[_COMMONEST::step]]
        glance = [Glimpse(self._sort_of(value), value, rows) for value, rows in seen]

        # <5 beside a few values is a step of a scale, and 2011-12 beside 2012-13 is a season.
        is_scale = sum(sort == "number" for sort, _, _ in glance) <= _FEW_NUMBERS
        has_codes = any(sort == "word" and _DIGIT.search(text_of(v)) for sort, v, _ in glance)
        settled = {
            "limit": "word" if is_scale else "number",
            "month": "word" if has_codes else "date",
        }
        return [Glimpse(settled.get(sort, sort), v, n) for sort, v, n in glance if sort != "gap"]

    def _sort_of(self, value: Any) -> str:
        if isinstance(value, time | timedelta):
            return "hours" if isinstance(value, time) else "seconds"
        if not isinstance(value, str):
            if not isinstance(value, bool) and reading_of(value, Notation()) is not None:
                return "number"
            return "date" if isinstance(moment_of(value), date) else "word"
        if is_marker(value):
            return "gap"

        def read(form: str, year_first: bool = False) -> Reading:
            notation = Notation(form, self._base.missing, calendar=Calendar(year_first))
            return self._reader.parse(value, notation)

        if isinstance(read("number"), Numeral):
            return "limit" if value[0] in "<>≤≥＜＞" else "number"
        if isinstance(dated := read("date") or read("date", year_first=True), Dated):
            return "date" if dated.has_day else "month"
        return "hours" if ":" in value and read("hours") is not None else "word"

    def _rows(self, *sorts: str) -> int:
        """Return about how many rows hold cells of these sorts, or else of any."""
        return sum(rows for sort, _, rows in self._glance if sort in sorts or not sorts)

    # Which kind they make

    def decide(self, wanted: str | None) -> None:
        """Give the column the kind that is wanted, or else the one that it seems to have."""
        if wanted == "words":
            self.column = self._words()
        elif wanted == "category":
            self.column = self._category(digits=self._digits())
        elif wanted == "number":
            self.column = self._number()
        elif wanted:
            self.column = self._as(wanted)
        else:
            self.column = self._guess()

    def amend(self, note: str = "", **settings: Any) -> None:
        """Change the column's settings, and add to its note."""
        notes = "; ".join(filter(None, [self.column.note, note]))
        self.column = replace(self.column, note=notes, **settings)

    def _as(self, kind: Any, note: str = "", **settings: Any) -> Column:
        return replace(self._base, kind=kind, note=note, **settings)

    def _empty(self) -> Column:
        return self._as("ignore", "it holds no values", undecided=True)

    def _category(self, note: str = "", digits: int = 0) -> Column:
        moments = any(isinstance(moment_of(v), datetime) for v in self._reader.coded.values[:1])
        return self._as("category", note, digits=digits, moments=moments)

    def _number(self, note: str = "") -> Column:
        """Return the column as numbers, in whichever unit its cells show."""
        if self.cells.holds("m"):
            return self._as("number", _UNIT_NOTES["seconds"], unit="seconds")
        if self.cells.holds(_TYPED) or self._beside_fractions is not None:
            return self._as("number", note)
        for unit, unit_note in _UNIT_NOTES.items():
            if 2 * self._rows(unit) > self._rows():
                return self._as("number", unit_note, unit=unit)
        if symbol := self._symbol():
            return self._as("number", f"written with {symbol!r}", symbol=symbol)
        return self._as("number", note)

    def _symbol(self) -> str:
        # Beside 1.2K, a bare 950 is in another unit.
        if any(sort == "number" and text_of(value) != "0" for sort, value, _ in self._glance):
            return ""
        return heuristics.one_unit({text_of(value): rows for _, value, rows in self._glance})

    def _words(self) -> Column:
        if not self.strings or self._guess().kind == "number":
            return self._number()
        if are_sets_of_tags(self.strings):
            return self._as("tags")
        distinct = {value.lower() for value in self.strings}
        if len(distinct) <= 2 and not self.table.origin.bare_text:
            return self._category()
        return self._as("text")

    def _guess(self) -> Column:
        cells = self.cells
        if cells.holds("fmM") and np.isnan(cells.values).all():
            return self._empty()
        if cells.holds("iuf"):
            return self._of_numbers(cells.values, typed_float=cells.holds("f"))
        if cells.holds("m"):
            return self._number()
        if cells.holds("M"):
            return self._as("date")
        if self._beside_fractions is not None:
            return self._as_codes() or self._number()

        values = self.coded.values
        if not values or (len(values) == 1 and self.strings and _is_gap(self.strings[0])):
            return self._empty()
        if cells.declared or all(isinstance(value, bool) for value in values):
            return self._category()
        if len(self.strings) == len(values) and not any(map(_DIGIT.search, self.strings)):
            return self._of_words()
        return self._of_mixed()

    def _of_mixed(self) -> Column:
        """Decide on a column whose cells may be numbers, dates, times or words."""
        filled = self._rows()
        if 2 * self._rows("date") > filled:
            return self._as("date")
        for unit in _UNIT_NOTES:
            # Ratios such as 1:10 and 1:100 are no times, so only words without digits may be slips.
            others = "".join(text_of(value) for sort, value, _ in self._glance if sort != unit)
            if self._rows(unit) >= filled * (0.99 if _DIGIT.search(others) else 0.95) > 0:
                return self._number()

        numbers = [value for sort, value, _ in self._glance if sort == "number"]
        if 2 * self._rows("number") > filled:
            if codes := self._as_codes():
                return codes
            if self._are_numbers(numbers):
                return self._of_numerals(numbers)
        elif len(numbers) > max(_FEW_NUMBERS, 0.75 * len(self._glance)):
            return self._number()  # a measurement, and one word in most rows
        is_scale = len(self._glance) <= _FEW_NUMBERS
        if not is_scale and not heuristics.is_named_like_id(self.name) and self._symbol():
            return self._number()
        return self._of_words()

    def _as_codes(self) -> Column | None:
        """Return the column as categories, if codes such as V45 stand among its numbers."""
        codes = heuristics.lettered_codes(self.strings)
        if len(codes) < _FEWEST_CODES:
            return None
        self._doubt_numbers(min(codes))
        return self._of_words()

    def _doubt_numbers(self, code: str) -> None:
        self.notices.append(
            f"Column {self.name!r} mixes numbers with codes such as {shown(code)}, so it is not "
            "read as numbers."
        )

    def _are_numbers(self, numbers: list[Any]) -> bool:
        """Whether the words in a column that is mostly numbers are slips, or mean missing."""
        words = [text_of(value) for sort, value, _ in self._glance if sort != "number"]
        with_digits = [word for word in words if _DIGIT.search(word)]
        filled = self._rows()
        others = filled - self._rows("number")
        if len(numbers) <= _FEW_NUMBERS:
            slips = others <= 0.01 * filled or (not with_digits and not are_many(others, filled))
            return slips and others <= 0.2 * filled

        letters = len(words) > 1 and not re.search(r"[^\W\d]{3}", " ".join(words))
        few = len(numbers) <= _FEW_CODES and all(_WHOLE.fullmatch(text_of(n)) for n in numbers)
        codes = (letters and few) or len(with_digits) > max(_FEW_NUMBERS, len(words) / 2)
        codes = codes or len(heuristics.lettered_codes(words)) > 1
        if codes and are_many(others, filled):
            self._doubt_numbers((with_digits or words)[0])
            return False
        return True

    def _of_numerals(self, numbers: list[Any]) -> Column:
        """Decide on numbers that were written as text, and so may show leading zeros."""
        numerals = [value for value in numbers if isinstance(value, str)]
        if len(currencies := currencies_of(numerals)) > 1:
            self.notices.append(
                f"Column {self.name!r} mixes amounts in {listed(sorted(currencies))}, which are "
                "read as they stand. If they differ in worth, convert them to one currency."
            )
        if not all(map(_WHOLE.fullmatch, numerals)):
            return self._as("number")
        values = np.array([*map(_whole_number, self.coded.values), np.nan])
        typed_float = any(isinstance(value, float) for value in self.coded.values)
        typed_float = typed_float or any("." in text for text in numerals)
        column = self._of_numbers(values[self.coded.codes], typed_float)

        texts = [text for text in self.strings if not is_marker(text)]
        padded = sum(map(heuristics.is_padded, texts))
        if column.kind == "ignore" or not padded:
            return column
        if column.kind == "number" and heuristics.are_padded_measurements(texts, values):
            return self._as("number", PADDED_NOTE)
        digits = self._digits()
        if padded < (0.01 if digits else 0.2) * len(texts):
            return column  # a stray 07 among numbers of any width
        named = heuristics.is_named_like_id(self.name) and len(texts) >= 3
        too_long_for_postcodes = digits > 6
        distinct = heuristics.are_distinct(self.coded.counts(), self.share)
        if distinct and (named or too_long_for_postcodes):
            return self._as("ignore", ID_NOTE)
        return self._category(CODES_NOTE, digits)

    def _digits(self) -> int:
        """Return the width of zero-padded codes, or 0 unless all are of one width."""
        codes = [text for text in self.strings if text.isdigit()]
        even = len(set(map(len, codes))) == 1 and any(map(heuristics.is_padded, codes))
        return len(codes[0]) if even else 0

    def _of_numbers(self, values: Array, typed_float: bool) -> Column:
        name = self.name
        if not self.table.named or (typed_float and not heuristics.is_named_like_id(name)):
            return self._as("number")
        if values.dtype.kind == "f":
            values = values[np.isfinite(values)]
            if (values != np.floor(values)).any():
                return self._as("number")
        if heuristics.is_numeric_id(name, values, self.share):
            return self._as("ignore", ID_NOTE)
        counter = heuristics.is_restarting_counter(values)
        if heuristics.is_named_like_key(name) and (distinct := len(np.unique(values))) > 2:
            if counter and distinct >= len(values) / 4:
                return self._as("ignore", COUNTER_NOTE)
            return self._category(NAMED_NOTE)
        return self._as("number", COUNTER_NOTE if counter else "")

    def _of_words(self) -> Column:
        texts = [text_of(value) for value in self.coded.values]
        if are_sets_of_tags(texts):
            return self._as("tags")
        counts = self.coded.counts()
        if heuristics.is_free_text(texts, counts):
            column = self._as("text")
        elif heuristics.is_string_id(self.name, texts, counts, self.share):
            column = self._as("ignore", ID_NOTE)
        else:
            column = self._category()
        is_scale = column.kind == "category" and len(texts) <= 2 * _FEW_NUMBERS
        if is_scale or not (pattern := heuristics.unread_pattern(self.name, texts)):
            return column
        self.notices.append(
            f"Column {self.name!r} holds values of the pattern {pattern!r}, such as "
            f"{shown(texts[0])}, which pusu cannot read as numbers or dates, so "
            f"{_FATES[column.kind]}. To have them read, write them as in 1234.5 or 2026-01-25 "
            f"13:30. Otherwise {kind_flag(self.name, column.kind)} stops this notice."
        )
        return replace(column, note=f"values of the pattern {pattern}, which cannot be read")

    # What dates leave out

    def settle_year_first(self, given: str | None) -> None:
        """Decide whether dates such as 22/01/31 begin with their year."""
        place = "last" if given else place_of_short_years(self.strings)
        if place != "last":
            self.notices.append(short_year_notice(self.name, place == "first"))
        if given == "ymd" or place == "first":
            self.amend("year first", date_order="ymd")

    def settle_century(self) -> None:
        """Decide which hundred years the years of two digits stand for."""
        order = self.column.date_order
        days = [dated.value(order) for dated in self.dates() if dated.short_year]
        if not days:
            return
        are_past = heuristics.is_named_like_birth(self.name)
        years = years_of(np.array(days))
        first, last = span_of_short_years(years, are_past)
        self.amend(last_year=(first + last) // 2 + 50)
        this_year = date.today().year
        if first < this_year - 50 or last > this_year + 10:
            self.notices.append(
                f"The years of two digits in {self.name!r} are read as {first} to {last}. If that "
                "is the wrong century, write them in four."
            )

    def settle_zone(self) -> None:
        """Note the zone that most times name, if any do, for those that name none."""
        offsets = [self.cells.utc_offset]
        if typed := self.cells.as_iso_times():
            offsets = [typed.utc_offset]
        elif not self.cells.holds(_TYPED):
            readings = self._readings([value for _, value, _ in self._glance])
            offsets = [reading.utc_offset for reading in readings if isinstance(reading, Dated)]
        named = Counter(offset for offset in offsets if offset is not None)
        self.amend(utc_offset=max(named, key=named.__getitem__, default=None))

    def read(self) -> Features:
        """Read the sample as decided, and amend the column with what that shows."""
        if self.column.kind == "ignore":
            return {}
        self._reader.column = self.column
        features = self._reader.features()
        if missing := self._reader.diagnostics.missing[self.name]:
            self.amend(missing_share=missing / self.table.rows)
        if self.column.kind == "date":
            days = np.asarray(features[self.name])
            self.amend(last_year=self.column.last_year or _last_year_around(days))
            if (days % 1 > 0).any():
                self.amend(has_time=True, local_times=self.column.utc_offset is None)
                features[self.column.features[-1].name] = part_of_dates("hour", days)
        return features


def _last_year_around(days: Floats) -> int:
    """Return the last of the hundred years that have these dates in their middle."""
    years = years_of(days)
    years = years[(years > 1900) & (years < 2200)]  # the others stand for "unknown" or "never"
    return int(np.percentile(years, [1, 99]).mean()) + 50 if len(years) else 0


def _is_gap(text: str) -> bool:
    return is_marker(text) and text.lower() != "none"


def _whole_number(value: Any) -> float:
    if isinstance(value, str):
        return float(value) if _WHOLE.fullmatch(value) else np.nan
    number = reading_of(value, Notation())
    return number if isinstance(number, float) else np.nan
