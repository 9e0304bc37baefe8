"""Deciding the kind of one column from a sample of its cells."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import cache, cached_property
from typing import Any

import numpy as np

from pusu.core.batch import Coded
from pusu.core.parsing.dates import Dated, part_of_dates
from pusu.core.parsing.numerals import Numeral, is_marker
from pusu.core.parsing.values import Reading, moment_of, reading_of, text_of
from pusu.core.schema import Column
from pusu.core.wording import shown
from pusu.io.cells import Declared, encode, is_array, is_polars, recode, take
from pusu.io.table import Table
from pusu.kernels.arrays import Array
from pusu.preprocessing import heuristics
from pusu.preprocessing.columns import ColumnReader, Features, cast_numbers
from pusu.preprocessing.diagnostics import ParseDiagnostics, are_many

_GLANCE = 1000  # distinct values that are parsed to see what a column holds
_FEW_NUMBERS = 12  # so few distinct numbers beside a word, as in 2, 3, 4, "more", are a scale
_FEW_CODES = 100  # so few whole numbers beside letters, as in 1 to 16 and A to D, are codes
_WHOLE = re.compile(r"[0-9]+(?:\.0)?")  # pandas writes 7.0 once a column has a gap

ID_NOTE = "an ID: nearly every row has a value of its own"
COUNTER_NOTE = "a counter that restarts"
CODES_NOTE = "codes with leading zeros"
NAMED_NOTE = "whole numbers under the name of an ID"
PADDED_NOTE = "numbers padded with zeros"
_UNIT_NOTES = {"": "", "hours": "a time of day, in hours", "seconds": "a duration, in seconds"}


class ColumnProfile:
    """What a column's sample holds, and in `column` what has been decided about it so far.

    `share` is the part of all rows that the sample has. What the profile encodes and parses stays
    with its reader, which therefore reads the sample without doing either again.
    """

    def __init__(
        self, base: Column, table: Table, share: float, diagnostics: ParseDiagnostics
    ) -> None:
        self.column, self.name, self.table, self.share = base, base.name, table, share
        self._base = base  # with just the user's settings
        self.cells = table.cells(base.name)
        self._reader = ColumnReader(base, self.cells, table, diagnostics, cache(reading_of))
        self.doubt = ""  # a notice, where the decision was a close one

    @cached_property
    def coded(self) -> Coded:
        """The cells that are not empty, with strings stripped."""
        coded, gaps = self._reader.coded, {"", *self._base.missing}
        values = [text_of(v).strip() if isinstance(v, str | bytes) else v for v in coded.values]
        return recode(coded, [None if value in gaps else value for value in values])

    @cached_property
    def strings(self) -> list[str]:
        """Distinct cells that are strings: all of them, or those of evenly spread rows."""
        if is_array(self.cells, "biufmM"):
            return []
        if self._plain_numbers is None:
            values = self.coded.values
        else:
            rest = self.cells.filter(self._plain_numbers.is_null()).drop_nulls().unique().sort()
            spread = take(self.cells, np.arange(0, len(self.cells), len(self.cells) // 300 + 1))
            values = [text.strip() for text in [*rest, *encode(spread).values]]
        return [value for value in values if isinstance(value, str) and value]

    def parse(self, value: Any, form: str = "number") -> Reading:
        return self._reader.parse(value, form, self._base.missing)

    def numerals(self) -> list[Numeral]:
        """Return the strings that are numbers, but for bare digits, which prove nothing."""
        readings = (self.parse(text) for text in self.strings if not text.isdigit())
        return [reading for reading in readings if isinstance(reading, Numeral)]

    @cached_property
    def _plain_numbers(self) -> Any:
        """A shortcut for a long Polars column of plain fractions, which are mostly distinct."""
        if not is_polars(self.cells) or len(self.cells) < _GLANCE:
            return None
        for decimal in ".,":
            head = cast_numbers(self.cells[:_GLANCE], decimal)
            if (head != head.floor()).any():
                cast = cast_numbers(self.cells, decimal)
                if cast.null_count() - self.cells.null_count() < 0.01 * cast.count():
                    return cast
        return None

    @cached_property
    def _sorted(self) -> list[tuple[str, Any, int]]:
        """A spread of the distinct cells, each with its sort and the rows that it stands for."""
        values, counts = self.coded.values, self.coded.counts().tolist()
        # The commonest are always looked at, so that shares of rows come out right.
        order = np.argsort(np.negative(counts), kind="stable").tolist()
        step = len(order) // _GLANCE + 1
        seen = [(values[at], counts[at]) for at in order[:50]]
        seen += [(values[at], counts[at] * step) for at in order[50::step]]
        found = [(self._sort_of(value), value, count) for value, count in seen]
        # <5 beside a few values is a step of a scale, and 2011-12 beside 2012-13 is a season.
        scale = sum(sort == "number" for sort, _, _ in found) <= _FEW_NUMBERS
        codes = any(sort == "word" and re.search("[0-9]", text_of(v)) for sort, v, _ in found)
        settled = {"limit": "word" if scale else "number", "month": "word" if codes else "date"}
        return [(settled.get(sort, sort), v, n) for sort, v, n in found if sort != "gap"]

    def _sort_of(self, value: Any) -> str:
        if not isinstance(value, str):
            if isinstance(value, time | timedelta):
                return "hours" if isinstance(value, time) else "seconds"
            if not isinstance(value, bool) and self.parse(value) is not None:
                return "number"
            return "date" if isinstance(moment_of(value), date) else "word"
        if is_marker(value):
            return "gap"
        if isinstance(self.parse(value), Numeral):
            return "limit" if value[0] in "<>≤≥＜＞" else "number"
        if isinstance(dated := self.parse(value, "date"), Dated):
            return "date" if dated.has_day else "month"
        return "hours" if ":" in value and self.parse(value, "hours") is not None else "word"

    @cached_property
    def _rows(self) -> Counter[str]:
        """About how many rows hold each sort of cell."""
        rows: Counter[str] = Counter()
        for sort, _, count in self._sorted:
            rows[sort] += count
        return rows

    def _unit(self) -> str:
        if is_array(self.cells, "biufmM") or self._plain_numbers is not None:
            return "seconds" if is_array(self.cells, "m") else ""
        return next((u for u in ("hours", "seconds") if 2 * self._rows[u] > self._rows.total()), "")

    def _as(self, kind: Any, note: str = "", **settings: Any) -> Column:
        if kind == "number" and (unit := self._unit()):
            note, settings = _UNIT_NOTES[unit], {"unit": unit}
        if kind == "category" and (values := self._reader.coded.values):
            settings["moments"] = isinstance(moment_of(values[0]), datetime)
        return replace(self._base, kind=kind, note=note, **settings)

    def _empty(self) -> Column:
        return self._as("ignore", "it holds no values", undecided=True)

    def decide(self, wanted: str | None) -> None:
        """Give the column the kind that is wanted, or else the one that it seems to have."""
        if wanted == "words":
            self.column = self._words()
        elif wanted == "category":
            self.column = self._as("category", digits=self._digits())
        else:
            self.column = self._as(wanted) if wanted else self._guess()

    def amend(self, note: str = "", **settings: Any) -> None:
        """Change the column's settings, and add to its note."""
        notes = "; ".join(filter(None, [self.column.note, note]))
        self.column = replace(self.column, note=notes, **settings)

    def read(self) -> Features:
        """Read the sample as decided, and amend the column with what that shows."""
        if self.column.kind == "ignore":
            return {}
        self._reader.column = self.column
        features = self._reader.features()
        missing = self._reader.diagnostics.missing[self.name]
        self.amend(missing_share=missing / max(self.table.rows, 1))
        if self.column.kind == "date" and ((days := np.asarray(features[self.name])) % 1 > 0).any():
            self.amend(has_time=True)
            features[self.column.features[-1].name] = part_of_dates("hour", days)
        return features

    def _words(self) -> Column:
        if not self.strings or self._guess().kind == "number":
            return self._as("number")
        distinct = {value.lower() for value in self.strings}
        two = len(distinct) <= 2 and not self.table.origin.bare_text
        return self._as("category" if two else "text")

    def _guess(self) -> Column:
        cells = self.cells
        if is_array(cells, "fmM") and np.isnan(cells).all():
            return self._empty()
        if is_array(cells, "iuf"):
            return self._of_numbers(cells, typed_float=cells.dtype.kind == "f")
        if is_array(cells, "bmM"):
            return self._as({"b": "category", "m": "number", "M": "date"}[cells.dtype.kind])
        if self._plain_numbers is not None:
            return self._as("number")
        values = self.coded.values
        if not values or (len(values) == 1 and self.strings and _is_gap(self.strings[0])):
            return self._empty()
        if isinstance(cells, Declared) or all(isinstance(value, bool) for value in values):
            return self._as("category")
        return self._of_mixed()

    def _of_numbers(self, values: Array, typed_float: bool = False) -> Column:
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
            return self._as("category", NAMED_NOTE)
        return self._as("number", COUNTER_NOTE * counter)

    def _of_mixed(self) -> Column:
        rows, filled = self._rows, self._rows.total()
        numbers = [value for sort, value, _ in self._sorted if sort == "number"]
        words = [text_of(value) for sort, value, _ in self._sorted if sort != "number"]
        if 2 * rows["date"] > filled:
            return self._as("date")
        # Ratios such as 1:10 and 1:100 are no times, so only words without digits may be slips.
        if unit := self._unit():
            others = [text_of(value) for sort, value, _ in self._sorted if sort != unit]
            share = 0.01 if re.search("[0-9]", "".join(others)) else 0.05
            if filled - rows[unit] <= share * filled:
                return self._as("number")
        if 2 * rows["number"] > filled:
            if self._are_numbers(numbers, words, filled - rows["number"], filled):
                return self._of_numerals(numbers)
        elif len(numbers) > max(_FEW_NUMBERS, 0.75 * len(self._sorted)):
            return self._as("number")  # a measurement, and one word in most rows
        return self._of_words()

    def _are_numbers(self, numbers: list[Any], words: list[str], others: int, filled: int) -> bool:
        with_digits = [word for word in words if re.search("[0-9]", word)]
        if len(numbers) <= _FEW_NUMBERS:
            slips = others <= 0.01 * filled or (not with_digits and not are_many(others, filled))
            return slips and others <= 0.2 * filled
        letters = len(words) > 1 and not re.search(r"[^\W\d]{3}", " ".join(words))
        few = len(numbers) <= _FEW_CODES and all(_WHOLE.fullmatch(text_of(n)) for n in numbers)
        codes = (letters and few) or len(with_digits) > max(_FEW_NUMBERS, len(words) / 2)
        if codes and are_many(others, filled):
            self.doubt = (
                f"Column {self.name!r} mixes numbers with codes such as "
                f"{shown((with_digits or words)[0])}, so it is not read as numbers."
            )
            return False
        return True

    def _of_numerals(self, numbers: list[Any]) -> Column:
        numerals = [value for value in numbers if isinstance(value, str)]
        if not all(map(_WHOLE.fullmatch, numerals)):
            return self._as("number")
        texts = [text for text in self.strings if not is_marker(text)]
        values = np.array([*map(_whole_number, self.coded.values), np.nan])
        typed_float = any(isinstance(value, float) for value in self.coded.values)
        typed_float = typed_float or any("." in text for text in numerals)
        column = self._of_numbers(values[self.coded.codes], typed_float)
        padded = sum(map(heuristics.is_padded, texts))
        if column.kind == "ignore" or not padded:
            return column
        if column.kind == "number" and heuristics.are_padded_measurements(texts, values):
            return self._as("number", PADDED_NOTE)
        if padded < 0.01 * len(texts) or (not self._digits() and padded < 0.2 * len(texts)):
            return column  # a stray 07 among numbers of any width
        named = heuristics.is_named_like_id(self.name) and len(texts) >= 3
        # Over six digits are too many for postcodes.
        if (named or self._digits() > 6) and heuristics.are_distinct(
            self.coded.counts(), self.share
        ):
            return self._as("ignore", ID_NOTE)
        return self._as("category", CODES_NOTE, digits=self._digits())

    def _digits(self) -> int:
        """Return the width of zero-padded codes, or 0 unless all are of one width."""
        codes = [text for text in self.strings if text.isdigit()]
        even = len(set(map(len, codes))) == 1 and any(map(heuristics.is_padded, codes))
        return len(codes[0]) if even else 0

    def _of_words(self) -> Column:
        texts, counts = [text_of(value) for value in self.coded.values], self.coded.counts()
        if heuristics.is_free_text(texts, counts):
            return self._as("text")
        if len(texts) > 2 * _FEW_NUMBERS:
            units = {re.sub(r"^[-+]?[0-9][0-9.,]* ?", "#", text_of(v)) for _, v, _ in self._sorted}
            if len(units) == 1 and units.pop().startswith("#"):
                self.doubt = (
                    f"Column {self.name!r} holds numbers with a unit, such as "
                    f"{shown(texts[0])}. Remove the unit to have them read as numbers."
                )
        if heuristics.is_string_id(self.name, texts, counts, self.share):
            return self._as("ignore", ID_NOTE)
        return self._as("category")


def _is_gap(text: str) -> bool:
    return is_marker(text) and text.lower() != "none"


def _whole_number(value: Any) -> float:
    if isinstance(value, str):
        return float(value) if _WHOLE.fullmatch(value) else np.nan
    number = reading_of(value, "number")
    return number if isinstance(number, float) else np.nan
