"""When two spellings are one category."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from pusu.errors import DataError

# No leading zeros: 007 is a code, not the number 7.
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*)\.[0-9]+")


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


@lru_cache(maxsize=1 << 16)
def category_key(text: str, keep_case: bool = False) -> str:
    """Equal for spellings of one category, such as "Yes" and "yes ", or "1" and "1.0".

    Single letters keep their case, because codes such as a and A usually differ.
    """
    text = text.strip()
    if _PLAIN_NUMBER.fullmatch(text):
        return text.rstrip("0").rstrip(".")
    folded = text.lower()
    if folded in ("true", "false"):
        return folded
    return text if keep_case or len(text) == 1 else folded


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
