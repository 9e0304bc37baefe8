"""Dates as people write them, and their parts. A date is days since 1970, in UTC if zoned."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cache
from typing import Any, NamedTuple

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
_POSIX_LAST_YEAR = 2068

# In English, German, French, Spanish, Italian, Portuguese and Dutch, without accents.
_MONTH_NAMES = (
    "january januar janner janvier enero gennaio janeiro januari",
    "february februar fevrier febrero febbraio fevereiro februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august aout agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dicembre dezembro",
)
_CLOCK = (
    r"(?P<half_before>[上下]午|오[전후])? ?(?P<hour>\d\d?)[:时](?P<minute>\d\d)分?"
    r"(?::?(?P<second>\d\d)秒?(?:[.,](?P<fraction>\d{1,9}))?)? ?(?P<half>[AP]\.?M\.?)?"
)
_AFTERNOON = ("P", "下", "오후")
_ZONE = r"(?P<zone> ?(?:Z|UTC|GMT)? ?(?:(?P<east>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?)?)"
# An abbreviation such as CST names several zones, so its times are read as local ones.
_TIME = rf"(?:(?:[T:]|,? +|(?<=日)){_CLOCK}{_ZONE}(?: ?[A-Z]{{2,3}}T)?)?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_ORDINAL = r"(?P<day>\d\d?)(?:st|nd|rd|th|er)?"
_NAME = r"(?P<month>[a-zà-ü]{3,10})"
# Three short numbers are a date with slashes or with padding: a version such as 1.2.10 is none.
_SHORT = (
    r"(?=\d\d?/|\d\d[-.]\d\d[-.])"
    r"(?P<one>\d\d?)(?P<mark>[-/.])(?P<two>\d\d?)(?P=mark)(?P<year>\d\d)"
)
_CENTURY = r"(?P<year>(?:19|20)\d\d)"  # any other four digits are more likely a code
_DAYS = (
    r"(?P<year>\d{4})(?P<mark>[-/]|\. ?)(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)\.?",
    r"(?P<one>\d\d?)(?P<mark>[-/]|\. ?)(?P<two>\d\d?)(?P=mark)(?P<year>\d{4})",
    _SHORT,
    r"(?P<year>\d{4}) ?[年년] ?(?P<month>\d\d?) ?[月월] ?(?P<day>\d\d?) ?[日号일]?",
    rf"{_WEEKDAY}{_ORDINAL}(?: de |[-/. ]*){_NAME}(?: de |[-/., ]*)(?P<year>\d{{4}}|\d\d)",
    rf"{_WEEKDAY}{_NAME}[-. ]+{_ORDINAL}[-, ]+(?P<year>\d{{4}})",
)
_WHOLE_MONTHS = (
    _CENTURY + r"[-/](?P<month>\d\d)",
    _CENTURY + r" ?年 ?(?P<month>\d\d?) ?月",
    r"(?P<month>\d\d?(?=/)|\d\d(?=-)|[a-zà-ü]{3,10})[-/., ]+" + _CENTURY,
)
_COMPACT = r"((?:19|20)\d\d)(\d\d)(\d\d)"


class Calendar(NamedTuple):
    """What a written date may leave out, and its column supplies."""

    year_first: bool = False  # 22/01/31 is in 2022
    last_year: int = 0  # of the hundred that two digits can stand for; 0 if it is not known
    utc_offset: int = 0  # in minutes, of the times that name no zone


_NO_CALENDAR = Calendar()


@dataclass(slots=True)
class Dated(TwoWays):
    conventions = ("dmy", "mdy")
    has_day: bool = True  # else it names a month, and stands for its first day
    short_year: bool = False
    utc_offset: int | None = None  # in minutes, if it names a zone


@cache
def _forms() -> list[re.Pattern[str]]:
    """Compile the forms on first use, since that would slow every start."""
    forms = [*(day + _TIME for day in _DAYS), *_WHOLE_MONTHS]
    return [re.compile(form, re.IGNORECASE | re.ASCII) for form in forms]


def parse_date(text: str, calendar: Calendar = _NO_CALENDAR, compact: bool = False) -> Dated | None:
    """Return the dates that a text may stand for, or None if it is no date.

    With `compact`, 20260105 is a date too, which suits a column known to hold dates.
    """
    text = text.strip()
    if not (6 <= len(text) <= 60 and any(map(str.isdigit, text))):
        return None
    if not text.isascii():
        text = text.translate(TO_ASCII).lower()
    if compact and (digits := re.fullmatch(_COMPACT, text)):
        text = "-".join(digits.groups())
    for form in _forms():
        if match := form.fullmatch(text):
            return _dated(match.groupdict(), calendar)
    return None


def _dated(parts: dict[str, Any], calendar: Calendar) -> Dated | None:
    """Return the dates that the parts of a matched form stand for, unless no such day exists."""
    year = parts["year"]
    short_year = len(year) == 2
    offset = _utc_offset(parts)
    shift = timedelta(minutes=calendar.utc_offset if offset is None else offset)

    def days(year: str, month: str, day: str) -> float | None:
        number = int(year)
        if short_year:
            last_year = calendar.last_year or _POSIX_LAST_YEAR
            number = last_year - (last_year - number) % 100
        try:
            midnight = date(number, _month_number(month), int(day))
            return _days_in(datetime.combine(midnight, _time_of(parts)) - _EPOCH - shift)
        except ValueError:
            return None

    if "one" not in parts:
        first = second = days(year, parts["month"], parts.get("day", "1"))
    elif short_year and calendar.year_first:
        first = second = days(parts["one"], parts["two"], year)
    else:
        first = days(year, parts["two"], parts["one"])
        second = days(year, parts["one"], parts["two"])
    if first is None and second is None:
        return None
    return Dated(first, second, "day" in parts or "one" in parts, short_year, offset)


def _month_number(text: str) -> int:
    """Return a month's number, or 0 if the text is neither that nor the start of its name."""
    if text.isdigit():
        return int(text)
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower()
    months = [at for at, names in enumerate(_MONTH_NAMES, 1) if f" {plain}" in f" {names}"]
    return months[0] if len(months) == 1 and len(plain) > 2 else 0


