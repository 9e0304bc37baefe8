"""One cell of any type as a category, a text, a number or a date.

Whole columns and single rows are both read through these, so that they cannot disagree.
"""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from pusu.core.parsing.dates import Dated, days_of, parse_date
from pusu.core.parsing.numerals import Numeral, is_marker, parse_numeral
from pusu.core.spelling import spell
from pusu.core.wording import shown
from pusu.errors import DataTypeError

_TRUTH = {"true": 1.0, "false": 0.0}
_SIMPLE = (str, bool, int, type(None))


def plain(value: Any) -> Any:
    """A cell as a Python scalar, and None for any library's missing value."""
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
    """Of a plain value. Empty where it is missing."""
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


def category_of(value: Any, missing: Sequence[str] = (), digits: int = 0) -> str | None:
    text = spell(text_of(value))
    if not text or text in missing:
        return None
    if not text.isascii():
        return unicodedata.normalize("NFC", text)  # macOS writes é as two characters
    if digits and (code := text.removesuffix(".0")).isdigit():
        return code.zfill(digits)
    return text


def number_of(value: Any, missing: Sequence[str] = ()) -> Numeral | float | None:
    """NaN where the cell is missing, and None where it is no number. A duration is seconds."""
    if isinstance(value, str | bytes):
        text = text_of(value).strip()
        if text in missing:
            return math.nan
        return parse_numeral(text) or (math.nan if is_marker(text) else _TRUTH.get(text.lower()))
    if isinstance(value, timedelta):
        return value.total_seconds()
    if not isinstance(value, Real | Decimal):
        return math.nan if value is None else None
    try:
        return float(value)
    except OverflowError:
        return -math.inf if value < 0 else math.inf


def date_of(value: Any, missing: Sequence[str] = ()) -> Dated | float | None:
    """NaN where the cell is missing, and None where it is no date."""
    if isinstance(value, date):
        return days_of(value)
    text = text_of(value).strip()
    return math.nan if text in missing or is_marker(text) else parse_date(text, compact=True)


def missing_numbers(missing: Sequence[str]) -> list[float]:
    """The markers, such as -999, that a typed column holds as numbers."""
    return [numeral.value(".") for numeral in map(parse_numeral, missing) if numeral]
