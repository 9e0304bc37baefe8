"""When two spellings are one category."""

import re
from decimal import Decimal
from functools import lru_cache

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
