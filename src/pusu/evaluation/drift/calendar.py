"""Whether a column has moved only because time has passed, as a date or a month must."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from pusu.core.schema import Column
from pusu.kernels.arrays import Floats

# The words that end the name of a part of the calendar, and how many values that part can take.
_CYCLES = {
    "day of (the )?week|weekday|dayofweek|dow|wday|星期|周几": 7,
    "day of (the )?year|dayofyear|doy|yday": 366,
    "day( of (the )?month)?|dayofmonth|mday|日": 31,
    "week( of (the )?year)?|weekofyear|wk|woche|semaine|semana|周|周次": 53,
    "month( of (the )?year)?|mnth|mth|mon|mo|mm|monat|mois|mes|mese|月|月份": 12,
    "quarter|qtr|season|quartal|trimestre|季度|季节": 4,
}
_WEEK = 7
_SUFFIX = "( (num|number|no|nr|name|id|index))?"
# With one of these, as in calls_per_month or birth_month, it is no part of the row's own date.
_NOT_THE_DATE = re.compile(r"\b(per|a|each|every|last|this|past|prev\w*|next|birth|born)\b|每|生")
_TIME_WORDS = re.compile(
    r"\b(year|yr|fy|yyyy\w*|date|day|month|period|time|timestamp|ts|epoch|at|jahr)\b|年|日|时间"
)
_MONTH_NAME = re.compile(
    r"(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|"
    r"oct(ober)?|nov(ember)?|dec(ember)?)\.?|\d\d?月",
    re.IGNORECASE,
)
_PERIOD = re.compile(r"\D{0,9}?((?:19|20)\d\d)(?:\D{1,2}\d{0,2}\D?|\d\d)?")  # 2024, 2024-Q1, FY2024

_DECADE = 10  # dates that are spread more widely are of births or foundings, not of the rows
_LEVELS = 0.05, 0.25, 0.5, 0.75, 0.95


def is_passing_time(column: Column, then: Sequence[Any], now: Sequence[Any], rows: float) -> bool:
    """Return whether time alone explains how a column has moved.

    `then` and `now` are spread as its values were and are. `rows` is the fewer effective rows.
    """
    if not then or not now:
        return False
    words = _words_of(column.name)
    if column.kind != "date" and _is_cycle(words, then, now):
        return True
    years = _as_years(column, words, np.array([*then, *now]))
    if years is None:
        return False
    return _has_moved_as_time_does(years[: len(then)], years[len(then) :], rows)


def _words_of(name: str) -> str:
    """Return a name such as OrderMonth or order_month as "order month"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\x00-\x7f])(?=[年月日周季星])(?<!星)", " ", name)
    return " ".join(re.findall(r"[^\W_]+", spaced)).lower()


def _is_cycle(words: str, then: Sequence[Any], now: Sequence[Any]) -> bool:
    """Return whether a column is a part of the calendar, such as the month, of some stretch."""
    values = {*then, *now}
    is_category = isinstance(now[0], str)
    length = _cycle_length(words, values if is_category else set())
    if not length:
        return False
    if is_category:
        fits = len(values) <= length
    else:
        are_whole = all(value % 1 == 0 for value in set(now))
        # Training's values are approximate, so they may be a little beyond the ends.
        fits = are_whole and 0 <= min(now) <= max(now) <= length and max(then) <= 1.25 * length
    return fits and not _is_uneven_round(then, now, length)


def _cycle_length(words: str, categories: set[str]) -> int:
    """Return how many values the column's cycle has, or 0 if it is none."""
    if _NOT_THE_DATE.search(words):
        return 0
    if categories and all(map(_MONTH_NAME.fullmatch, categories)):
        return 12
    for ending, length in _CYCLES.items():
        if re.search(rf"\b({ending}){_SUFFIX}$", words):
            return length
    return 0


def _is_uneven_round(then: Sequence[Any], now: Sequence[Any], length: int) -> bool:
    """Return whether the rows go right round a cycle, in a mix that no stretch of time gives."""
    counts = Counter(now)
    if length == _WEEK:  # rows of every weekday mostly span many weeks
        return len(counts) == _WEEK
    ((commonest, count),) = counts.most_common(1)
    share = count / len(now)
    stands_out = share > 2.5 / length and share > 3 * then.count(commonest) / len(then)
    return len(counts) >= 0.75 * length and stands_out


def _as_years(column: Column, words: str, values: Any) -> Floats | None:
    """Read values as times, in years. Return None if they are not times."""
    if column.kind == "date":
        return 1970 + values / 365.25
    if values.dtype.kind == "U":
        matches = [_PERIOD.fullmatch(value) for value in values]
        if not all(matches):
            return None
        years = np.array([float(match[1]) for match in matches if match])
    else:
        years = _numbers_as_years(values)
    low, high = np.quantile(years, [0.01, 0.99])
    if not 1900 <= low <= high < 2100:
        return None
    # Any measurement may lie near 2,000. Years are named as such, or are few and whole.
    is_few_years = high - low <= _DECADE and (years % 1 == 0).all()
    return years if is_few_years or _TIME_WORDS.search(words) else None


def _numbers_as_years(numbers: Floats) -> Floats:
    """Read numbers by their size: as 2024, 202401, 20240131, or seconds since 1970."""
    typical = np.median(numbers)
    if typical > 1e11:
        return 1970 + numbers / (365.25 * 86_400_000)
    if typical > 1e8:
        return 1970 + numbers / (365.25 * 86_400)
    if typical > 1e7:
        numbers = numbers // 100
    if typical > 1e5:
        return numbers // 100 + np.minimum(numbers % 100, 12) / 12
    return numbers


def _has_moved_as_time_does(then: Floats, now: Floats, rows: float) -> bool:
    before = np.quantile(then, _LEVELS)
    after = np.quantile(now, _LEVELS)
    span = before[-1] - before[0]
    middle = after[len(after) // 2]
    if middle < before[0] - _DECADE:
        return False  # such as 1970, in place of a date that was lost
    if span > _DECADE and middle > before[-1] + _DECADE:
        return False  # such as today, in place of a date of birth

    # The rows are of a later period, or of one stretch in or near the period of training.
    if middle > before[-1] or (span <= _DECADE and after[-1] - after[0] <= 1):
        return True

    # The latest dates have moved on, and the others by no more: a table that grows or rolls.
    moves = after - before
    slack = span * (0.1 + 1 / np.sqrt(rows))
    return bool(moves[-1] > 0 and -slack <= moves.min() and moves.max() <= moves[-1] + slack)
