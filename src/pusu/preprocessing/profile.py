"""Deciding the kind of one column from a sample of its cells."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np

from pusu.core.batch import Coded
from pusu.core.parsing.dates import parse_date
from pusu.core.parsing.numerals import is_marker, parse_numeral
from pusu.core.parsing.values import number_of, text_of
from pusu.core.schema import Column
from pusu.core.wording import shown
from pusu.io.cells import Cells, Declared, encode, is_array, is_polars, recode, take
from pusu.io.table import Table
from pusu.kernels.arrays import Array
from pusu.preprocessing import heuristics
from pusu.preprocessing.columns import cast_numbers
from pusu.preprocessing.diagnostics import are_many

_GLANCE = 1000  # distinct values that are parsed to see what a column holds
_FEW_NUMBERS = 12  # so few distinct numbers beside a word, as in 2, 3, 4, "more", are a scale
_WHOLE = re.compile(r"[0-9]+(?:\.0)?")  # pandas writes 7.0 once a column has a gap

ID_NOTE = "an ID: nearly every row has a value of its own"
CODES_NOTE = "codes with leading zeros"


@dataclass
class ColumnProfile:
    """What a column's sample holds. `base` carries its name and the user's settings."""

    base: Column
    cells: Cells
    table: Table
    doubt: str = ""  # a notice, where the decision was a close one

    @cached_property
    def coded(self) -> Coded:
        """The cells that are not empty, with strings stripped."""
        coded = encode(self.cells, self.base.name, self.table.locate)
        values = [text_of(v).strip() if isinstance(v, str | bytes) else v for v in coded.values]
        gaps = {"", *self.base.missing}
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

    @cached_property
    def glance(self) -> list[str]:
        return self.strings[:: len(self.strings) // _GLANCE + 1]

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

    def _as(self, kind: Any, note: str = "", **settings: Any) -> Column:
        return replace(self.base, kind=kind, note=note, **settings)

    def _empty(self) -> Column:
        return self._as("ignore", "it holds no values", undecided=True)

    def decide(self, wanted: str | None) -> Column:
        if wanted == "words":
            return self._words()
        if wanted == "category":
            return self._as("category", digits=self._digits())
        return self._as(wanted) if wanted else self._guess()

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
        name = self.base.name
        if not self.table.named or (typed_float and not heuristics.is_named_like_id(name)):
            return self._as("number")
        if values.dtype.kind == "f":
            values = values[np.isfinite(values)]
            if (values != np.floor(values)).any():
                return self._as("number")
        return (
            self._as("ignore", ID_NOTE)
            if heuristics.is_numeric_id(name, values)
            else self._as("number")
        )

    def _of_mixed(self) -> Column:
        values, counts = self.coded.values, self.coded.counts()
        # The commonest are always looked at, so that shares of rows come out right.
        order = np.argsort(-counts, kind="stable")
        step = len(order) // _GLANCE + 1
        seen = [(values[at], counts[at]) for at in order[:50]]
        seen += [(values[at], counts[at] * step) for at in order[50::step]]
        rows = {"number": 0, "date": 0, "word": 0, "gap": 0}
        sorts = [_sort_of(value) for value, _ in seen]
        for sort, (_, count) in zip(sorts, seen, strict=True):
            rows[sort] += int(count)
        filled = sum(rows.values()) - rows["gap"]
        if 2 * rows["date"] > filled:
            return self._as("date")
        if 2 * rows["number"] > filled:
            words = [text_of(v) for sort, (v, _) in zip(sorts, seen, strict=True) if sort == "word"]
            if self._are_numbers(sorts.count("number"), words, filled - rows["number"], filled):
                return self._of_numerals()
        elif sorts.count("number") > max(_FEW_NUMBERS, 0.75 * len(sorts)):
            return self._as("number")  # a measurement, and one word in most rows
        return self._of_words()

    def _are_numbers(self, numbers: int, words: list[str], others: int, filled: int) -> bool:
        with_digits = [word for word in words if re.search("[0-9]", word)]
        if numbers <= _FEW_NUMBERS:
            slips = others <= 0.01 * filled or (not with_digits and not are_many(others, filled))
            return slips and others <= 0.2 * filled
        if are_many(others, filled) and len(with_digits) > max(_FEW_NUMBERS, len(words) / 2):
            self.doubt = (
                f"Column {self.base.name!r} mixes numbers with codes such as "
                f"{shown(with_digits[0])}, so it is not read as numbers."
            )
            return False
        return True

    def _of_numerals(self) -> Column:
        texts = [text for text in self.strings if not is_marker(text)]
        numerals = [text for text in self.glance if parse_numeral(text)]
        if not all(map(_WHOLE.fullmatch, numerals)):
            return self._as("number")
        values = np.array([*map(_whole_number, self.coded.values), np.nan])
        typed_float = any(isinstance(value, float) for value in self.coded.values)
        typed_float = typed_float or any("." in text for text in numerals)
        column = self._of_numbers(values[self.coded.codes], typed_float)
        padded = sum(map(heuristics.is_padded, texts))
        if column.kind == "ignore" or not padded:
            return column
        if heuristics.are_padded_measurements(texts, values):
            return self._as("number", "numbers padded with zeros")
        if padded < 0.01 * len(texts) or (not self._digits() and padded < 0.2 * len(texts)):
            return column  # a stray 07 among numbers of any width
        filled = int(self.coded.counts().sum())
        if heuristics.is_named_like_id(self.base.name) and len(texts) >= 0.9 * filled >= 3:
            return self._as("ignore", ID_NOTE)
        if len(texts) >= 0.9 * filled and self._digits() > 6:
            return self._as("ignore", ID_NOTE)  # too long for postcodes
        return self._as("category", CODES_NOTE, digits=self._digits())

    def _digits(self) -> int:
        """The width of zero-padded codes, if all are of one width."""
        codes = [text for text in self.strings if text.isdigit()]
        even = len(set(map(len, codes))) == 1 and any(map(heuristics.is_padded, codes))
        return len(codes[0]) if even else 0

    def _of_words(self) -> Column:
        texts, counts = [text_of(value) for value in self.coded.values], self.coded.counts()
        if heuristics.is_free_text(texts, counts):
            return self._as("text")
        units = {re.sub(r"^[-+]?[0-9][0-9.,]* ?", "#", text) for text in self.glance}
        if len(texts) > 2 * _FEW_NUMBERS and len(units) == 1 and units.pop().startswith("#"):
            self.doubt = (
                f"Column {self.base.name!r} holds numbers with a unit, such as {shown(texts[0])}. "
                "Remove the unit to have them read as numbers."
            )
        if heuristics.is_string_id(self.base.name, texts, int(counts.sum())):
            return self._as("ignore", ID_NOTE)
        return self._as("category")


def _is_gap(text: str) -> bool:
    return is_marker(text) and text.lower() != "none"


def _sort_of(value: Any) -> str:
    if isinstance(value, str):
        if is_marker(value):
            return "gap"
        return "number" if parse_numeral(value) else "date" if parse_date(value) else "word"
    if isinstance(value, date):
        return "date"
    return "word" if isinstance(value, bool) or number_of(value) is None else "number"


def _whole_number(value: Any) -> float:
    if isinstance(value, str):
        return float(value) if _WHOLE.fullmatch(value) else np.nan
    number = number_of(value)
    return number if isinstance(number, float) else np.nan