def _utc_offset(parts: dict[str, Any]) -> int | None:
    if not (parts.get("zone") or "").strip():
        return None
    minutes = 60 * int(parts["hours"] or 0) + int(parts["minutes"] or 0)
    return -minutes if parts["east"] == "-" else minutes


def place_of_short_years(values: Iterable[Any]) -> str:
    """Return where dates such as 22/01/31 have their year: "first", "last", or "" if in doubt.

    Days take up to 31 values and reach the end of a month, while years are usually few.
    """
    short = re.compile(_SHORT + r"(?!\d)", re.ASCII)
    matches = (short.match(value.strip()) for value in values if isinstance(value, str))
    fields = np.array([match.group("one", "two", "year") for match in matches if match], int)
    if not len(fields):
        return "last"
    first, middle, last = fields.T
    if np.mean((middle <= 12) & (last >= 1) & (last <= 31)) < 0.95:
        return "last"
    if np.mean((first < 1) | (first > 31)) > 0.05:
        return "first"
    if len(set(first)) > len(set(last)):
        return "last"
    return "first" if len(set(last)) > 12 and last.max() >= 28 else ""


def years_of(days: Floats) -> Array:
    """Return the years of the dates that are there."""
    whole_days = np.floor(days[np.isfinite(days)]).astype("datetime64[D]")
    return whole_days.astype("datetime64[Y]").astype(int) + 1970


def span_of_short_years(years: Array, are_past: bool) -> tuple[int, int]:
    """Return the first and the last year of dates whose centuries were not written.

    The span is the shortest that holds them all. It is put as late as it can be without starting,
    or if they `are_past` ending, after next year.
    """
    digits = np.unique(years % 100)
    gaps = np.diff(digits, append=digits[0] + 100)
    length = 100 - int(gaps.max())
    last_digits = int(digits[gaps.argmax()])
    latest = date.today().year + 1 + (0 if are_past else length)
    last = latest - (latest - last_digits) % 100
    return last - length, last


def parse_time(text: str) -> time | None:
    """Read a time of day, such as 15:17:13 or 3:17 PM."""
    match = re.fullmatch(_CLOCK, text.strip().translate(TO_ASCII), re.IGNORECASE | re.ASCII)
    if not match or re.search(r":\d{3}", text):
        return None
    try:
        return _time_of(match.groupdict())
    except ValueError:
        return None


def time_of_hours(hours: float) -> str:
    """Return hours since midnight as a clock shows them."""
    return (_EPOCH + timedelta(hours=hours)).time().isoformat("seconds")


def _time_of(parts: dict[str, Any]) -> time:
    hour = int(parts.get("hour") or 0)
    half = parts.get("half") or parts.get("half_before")
    if half and hour <= 12:
        hour = hour % 12 + 12 * half.upper().startswith(_AFTERNOON)
    micro = int((parts.get("fraction") or "").ljust(6, "0")[:6])
    return time(hour, int(parts.get("minute") or 0), int(parts.get("second") or 0), micro)


def _days_in(since: timedelta) -> float:
    return since.days + (since.seconds * 1_000_000 + since.microseconds) / _DAY


def dated_of(moment: date, calendar: Calendar = _NO_CALENDAR) -> Dated:
    """Return a date or a datetime as `parse_date` returns its text."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    zone = moment.utcoffset()
    offset = None if zone is None else zone // timedelta(minutes=1)
    shift = timedelta(minutes=calendar.utc_offset) if zone is None else zone
    days = _days_in(moment.replace(tzinfo=None) - _EPOCH - shift)
    return Dated(days, days, utc_offset=offset)


def days_of(moment: date) -> float:
    return dated_of(moment).value("")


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
