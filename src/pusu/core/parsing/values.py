"""One cell of any type as a category, a text, a number or a date.

Whole columns and single rows are both read through these, so that they cannot disagree.
"""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pusu.core.parsing.dates import Calendar, dated_of, parse_date, parse_time
from pusu.core.parsing.numerals import TwoWays, is_marker, parse_limit, parse_numeral, split_unit
from pusu.core.schema import Column
from pusu.core.spelling import same_numbers, spell
from pusu.core.wording import shown
from pusu.errors import DataTypeError

# NaN where a cell is missing, and None where it cannot be read.
Reading: TypeAlias = TwoWays | float | None

_TRUTH = {"true": 1.0, "false": 0.0}
_SIMPLE = (str, bool, int, type(None))


class Notation(NamedTuple):
    """All that decides how one cell is read as a number or a date."""

    form: str = "number"  # as `Column.form`
    missing: tuple[str, ...] = ()
    symbol: str = ""
    calendar: Calendar = Calendar()

    @classmethod
    def of(cls, column: Column) -> Notation:
        calendar = Calendar(column.date_order == "ymd", column.last_year, column.utc_offset or 0)
        return cls(column.form, column.missing, column.symbol, calendar)


def plain(value: Any) -> Any:
    """Return a cell as a Python scalar, and None for any library's missing value."""
    if type(value) in _SIMPLE:
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        return value.astype(f"{value.dtype.kind}8[us]").item()
    if isinstance(value, np.generic):
        value = value.item()
    if type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return None
    if isinstance(value, Decimal):
        return None if value.is_nan() else value
    return None if isinstance(value, float) and value != value else value


def check_cell(value: object, name: str, place: str) -> None:
    if isinstance(value, complex | np.complexfloating):
        raise DataTypeError(f"{place}: column {name!r} holds {value}. Complex data not supported.")
    if not is_cell(value):
        raise DataTypeError(
            f"{place}: column {name!r} holds {shown(value)}, but a cell's argument must be a "
            f"string or a real number, not {type(value).__name__!r}. Convert or drop the column."
        )


def is_cell(value: object) -> bool:
    if isinstance(value, str | bytes):
        return True
    return not (hasattr(value, "__len__") or isinstance(value, complex) or value.__hash__ is None)


def text_of(value: Any) -> str:
    """Return a plain value as text, which is empty where the value is missing."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, Decimal):
        return format(value.normalize(), "f")
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    return spell(value)


def moment_of(value: Any) -> Any:
    """Return a pandas period as its start, a zoned time in UTC, and any other value as it is."""
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    return _start_of_period(value)


def _start_of_period(value: Any) -> Any:
    return value.to_timestamp() if type(value).__name__ == "Period" else value


def category_of(value: Any, missing: Sequence[str] = (), digits: int = 0) -> str | None:
    """Return a plain value as a category, padded with zeros to `digits`, or None if missing."""
    text = spell(text_of(value))
    if not text or text in missing:
        return None
    if not text.isascii():
        return unicodedata.normalize("NFC", text)  # macOS writes é as two characters
    if digits and (code := text.removesuffix(".0")).isdigit():
        return code.zfill(digits)
    return text


def reading_of(value: Any, notation: Notation) -> Reading:
    """Read a plain value as a date, as hours, or else as a number."""
    if isinstance(value, str | bytes):
        text = text_of(value).strip()
        reading = math.nan if text in notation.missing else _parse(text, notation)
        return math.nan if reading is None and is_marker(text) else reading
    if value is None:
        return math.nan
    if notation.form == "date":
        value = _start_of_period(value)
        if isinstance(value, date):
            return dated_of(value, notation.calendar)
        return reading_of(text_of(value), notation)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, time) and notation.form == "hours":
        seconds = value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
        return seconds / 3600
    try:
        return float(value) if isinstance(value, Real | Decimal) else None
    except OverflowError:
        return -math.inf if value < 0 else math.inf


def _parse(text: str, notation: Notation) -> Reading:
    if notation.form == "date":
        return parse_date(text, notation.calendar, compact=True)
    if notation.form == "hours" and (clock := parse_time(text)):
        return reading_of(clock, notation)
    if notation.symbol:
        number, symbol = split_unit(text)
        if symbol == notation.symbol:
            text = number
    return parse_numeral(text) or parse_limit(text) or _TRUTH.get(text.lower())


def missing_numbers(missing: Sequence[str]) -> list[float]:
    """Return the markers, such as -999, that a typed column of any width holds as numbers."""
    markers = [numeral.value(".") for numeral in map(parse_numeral, missing) if numeral]
    return [number for marker in markers for number in same_numbers(marker)]


def missing_values(notation: Notation) -> list[float]:
    """Return the markers that a typed column holds as numbers, or as dates such as 9999-12-31."""
    if notation.form != "date":
        return missing_numbers(notation.missing)
    dates = (parse_date(marker, notation.calendar, compact=True) for marker in notation.missing)
    return [dated.value("") for dated in dates if dated and not dated.unsure]
