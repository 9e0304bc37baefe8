"""Dates as people write them, and their parts. A date is days since 1970, in UTC if zoned."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np

from pusu.core.batch import Coded
from pusu.core.parsing.numerals import TO_ASCII, TwoWays
from pusu.kernels import encode_numbers
from pusu.kernels.arrays import Array, Floats

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")

_DAY = 86_400_000_000  # in microseconds
_EPOCH = datetime(1970, 1, 1)
_MONTH_NUMBERS = {"sept": 9} | {
    spelling.lower(): number
    for number, name in enumerate(MONTHS, 1)
    for spelling in (name, name[:3])
}
_CLOCK = (
    r"(?P<hour>\d\d?)[:时](?P<minute>\d\d)分?"
    r"(?::?(?P<second>\d\d)秒?(?:[.,](?P<fraction>\d{1,9}))?)? ?(?P<half>[AP]M)?"
)
_TIME = (
    rf"(?:(?:T|,? +|(?<=日)){_CLOCK}"
    r" ?(?:Z|UTC|GMT)?(?:(?P<east>[+-])(?P<hours>\d\d)(?::?(?P<minutes>\d\d))?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ORDINAL = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_FORMS = [
    form + _TIME
    for form in (
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<one>\d\d?)(?P<mark>[-/.])(?P<two>\d\d?)(?P=mark)(?P<year>\d{4})",
        r"(?P<one>\d\d?)/(?P<two>\d\d?)/(?P<year>\d\d)",
        # Padded only, so that a version such as 1.2.10 is no date.
        r"(?P<one>\d\d)(?P<mark>[-.])(?P<two>\d\d)(?P=mark)(?P<year>\d\d)",
        r"(?P<year>\d{4}) ?年 ?(?P<month>\d\d?) ?月 ?(?P<day>\d\d?) ?[日号]?",
        _WEEKDAY + _ORDINAL + r"[-/. ]*(?P<month>[a-z]{3,9})[-/., ]*(?P<year>\d{4}|\d\d)",
        _WEEKDAY + r"(?P<month>[a-z]{3,9})[-. ]+" + _ORDINAL + r"[-, ]+(?P<year>\d{4})",
    )
]
_CENTURY = r"(?P<year>(?:19|20)\d\d)"  # any other four digits are more likely a code
_FORMS += [
    _CENTURY + r"[-/](?P<month>\d\d)",
    _CENTURY + r" ?年 ?(?P<month>\d\d?) ?月",
    r"(?P<month>\d\d?(?=/)|\d\d(?=-)|[a-z]{3,9})[-/., ]+" + _CENTURY,
]
_COMPACT = r"((?:19|20)\d\d)(\d\d)(\d\d)"
_compiled: list[re.Pattern[str]] = []  # on first use: compiling them would slow every start


@dataclass(slots=True)
class Dated(TwoWays):
    conventions = ("dmy", "mdy")
    has_day: bool = True  # else it names a month, and stands for its first day


def parse_date(text: str, compact: bool = False) -> Dated | None:
    """Return the dates that a text may stand for, or None if it is no date.

    With `compact`, 20260105 is a date too, which suits a column known to hold dates.
    """
    text = text.strip()
    if not (6 <= len(text) <= 60 and any(map(str.isdigit, text))):
        return None
    if not text.isascii():
        text = text.translate(TO_ASCII)
    if compact and (digits := re.fullmatch(_COMPACT, text)):
        text = "-".join(digits.groups())
    if not _compiled:
        _compiled[:] = [re.compile(form, re.IGNORECASE | re.ASCII) for form in _FORMS]
    for form in _compiled:
        if found := form.fullmatch(text):
            parts = found.groupdict()
            if "one" in parts:
                one, two = parts["one"], parts["two"]
                dated = Dated(_days(parts, two, one), _days(parts, one, two))
            else:
                days = _days(parts, parts["month"], parts.get("day", "1"))
                dated = Dated(days, days, "day" in parts)
            return None if dated.first is dated.second is None else dated
    return None


def parse_time(text: str) -> time | None:
    """Read a time of day, such as 15:17:13 or 3:17 PM."""
    found = re.fullmatch(_CLOCK, text.strip().translate(TO_ASCII), re.IGNORECASE | re.ASCII)
    try:
        return _time_of(found.groupdict()) if found and not re.search(r":\d{3}", text) else None
    except ValueError:
        return None


def time_of_hours(hours: float) -> str:
    """Return hours since midnight as a clock shows them."""
    return (_EPOCH + timedelta(hours=hours)).time().isoformat("seconds")


def _time_of(parts: dict[str, Any]) -> time:
    hour = int(parts.get("hour") or 0)
    if parts.get("half") and hour <= 12:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    micro = int((parts.get("fraction") or "").ljust(6, "0")[:6])
    return time(hour, int(parts.get("minute") or 0), int(parts.get("second") or 0), micro)


def _days(parts: dict[str, Any], month: str, day: str) -> float | None:
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900  # as POSIX does
    try:
        number = _MONTH_NUMBERS.get(month.lower()) or int(month)
        since = datetime.combine(date(year, number, int(day)), _time_of(parts)) - _EPOCH
    except ValueError:
        return None
    if parts.get("east"):
        offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"] or 0))
        since -= offset if parts["east"] == "+" else -offset
    return _days_in(since)


def _days_in(since: timedelta) -> float:
    return since.days + (since.seconds * 1_000_000 + since.microseconds) / _DAY


def days_of(moment: date) -> float:
    if not isinstance(moment, datetime):
        return float(moment.toordinal() - _EPOCH.toordinal())
    return _days_in(moment.replace(tzinfo=None) - _EPOCH - (moment.utcoffset() or timedelta()))


def days_of_array(moments: Array) -> Floats:
    whole, rest = np.divmod(moments.astype("datetime64[us]").view(np.int64), _DAY)
    return np.where(np.isnat(moments), np.nan, whole + rest / _DAY)


def _hours(days: Any) -> Any:
    # The nudge keeps 13:00 from falling just short of its hour once it is a fraction of a day.
    return (days * 24 + 1e-7) // 1


def _spell_part(part: str, hours: int) -> str:
    if part == "hour":
        return str(hours % 24)
    if part == "weekday":
        return WEEKDAYS[(hours // 24 + 3) % 7]
    months = int(np.datetime64(hours, "h").astype("datetime64[M]").astype(np.int64))
    return MONTHS[months % 12] if part == "month" else str(1970 + months // 12)


def part_of_date(part: str, days: float) -> str | None:
    return None if days != days else _spell_part(part, int(_hours(days)))


def part_of_dates(part: str, days: Floats) -> Coded:
    with np.errstate(invalid="ignore"):
        hours = _hours(days)
        # Each part is spelled once for a whole day, month or hour of the day.
        keys = hours % 24 if part == "hour" else hours // 24 * 24
    codes, distinct = encode_numbers(keys)
    values: dict[str, int] = {}
    moved = [values.setdefault(_spell_part(part, int(key)), len(values)) for key in distinct]
    return Coded(np.array([*moved, -1], np.int32)[codes], list(values))
