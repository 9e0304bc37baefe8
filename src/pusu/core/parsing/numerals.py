"""Numbers as people write them: 1.234,5 and 1 234, 12% and $40, (12.50) and 90 min."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

from pusu.core.spelling import FULL_WIDTH

# Among numbers and dates only. Among categories, NA may be Namibia.
MISSING_MARKERS = frozenset(
    {"", "?", ".", "-", "--", "–", "—", "\\n", "na", "n/a", "n.a.", "<na>"}
    | {"nan", "-nan", "+nan", "nat", "null", "none", "nil"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!"}
)

_LONGEST = 400  # characters
_PLAIN = re.compile(
    r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", re.I | re.A
)
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")
_LIMIT = re.compile(r"(?P<sign>[<>＜＞]=?|[≤≥])(?P<number>[^iI]+)")
_CURRENCY = r"(?:[A-Z]{0,2}\$|[£¥฿元円\u20a0-\u20c0]|USD|EUR|GBP|CNY|RMB|JPY|CHF)"
_FORMATTED = re.compile(
    rf"(?P<outer_left>[-+( ]*+){_CURRENCY}?(?P<left>[-+( ]*+)"
    r"(?P<digits>[0-9.,' ]*[0-9])(?:[eE](?P<exponent>[+-]?[0-9]{1,4}))?"
    rf"(?P<right>[ )]*+)(?:(?P<percent>%)|{_CURRENCY})?(?P<outer_right>[-) ]*+(?i:CR|DR)?)"
)
# What may stand around the digits, read from left to right, and the sign that it gives them.
_SIGNS = {"": "", "+": "", "-": "-", "()": "-", "CR": "", "DR": "-"}
_ACCOUNTING_ZERO = re.compile(rf"{_CURRENCY} *-|- *{_CURRENCY}")
_WITH_UNIT = re.compile(
    r"(?P<left>[-(]?)(?P<before>[^\W\d_]{1,3}\.? ?)?"
    r"(?P<number>[-+(]?[0-9](?:[0-9.,' ]{0,40}[0-9])?\)?)"
    r"(?(before)| ?(?P<after>(?:[^\W\d_]|[°/‰])[^\d()]{0,15}))(?P<right>\)?)"
)


def _digits_pattern(point: str, group: str) -> re.Pattern[str]:
    western = rf"[1-9][0-9]{{0,2}}(?P<group>[{group}' ])[0-9]{{3}}(?:(?P=group)[0-9]{{3}})*"
    indian = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    return re.compile(rf"(?P<whole>[0-9]*|{western}{indian})(?:[{point}](?P<fraction>[0-9]+))?")


_WITH_POINT = _digits_pattern(".", ",")
_WITH_COMMA = _digits_pattern(",", ".")

# Not NFKC, which would turn 10² into 102.
TO_ASCII = FULL_WIDTH | str.maketrans("−–’\u00a0\u2009\u202f￥￡", "--'   ¥£")


@dataclass(slots=True)
class TwoWays:
    """A text's value under each of two conventions; None under one that cannot read it."""

    conventions: ClassVar[tuple[str, str]]
    first: float | None
    second: float | None

    @property
    def vote(self) -> str:
        """The convention that this spelling proves, if any."""
        return self.conventions[self.first is None] if None in (self.first, self.second) else ""

    @property
    def unsure(self) -> bool:
        return not self.vote and self.first != self.second

    def value(self, convention: str) -> float:
        value = self.second if (self.vote or convention) == self.conventions[1] else self.first
        assert value is not None
        return value


@dataclass(slots=True)
class Numeral(TwoWays):
    conventions = (".", ",")  # the decimal mark
    grouped: bool = False
    percent: bool = False


def is_marker(text: str) -> bool:
    return text.strip().lower() in MISSING_MARKERS


def parse_numeral(text: str) -> Numeral | None:
    """Return the values that a text may stand for, or None if it is no number."""
    text = text.strip()
    if len(text) > _LONGEST:
        return None
    if _PLAIN.fullmatch(text) and not _AMBIGUOUS.fullmatch(text):
        value = float(text)
        return Numeral(value, None if "." in text else value)
    if not text.isascii():
        text = text.translate(TO_ASCII)
    parts = _FORMATTED.fullmatch(text)
    if not parts:
        return Numeral(0.0, 0.0) if _ACCOUNTING_ZERO.fullmatch(text) else None

    around = "".join(parts.group("outer_left", "left", "right", "outer_right"))
    sign = _SIGNS.get(around.replace(" ", "").upper())
    with_point = _WITH_POINT.fullmatch(parts["digits"])
    with_comma = _WITH_COMMA.fullmatch(parts["digits"])
    if sign is None or not (with_point or with_comma):
        return None

    percent = bool(parts["percent"])
    # Shifting the exponent gives exactly 0.07 for 7%, which dividing by 100 need not.
    exponent = int(parts["exponent"] or 0) - 2 * percent

    def value_of(digits: re.Match[str] | None) -> float | None:
        if digits is None:
            return None
        whole = re.sub("[^0-9]", "", digits["whole"])
        return float(f"{sign}0{whole}.{digits['fraction'] or 0}e{exponent}")

    wholes = "".join(digits["whole"] for digits in (with_point, with_comma) if digits)
    grouped = "." in wholes or "," in wholes
    return Numeral(value_of(with_point), value_of(with_comma), grouped, percent)


def parse_limit(text: str) -> Numeral | None:
    """Read <0.15 as just below 0.15 and >7 as just above 7, and ≤7 or >=7 as 7."""
    parts = _LIMIT.fullmatch(text.strip())
    numeral = parts and parse_numeral(parts["number"])
    if not (parts and numeral):
        return None
    step = {"<": -1e-6, ">": 1e-6}.get(parts["sign"].translate(TO_ASCII), 0)

    def beyond(limit: float | None) -> float | None:
        return None if limit is None else limit + step * (abs(limit) or 1e-6)

    return replace(numeral, first=beyond(numeral.first), second=beyond(numeral.second))


def currencies_of(texts: Iterable[str]) -> set[str]:
    return set(re.findall(_CURRENCY, " ".join(texts).translate(TO_ASCII)))


def split_unit(text: str) -> tuple[str, str]:
    """Return the number and the unit of "90 min" or "kr 12,50". Other text has the unit ""."""
    parts = _WITH_UNIT.fullmatch(text.translate(TO_ASCII))
    if not parts:
        return text, ""
    unit = (parts["before"] or parts["after"]).strip(" .").lower()
    if len(unit) > 3:  # "years" is "year", but "ms" is not "m"
        unit = unit.removesuffix("s")
    return "".join(parts.group("left", "number", "right")), unit
