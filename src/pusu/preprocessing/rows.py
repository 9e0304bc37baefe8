"""Reading one row at a time, as a service does, with the results of `read_batch`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from pusu.core.parsing.dates import Dated, part_of_date
from pusu.core.parsing.numerals import Numeral
from pusu.core.parsing.values import (
    category_of,
    check_cell,
    date_of,
    missing_numbers,
    number_of,
    plain,
    text_of,
)
from pusu.core.schema import Column, Schema
from pusu.core.wording import shown
from pusu.errors import DataTypeError, notify
from pusu.io.conventions import assume_decimal, known_decimal, order_error
from pusu.io.names import match_names
from pusu.io.table import Origin

Row: TypeAlias = dict[str, float | str | None]
_PLACE = "the row"


class RowReader:
    """Maps a row to its features: NaN, None and "" are a missing number, category and text."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._used = {c.name: c for c in schema.columns if c.kind != "ignore"}
        simple = [c for c in self._used.values() if not (c.missing or c.digits)]
        self._numbers = [column.name for column in simple if column.kind == "number"]
        self._categories = [column.name for column in simple if column.kind == "category"]
        quick = {*self._numbers, *self._categories}
        self._others = [name for name in self._used if name not in quick]

    def __call__(self, row: Mapping[Any, Any]) -> Row:
        if type(row) is dict:
            try:
                return self._read(row)
            except KeyError:
                pass
        return self._read(self._complete(row))

    def _complete(self, row: Any) -> dict[str, Any]:
        if not hasattr(row, "items"):
            raise DataTypeError(f"a row must be a dict of values by column, not {shown(row)}.")
        given = {str(key): value for key, value in row.items()}
        found = match_names(self._schema.names, given, self._schema.target.keep_case)
        return {name: given[found[name]] if name in found else None for name in self._used}

    def _read(self, row: Mapping[str, Any]) -> Row:
        features: Row = {}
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


def _read_cell(value: Any, column: Column) -> Row:
    name = column.name
    if column.kind != "number" and isinstance(value, np.float32 | np.float16):
        value = float(str(value))
    value = plain(value)
    check_cell(value, name, _PLACE)
    if column.kind == "category":
        return {name: category_of(value, column.missing, column.digits)}
    if column.kind == "number":
        return {name: _read_number(value, column)}
    if column.kind == "text":
        text = "" if text_of(value).strip() in column.missing else text_of(value)
        return {name: text, column.features[1].name: float(len(text) or math.nan)}
    days = _read_date(value, column)
    return {name: days} | {part.name: part_of_date(part.part, days) for part in column.features[1:]}


def _read_number(value: Any, column: Column) -> float:
    number = number_of(value, column.missing)
    if isinstance(number, Numeral):
        decimal = known_decimal(column, Origin())
        if number.unsure and not decimal:
            decimal = assume_decimal(number, text_of(value), column, _PLACE)
        number = number.value(decimal)
    if number is None:
        return _unreadable(column)
    return math.nan if number in missing_numbers(column.missing) else number


def _read_date(value: Any, column: Column) -> float:
    dated = date_of(value, column.missing)
    if isinstance(dated, Dated):
        if dated.unsure and not column.date_order:
            raise order_error(value, column.name, _PLACE)
        return dated.value(column.date_order)
    return _unreadable(column) if dated is None else dated


def _unreadable(column: Column) -> float:
    # Without the value: Python remembers every distinct warning, which a service cannot afford.
    notify(f"Unreadable, so read as missing: a cell of {column.name!r} without a {column.kind}.")
    return math.nan
