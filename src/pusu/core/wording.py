"""What users are shown: the phrases that messages share, their text made safe, and JSON."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

# Controls but for tab and line feed; marks that reorder text; and what UTF-8 or XML cannot hold.
HIDDEN = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufffe\uffff]"
_UNSHOWABLE = re.compile(rf"{HIDDEN}|[\ud800-\udfff]")


def visible(text: str) -> str:
    """Return the text with control and direction characters as backslash escapes."""
    return _UNSHOWABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, as in "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def share(value: float, digits: int = 1) -> str:
    """Return a percentage that is never rounded to 0% or 100%, which would claim certainty."""
    least = 10 ** -(digits + 2)
    if 0 < value < least:
        return f"under {least:.{digits}%}"
    if 1 - least < value < 1:
        return f"over {1 - least:.{digits}%}"
    return f"{value:.0%}" if value in (0, 1) else f"{value:.{digits}%}"


def shown(value: object) -> str:
    """Return a value's repr, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"


def some(phrases: Sequence[str], most: int = 5, joint: str = ", ") -> str:
    """Join the first `most` phrases, and say how many more there are."""
    rest = len(phrases) - most
    return joint.join(phrases[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def listed(values: Iterable[object], most: int = 5) -> str:
    """Join the first `most` values, each as `shown` gives it."""
    return some([shown(value) for value in values], most)


def jsonable(value: Any) -> Any:
    """Return lists, dicts, strings and numbers. JSON has no infinity, so that is None."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(jsonable, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
