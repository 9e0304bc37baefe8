"""Reading one row at a time, as a service does, with the results of `read_batch`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pusu.core.parsing.dates import part_of_date
from pusu.core.parsing.numerals import TwoWays
from pusu.core.parsing.tags import count_tags, list_as_text, tag_lines
from pusu.core.parsing.values import (
    Notation,
    category_of,
    check_cell,
    missing_values,
    moment_of,
    plain,
    reading_of,
    text_of,
)
from pusu.core.schema import Column, Schema
from pusu.core.wording import listed, shown
from pusu.errors import DataTypeError, notify
from pusu.io.conventions import ambiguity_error, assumed_convention
from pusu.io.mail.objects import is_message, row_of_message
from pusu.io.names import flattened, match_names
from pusu.io.table import Origin

_PLACE = "the row"
_NO_FILE = Origin()

# Python remembers every distinct warning, so only so many keys are ever named in one.
_MOST_KEYS = 100


class RowReader:
    """Maps a row to its features: NaN, None and "" are a missing number, category and text."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._used = {c.name: c for c in schema.used_columns}
        simple = [c for c in self._used.values() if not (c.missing or c.digits)]
        self._numbers = [column.name for column in simple if column.kind == "number"]
        self._categories = [column.name for column in simple if column.kind == "category"]
        quick = {*self._numbers, *self._categories}
        self._others = [name for name in self._used if name not in quick]
        self._names = [*schema.names, schema.target.name, *filter(None, [schema.weight])]
        self._nearest: dict[str, str] = {}  # for an unknown key as it is shown, a column or ""

    def __call__(self, row: Mapping[Any, Any]) -> dict[str, Any]:
        if type(row) is dict:
            try:
                return self._read(row)
            except KeyError:
                pass
        return self._read(self.complete(row))

    def complete(self, row: Any) -> dict[str, Any]:
        """Return a cell for each column that the model uses, with None for one left out."""
        if is_message(row):
            row = row_of_message(row)
        if not hasattr(row, "items"):
            raise DataTypeError(f"a row must be a dict of values by column, not {shown(row)}.")
        given = flattened(row, self._used)
        spelled = match_names(self._names, given, self._schema.target.keep_case)
        if len(spelled) < len(given) and not spelled.keys() >= self._used.keys():
            known = set(spelled.values())
            self._doubt_keys([key for key in given if key not in known])
        return {name: given[spelled[name]] if name in spelled else None for name in self._used}

    def _doubt_keys(self, keys: list[str]) -> None:
        """Give one notice for a row that lacks columns, and has keys that name none."""
        from difflib import get_close_matches

        for key in keys:
            if shown(key) not in self._nearest and len(self._nearest) < _MOST_KEYS:
                columns = {name.lower(): name for name in self._used}
                near = get_close_matches(key[:200].lower(), columns, n=1)
                self._nearest[shown(key)] = columns[near[0]] if near else ""
        named = [key for key in map(shown, keys) if key in self._nearest]
        key = max(named, key=lambda key: bool(self._nearest[key]), default="")
        nearest = self._nearest.get(key)
        hint = f"Did you mean {nearest!r}?" if nearest else f"Its columns are {listed(self._used)}."
        notify(
            f"The model has no column {key or 'for a key of this row'}, so that value is not used, "
            f"and what the row lacks is read as missing. {hint}"
        )

    def _read(self, row: Mapping[str, Any]) -> dict[str, Any]:
        features: dict[str, Any] = {}
        for name in self._numbers:
            value = row[name]
            if type(value) is float:
                features[name] = value
            elif type(value) is int and abs(value) < 1e300:
                features[name] = float(value)
            else:
                features.update(_read_cell(value, self._used[name]))
        for name in self._categories:
            value = row[name]
            if type(value) is str and value.isascii():
                features[name] = value.strip() or None
            else:
                features.update(_read_cell(value, self._used[name]))
        for name in self._others:
            features.update(_read_cell(row[name], self._used[name]))
        return features


def _read_cell(value: Any, column: Column) -> dict[str, Any]:
    name = column.name
    if column.kind != "number" and isinstance(value, np.float32 | np.float16):
        value = float(str(value))
    value = plain(list_as_text(value) if column.kind == "tags" else value)
    check_cell(value, name, _PLACE)
    if column.kind == "tags":
        lines = tag_lines(text_of(value), column.missing)
        return {name: lines, column.features[1].name: count_tags(lines)}
    if column.kind == "category":
        value = moment_of(value) if column.moments else value
        return {name: category_of(value, column.missing, column.digits)}
    if column.kind == "text":
        text = "" if text_of(value).strip() in column.missing else text_of(value)
        return {name: text, column.features[1].name: float(len(text) or math.nan)}
    number = _read_number(value, column)
    if column.missing and number in missing_values(Notation.of(column)):
        number = math.nan
    parts = column.features[1:]
    return {name: number} | {part.name: part_of_date(part.part, number) for part in parts}


def _read_number(value: Any, column: Column) -> float:
    """Read a number, or a date as days."""
    reading = reading_of(value, Notation.of(column))
    if isinstance(reading, TwoWays):
        if not reading.unsure:
            return reading.value("")
        if not (convention := assumed_convention(value, column, _NO_FILE)):
            raise ambiguity_error(value, reading, column.name, _PLACE)
        return reading.value(convention)
    if reading is None:
        # Without the value, for the same reason as `_MOST_KEYS`.
        notify(
            f"Unreadable, so read as missing: a cell of {column.name!r} without a {column.kind}."
        )
        return math.nan
    return reading
