"""A user's names and values as text that is shown and never obeyed."""

import unicodedata

from pusu.core.wording import visible


def width_of(text: str) -> int:
    """Count Latin letters. A Chinese character takes the room of two, and so nearly does a W."""
    return sum(1 + (c in "MW@%" or unicodedata.east_asian_width(c) in "WF") for c in text)


def short(value: object, most: int = 60) -> str:
    """Return one line. A long text loses its middle, as names often differ only at the end."""
    text = " ".join(visible(str(value)).split())
    cut, kept = text, min(len(text), most)
    while len(cut) > most or width_of(cut) > most:
        kept -= 1
        cut = f"{text[: kept - kept // 3]}…{text[len(text) - kept // 3 :]}"
    return cut


def two_lines(value: object, most: int) -> str:
    """Return a label that is broken at a space rather than cut, where it can be."""
    text = short(value, 1000)
    first, _, rest = text[: most + 1].rpartition(" ")
    if width_of(text) <= most or not first:
        return label(value, most)
    return f"{label(first, most)}\n{label(rest + text[most + 1 :], most)}"


def label(value: object, most: int = 24) -> str:
    """Escape it for Matplotlib, which reads text between dollar signs as mathematics."""
    return short(value, most).replace("$", r"\$")
