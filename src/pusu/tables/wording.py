"""The phrases that messages about tables share."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown(value: object) -> str:
    """A value in quotes, with control characters made visible, and cut if it is long."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:56]}...{text[-1]}"


def some(phrases: Sequence[str], most: int = 5, joint: str = ", ") -> str:
    rest = len(phrases) - most
    return joint.join(phrases[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def listed(values: Iterable[object], most: int = 5) -> str:
    return some([shown(value) for value in values], most)
