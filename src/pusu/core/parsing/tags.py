"""A cell that is a set of tags: a list, or values between commas, semicolons or bars."""

from __future__ import annotations

import json
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from pusu.core.parsing.values import category_of, plain

_SEPARATOR = re.compile("[,;|，；｜、]")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_PYTHON_LIST = re.compile(rf"\[\s*(?:(?:{_QUOTED.pattern})[,\s]*)*\]")  # NumPy writes no commas
_ESCAPE = re.compile(r"\\(.)")
_CELLS_TO_GLANCE_AT = 1000


def list_as_text(cell: Any) -> Any:
    """Return a list of strings or whole numbers as JSON, as files hold it. Other cells stay."""
    items = cell.tolist() if isinstance(cell, np.ndarray) else cell
    if not isinstance(items, list | tuple | set | frozenset):
        return cell
    tags = [plain(item) for item in items]
    if not _are_tags(tags):
        return cell
    if isinstance(items, set | frozenset):
        tags.sort(key=str)
    return json.dumps(tags, ensure_ascii=False)


def _are_tags(items: list[Any]) -> bool:
    """Return False for measurements, such as an embedding. pandas makes 7.0 of 7 beside a gap."""
    return all(
        isinstance(item, str | int | None) or (isinstance(item, float) and item.is_integer())
        for item in items
    )


def _written_list(text: str) -> list[Any] | None:
    """Return the items of ["a", "b"], or of ['a', 'b'] as pandas writes a list into CSV."""
    if not (text.startswith("[") and text.endswith("]")):
        return None
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        if not _PYTHON_LIST.fullmatch(text):
            return None
        items = [_ESCAPE.sub(r"\1", item[1:-1]) for item in _QUOTED.findall(text)]
    return items if _are_tags(items) else None


def tags_of(text: str, missing: Sequence[str] = ()) -> list[str]:
    """Return a cell's tags as they are written, each spelled as a category would be."""
    text = text.strip()
    items = _written_list(text)
    if items is None:
        items = [] if text in missing else _SEPARATOR.split(text)
    tags = [category_of(item, missing) for item in items]
    return [" ".join(tag.split()) for tag in tags if tag]


def tag_lines(text: str, missing: Sequence[str] = ()) -> str:
    """Return a cell as a model reads it: a line for each tag, whatever their order and repeats."""
    return "\n".join(sorted(set(tags_of(text, missing))))


def count_tags(lines: str) -> float:
    """Return the number of tags in `tag_lines`, which is missing where there are none."""
    return float(len(set(lines.casefold().splitlines())) or math.nan)


def are_sets_of_tags(texts: Sequence[str]) -> bool:
    """Return whether a column's distinct cells are clearly sets, and no categories or prose."""
    texts = texts[:: len(texts) // _CELLS_TO_GLANCE_AT + 1]
    if 2 * sum(_written_list(text) is not None for text in texts) > len(texts):
        return True
    positions: defaultdict[str, list[int]] = defaultdict(list)
    for text in texts:
        for position, tag in enumerate(tags_of(text)):
            positions[tag.casefold()].append(position)
    occurrences = sum(map(len, positions.values()))
    # A tag meets many others, unlike a clause or the halves of "Yes, sometimes".
    recurring = occurrences >= 2 * len(positions) and occurrences >= 1.2 * len(texts)
    # It also moves about, unlike the parts of "Lyon, France" or of a name.
    moving = sum(len(places) for places in positions.values() if len(set(places)) > 1)
    return len(texts) >= 6 and recurring and moving >= occurrences / 3
