"""What an engine makes of a category when it gives a column of a CSV file a type.

DuckDB loads 09:30 as a time and 1E3 as a float, and so the cell is no longer spelled as the model
has it. These are the other keys of such categories. They serve only cells that are not text.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

from pusu.core.grids import Levels
from pusu.core.parsing.dates import parse_date, parse_time
from pusu.core.spelling import TRUTH_WORDS, spell
from pusu.export.sql.inputs import DAY

AMBIGUOUS = -1  # the bin of a typed value that several categories turn into

_NUMERAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?", re.IGNORECASE)
_HEXADECIMAL = re.compile(r"0x[0-9a-f]{1,16}", re.IGNORECASE)
_SHORT_DATE = re.compile(r"[0-9]{1,2}([-/.])[0-9]{1,2}\1[0-9]{1,2}( .*)?")


def bins_by_typed_key(axis: Levels, has_booleans: bool) -> dict[str, int]:
    """Return the bins of truth values, numbers and times of day that have no key of their own."""
    keys = [(_typed_key(value), at) for value, at in axis.bin_by_value.items()]
    if not has_booleans and {"true", "false"} <= axis.bin_by_key.keys():
        keys += [("1", axis.bin_by_key["true"]), ("0", axis.bin_by_key["false"])]
    return _unambiguous((key, at) for key, at in keys if key and key not in axis.bin_by_key)


def _typed_key(value: str) -> str | None:
    if _NUMERAL.fullmatch(value):
        if value.lstrip("+-").isdigit() and len(value) < 19:  # it fits a 64-bit integer
            return str(int(value))
        return spell(float(value)) if math.isfinite(float(value)) else None
    if _HEXADECIMAL.fullmatch(value):
        return str(int(value, 16))
    if ":" in value and (clock := parse_time(value)):
        return clock.isoformat("microseconds").rstrip("0").removesuffix(".")
    return TRUTH_WORDS.get(value.lower())


def bins_by_moment(axis: Levels) -> dict[str, int]:
    """Return the bins of the categories that are dates or times, by microseconds since 1970."""
    dates = {value: date for value in axis.values if (date := parse_date(value))}
    day_first = [date.first for date in dates.values()]
    month_first = [date.second for date in dates.values()]
    moments = []
    for readings in (day_first, month_first):
        days = [day for day in readings if day is not None]
        if len(days) == len(dates):  # an engine reads a whole column in one order
            for value, day in zip(dates, days, strict=True):
                moments.append((str(round(day * DAY)), axis.bin_of(value)))
    return _unambiguous(moments)


def has_short_dates(axis: Levels) -> bool:
    """Return whether a category is like 1.2.10, which an engine may read as any of three dates."""
    return any(map(_SHORT_DATE.fullmatch, axis.values))


def _unambiguous(pairs: Iterable[tuple[str, int]]) -> dict[str, int]:
    bins: dict[str, int] = {}
    for key, at in pairs:
        bins[key] = at if bins.get(key, at) == at else AMBIGUOUS
    return bins
