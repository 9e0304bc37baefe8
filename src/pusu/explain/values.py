"""Values and odds as a reader sees them: one at a time, or a whole column of them alike."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pusu.core.batch import Batch, Coded
from pusu.core.grids import Variable
from pusu.core.grids.scale import MISSING, date_of_days
from pusu.core.parsing.dates import time_of_hours
from pusu.core.schema import Schema
from pusu.kernels import Strings
from pusu.kernels.arrays import Flags, Floats, Indices

if TYPE_CHECKING:
    import polars as pl

_DIGITS = 7


def _as_written(value: float, form: str) -> float | str | None:
    if math.isnan(value):
        return None
    if form == "date":
        return date_of_days(value)
    if form == "hours" and 0 <= value < 24:
        return time_of_hours(value)
    return int(value) if value % 1 == 0 and abs(value) < 1e15 else value


def values_of(variable: Variable, schema: Schema, batch: Batch, rows: Indices) -> list[Any]:
    """Return a variable's values in these rows, as the user wrote them. None is missing."""
    values = variable.read(batch)[rows]
    if isinstance(values, Coded):
        return [values.values[code] if code >= 0 else None for code in values.codes.tolist()]
    if isinstance(values, Strings):
        return [text or None for text in values.tolist()]
    form = variable.form(schema)
    return [_as_written(value, form) for value in values.tolist()]


def show_value(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(show_value, value))
    if isinstance(value, float):
        if 1e5 <= abs(value) < 1e15:  # an amount, which an exponent would make hard to read
            return f"{value:.2f}".rstrip("0").rstrip(".")
        return f"{value:.{_DIGITS}g}"
    return MISSING if value is None else str(value)


def show_odds(odds: float) -> str:
    if odds in (0, math.inf):
        return "0" if odds == 0 else "infinity"
    if 0.95 < odds < 1.05:
        return f"{odds:.2f}"
    if 10 <= odds < 1e6:
        return f"{odds:,.0f}"
    return f"{odds:#.2g}".replace(".e", "e").removesuffix(".")


def text_series(texts: Sequence[str | None]) -> pl.Series:
    import polars as pl

    return pl.Series(
        [text and text.encode(errors="replace").decode() for text in texts], dtype=pl.String
    )


@np.errstate(all="ignore")
def _rounded(values: Floats, decimals: Floats) -> tuple[Floats, Flags]:
    """Return the values rounded, and where that is surely as Python would print them."""
    scale = 10.0**decimals
    scaled = values * scale
    whole = np.rint(scaled)
    return whole / scale, np.abs(scaled - whole) < 0.499


@np.errstate(divide="ignore")
def _exponents(values: Floats) -> Floats:
    return np.floor(np.log10(np.abs(values)))


def _shown_once_each(values: Floats, keys: Floats, show: Callable[[float], str]) -> pl.Series:
    """Return `show` of each value, calling it once for all the values that have one key."""
    import polars as pl

    distinct = pl.Series(keys).arg_unique().to_numpy()
    texts = text_series(list(map(show, values[distinct].tolist())))
    return pl.Series(keys).replace_strict(keys[distinct], texts, return_dtype=pl.String)


def odds_series(odds: Floats) -> pl.Series:
    """Return `show_odds` of each."""
    decimals = np.where((odds >= 10) & (odds < 1e6), 0, 1 - _exponents(odds))
    decimals[(odds > 0.95) & (odds < 1.05)] = 2
    rounded, sure = _rounded(odds, decimals)
    return _shown_once_each(odds, np.where(sure & (odds < 999_999), -rounded, odds), show_odds)


def value_series(variable: Variable, schema: Schema, batch: Batch, rows: Indices) -> pl.Series:
    """Return `show_value` of each of `values_of`, with no Python object for the usual ones."""

    values = variable.read(batch)[rows]
    if isinstance(values, Coded):
        return text_series([*values.values, MISSING]).gather(values.codes)
    assert not isinstance(values, Strings)  # a text's reasons are its words
    form = variable.form(schema)
    texts, sure = _dates_as_text(values) if form == "date" else _numbers_as_text(values)
    if form == "hours":
        sure[:] = False
    texts = texts.fill_null(MISSING)
    sure |= np.isnan(values)
    if sure.all():
        return texts
    rest = values[~sure]
    others = _shown_once_each(rest, rest, lambda value: show_value(_as_written(value, form)))
    return texts.scatter(np.flatnonzero(~sure), others)


def _dates_as_text(days: Floats) -> tuple[pl.Series, Flags]:
    """Have Polars write the dates. Also return where it surely does so as `show_value` would."""
    import polars as pl

    sure = np.abs(days) < 300_000  # years of four digits
    milliseconds = np.rint(np.where(sure, days, np.nan) * 86_400) * 1000
    moments = pl.Series(milliseconds, nan_to_null=True).cast(pl.Int64).cast(pl.Datetime("ms"))
    return moments.dt.to_string("%F %T").str.strip_suffix(" 00:00:00"), sure


def _numbers_as_text(values: Floats) -> tuple[pl.Series, Flags]:
    """Have Polars write the numbers. Also return where it surely does so as `show_value` would."""
    import polars as pl

    exponents = _exponents(np.where(values == 0, 1, values))
    rounded, sure = _rounded(values, np.where(exponents < 5, _DIGITS - 1 - exponents, 2))
    sure &= (exponents >= -4) & (exponents < 10)
    numbers = pl.Series(np.where(sure, rounded + 0.0, np.nan), nan_to_null=True)
    if (numbers == numbers.floor()).all():  # integers are far quicker to spell
        return numbers.cast(pl.Int64).cast(str), sure
    return numbers.cast(str).str.strip_suffix(".0"), sure
