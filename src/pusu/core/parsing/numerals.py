"""Numbers as people write them: 1.234,5 and 1 234, 12% and $40."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import ClassVar

# Among numbers and dates only. Among categories, NA may be Namibia.
MISSING_MARKERS = frozenset(
    {"", "?", ".", "-", "--", "–", "—", "\\n", "na", "n/a", "n.a.", "<na>"}
    | {"nan", "-nan", "+nan", "nat", "null", "none", "nil"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!"}
)

_PLAIN = re.compile(
    r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|infinity)", re.I | re.A
)
AMBIGUOUS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_UNSURE = re.compile(AMBIGUOUS)
_LIMIT = re.compile(r"(?P<sign>[<>＜＞]=?|[≤≥])(?P<number>[^iI]+)")
_CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽元]|USD|EUR|GBP|CNY|RMB|JPY|CHF)"
_DRESSED = re.compile(
    rf"(?P<sign>[+-]?) ?{_CURRENCY}? ?(?P<inner>[+-]?)(?P<digits>[0-9.,' ]*[0-9])"
    rf"(?:[eE](?P<exponent>[+-]?[0-9]{{1,4}}))? ?(?:(?P<percent>%)|{_CURRENCY})?(?P<after>-?)"
)


def _digits_pattern(point: str, group: str) -> re.Pattern[str]:
    western = rf"[1-9][0-9]{{0,2}}(?P<group>[{group}' ])[0-9]{{3}}(?:(?P=group)[0-9]{{3}})*"
    indian = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if group == "," else ""
    return re.compile(rf"(?P<whole>[0-9]*|{western}{indian})(?:[{point}](?P<fraction>[0-9]+))?")


_WITH_POINT, _WITH_COMMA = _digits_pattern(".", ","), _digits_pattern(",", ".")

# Not NFKC, which would turn 10² into 102.
TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–’\u00a0\u2009\u202f\u3000￥￡", "--'    ¥£"
)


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


def parse_limit(text: str) -> Numeral | None:
    """Read <0.15 as just below 0.15 and >7 as just above 7, and ≤7 or >=7 as 7."""
    found = _LIMIT.fullmatch(text.strip())
    numeral = parse_numeral(found["number"]) if found else None
    if not (found and numeral):
        return None
    step = {"<": -1e-6, ">": 1e-6}.get(found["sign"].translate(TO_ASCII), 0)
    point, comma = (
        n if n is None else n + step * (abs(n) or 1e-6) for n in (numeral.first, numeral.second)
    )
    return replace(numeral, first=point, second=comma)


def is_marker(text: str) -> bool:
    return text.strip().lower() in MISSING_MARKERS


def parse_numeral(text: str) -> Numeral | None:
    """Return the values that a text may stand for, or None if it is no number."""
    text = text.strip()
    if len(text) > 400:
        return None
    if _PLAIN.fullmatch(text) and not _UNSURE.fullmatch(text):
        value = float(text)
        return Numeral(value, None if "." in text else value)
    if not text.isascii():
        text = text.translate(TO_ASCII)
    bracketed = text[:1] == "(" and text[-1:] == ")"  # an accountant's minus
    dressed = _DRESSED.fullmatch(text[1:-1].strip() if bracketed else text)
    if not dressed:
        return None
    sign = "-" * bracketed + dressed["sign"] + dressed["inner"] + dressed["after"]
    point, comma = (form.fullmatch(dressed["digits"]) for form in (_WITH_POINT, _WITH_COMMA))
    if len(sign) > 1 or not (point or comma):
        return None
    percent = bool(dressed["percent"])
    # Shifting the exponent gives exactly 0.07 for 7%, which dividing by 100 need not.
    exponent = int(dressed["exponent"] or 0) - 2 * percent

    def value_of(digits: re.Match[str] | None) -> float | None:
        if digits is None:
            return None
        whole = re.sub("[^0-9]", "", digits["whole"])
        return float(f"{sign}0{whole}.{digits['fraction'] or 0}e{exponent}")

    grouped = any(digits and re.search("[.,]", digits["whole"]) for digits in (point, comma))
    return Numeral(value_of(point), value_of(comma), grouped, percent)
