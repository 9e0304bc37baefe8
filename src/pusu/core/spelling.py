"""When two spellings are one category."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

import numpy as np

from pusu.errors import DataError

# No leading zeros: 007 is a code, not the number 7.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)\.[0-9]+")
_MONTH_OR_ZONED = re.compile(r"[0-9]{4}-[0-9]{2}(-[0-9]{2} [0-9:.]{8,15}[+-][0-9:]{5})?")
TRUTH_AND_DIGIT = {"true": "1", "false": "0", "1": "true", "0": "false"}

# What word processors and web pages put in place of a space and an apostrophe.
TYPOGRAPHIC = {"\u00a0": " ", "\u202f": " ", "‘": "'", "’": "'"}
_TO_PLAIN = str.maketrans(TYPOGRAPHIC)


def spell(value: object) -> str:
    """A cell of any type as the text of a category: 1.0 is "1", and True is "true"."""
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, float):
        return format(Decimal(repr(float(value))), "f")
    return str(value)


def category_key(text: str, keep_case: bool = False) -> str:
    """Equal for spellings of one category, such as "Yes" and "yes ", or "1" and "1.0".

    Single letters keep their case, because codes such as a and A usually differ.
    """
    text = text.strip() if text.isascii() else text.strip().translate(_TO_PLAIN)
    if _PLAIN_NUMBER.fullmatch(text):
        return text.rstrip("0").rstrip(".")
    folded = text.lower()
    if folded in ("true", "false"):
        return folded
    return text if keep_case or len(text) == 1 else folded


def positions_by_key(values: Sequence[str], keep_case: bool = False) -> dict[str, int]:
    """Return each category's position by its key, and by the key that another type gives it."""
    keys = {category_key(value, keep_case): at for at, value in enumerate(values)}
    return {other: at for key, at in keys.items() if (other := _retyped(key))} | keys


def _retyped(key: str) -> str | None:
    """Spell true as 1, a 32-bit float as a 64-bit one, and the reverse; a time as it is in UTC."""
    if _PLAIN_NUMBER.fullmatch(key) and len(key) < 30:
        single = np.float32(key)
        short, long = spell(float(str(single))), spell(float(single))
        return {short: long, long: short}.get(key)
    if found := _MONTH_OR_ZONED.fullmatch(key):
        with suppress(ValueError, OverflowError):
            moment = datetime.fromisoformat(key if found[1] else f"{key}-01 00:00Z")
            return spell_moment(moment)
    return TRUTH_AND_DIGIT.get(key)


def spell_moment(moment: datetime) -> str:
    """Return a moment as the text of a category: in UTC if it is zoned, and midnight as its day."""
    moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return str(moment).removesuffix(" 00:00:00")


class Typed(dict[str, float]):
    """Numbers by class from a command line, where a class can only be spelled."""


def match_labels(given: Mapping[Any, Any], classes: Sequence[Any], what: str) -> dict[Any, Any]:
    """The same values, under the classes that their keys stand for."""
    known = {label: label for label in classes}
    if isinstance(given, Typed):
        known = {category_key(spell(label)): label for label in classes}
        known |= {spell(label): label for label in classes}
    matched = {}
    for key, value in given.items():
        found = category_key(key) if isinstance(given, Typed) and key not in known else key
        if found not in known:
            shown = ", ".join(map(repr, classes[:10])) + ", ..." * (len(classes) > 10)
            raise DataError(f"the {what} name {key!r}, but the classes are {shown}.")
        matched[known[found]] = value
    return matched
