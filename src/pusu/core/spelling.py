"""When two spellings are one category."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from pusu.errors import DataError

# No leading zeros: 007 is a code, not the number 7.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)\.[0-9]+")
TRUTH_AND_DIGIT = {"true": "1", "false": "0", "1": "true", "0": "false"}
# Words that a database or a reader of files may have turned into truth values.
TRUTH_WORDS = {
    **dict.fromkeys(["yes", "y", "t", "on"], "true"),
    **dict.fromkeys(["no", "n", "f", "off"], "false"),
}

# What word processors and web pages put in place of a space and an apostrophe.
_TYPOGRAPHIC = {"\u00a0": " ", "\u202f": " ", "‘": "'", "’": "'"}
# What Chinese and Japanese keyboards type in place of ASCII: ｇｏｏｄ.
FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: ord(" ")}
PLAIN_CHARACTERS = _TYPOGRAPHIC | {chr(wide): chr(plain) for wide, plain in FULL_WIDTH.items()}
_TO_PLAIN = str.maketrans(PLAIN_CHARACTERS)


def spell(value: object) -> str:
    """Return a cell of any type as the text of a category: 1.0 is "1", and True is "true"."""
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
    """Return a key that spellings of one category share: "Yes" and "yes ", or "1" and "1.0".

    Single letters keep their case, because codes such as a and A usually differ.
    """
    text = text.strip() if text.isascii() else text.strip().translate(_TO_PLAIN)
    if _PLAIN_NUMBER.fullmatch(text):
        return text.rstrip("0").rstrip(".")
    folded = text.lower()
    if folded in ("true", "false"):
        return folded
    return text if keep_case or len(text) == 1 else folded


def by_key(bins: Mapping[str, int], keep_case: bool = False) -> dict[str, int]:
    """Return each category's bin by its key, and by the key that another type gives it."""
    keys = {category_key(value, keep_case): at for value, at in bins.items()}
    retyped = {other: at for key, at in keys.items() if (other := _retyped(key))}
    for truth in ("true", "false"):
        meant = {at for key, at in keys.items() if TRUTH_WORDS.get(key.lower()) == truth}
        if len(meant) == 1:
            retyped.setdefault(truth, meant.pop())
    return retyped | keys


def _retyped(key: str) -> str | None:
    """Spell true as 1, a 32-bit float as a 64-bit one, and the reverse; and midnight as its day."""
    if key.endswith(" 00:00:00"):
        return key.removesuffix(" 00:00:00")
    if _PLAIN_NUMBER.fullmatch(key) and len(key) < 30:
        return spell(same_numbers(float(key))[-1])
    return TRUTH_AND_DIGIT.get(key)


def same_numbers(code: float) -> tuple[float, ...]:
    """Return a code, and after it the number that it is in a float of the other width, if any.

    -99.9 in 32 bits is -99.9000015258789 in 64, and both are the same code. Whole numbers have no
    second form: 99,999,999 in 32 bits is 100,000,000, which may be a true value.
    """
    if float(code).is_integer() or not np.isfinite(code):
        return (code,)
    single = np.float32(code)
    short = float(str(single))
    widened = float(single)
    if short == widened or code not in (short, widened):
        return (code,)
    return (short, widened) if code == short else (widened, short)


class Typed(dict[str, float]):
    """Numbers by class from a command line, where a class can only be spelled."""


def match_labels(given: Mapping[Any, Any], classes: Sequence[Any], what: str) -> dict[Any, Any]:
    """Return the same values, under the classes that their keys stand for."""
    known = {label: label for label in classes}
    if isinstance(given, Typed):
        known = {category_key(spell(label)): label for label in classes}
        known |= {spell(label): label for label in classes}
    matched = {}
    for key, value in given.items():
        spelled = category_key(key) if isinstance(given, Typed) and key not in known else key
        if spelled not in known:
            shown = ", ".join(map(repr, classes[:10])) + ", ..." * (len(classes) > 10)
            verb = "name" if what.endswith("s") else "is"
            raise DataError(f"the {what} {verb} {key!r}, but the classes are {shown}.")
        matched[known[spelled]] = value
    return matched


def class_named(text: str | None, classes: Sequence[Any]) -> Any:
    """Return the class that an option spells, as 1 for "1", or else what was given."""
    if not text:
        return text
    try:
        (label,) = match_labels(Typed({text: 0}), classes, "options")
    except DataError:
        return text
    return label
