"""Finding columns by name, whatever their case and spacing."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

from pusu.core.limits import MAX_COLUMNS
from pusu.core.spelling import category_key
from pusu.core.wording import listed, shown
from pusu.errors import DataError


def name_key(name: str, keep_case: bool = False) -> str:
    name = " ".join(unicodedata.normalize("NFKC", name).split())
    # As headers, 1.1 and 1.10 are two questions of a survey, not one number.
    return name if name[-1:].isdigit() and name[:1].isdigit() else category_key(name, keep_case)


def match_names(
    wanted: Iterable[str], names: Iterable[str], keep_case: bool = False
) -> dict[str, str]:
    """For each wanted name that is there, its spelling among `names`."""
    wanted = list(wanted)
    present = set(names)
    spelled = {name: name for name in wanted if name in present}
    if len(spelled) == len(wanted):
        return spelled
    spare: dict[str, list[str]] = {}
    for name in present.difference(spelled):
        spare.setdefault(name_key(name, keep_case), []).append(name)
    for name in wanted:
        if name not in spelled and len(spare.get(key := name_key(name, keep_case), ())) == 1:
            spelled[name] = spare.pop(key)[0]
    return spelled


def find_name(name: object, names: Sequence[str], keep_case: bool = False, where: str = "") -> str:
    spelled = match_names([str(name)], names, keep_case)
    if not spelled:
        raise absent_error([str(name)], names, where)
    return spelled[str(name)]


def flattened(row: Mapping[Any, Any], whole: Container[str] = (), path: str = "") -> dict[str, Any]:
    """Return a row with a column such as "applicant.age" for each key of a nested object.

    An object stays `whole` under one of those names.
    """
    cells: dict[str, Any] = {}
    for key, value in row.items():
        name = f"{path}{key}"
        if type(value) is dict and name not in whole:
            cells |= flattened(value, whole, f"{name}.")
        else:
            cells[name] = value
    return cells


def absent_error(
    absent: Sequence[str], names: Sequence[str], where: str, spare: Sequence[str] | None = None
) -> DataError:
    """The error for absent columns. It suggests the nearest of the `spare` names."""
    from difflib import get_close_matches

    candidates = {name.lower(): name for name in (names if spare is None else spare)[:MAX_COLUMNS]}
    nearest = get_close_matches(absent[0].lower(), candidates, n=1)
    if len(names) == 1 and absent[0] in re.split(r"\W+", names[0]):
        hint = f"Its one column is {shown(names[0])}. If that is several, give their --separator."
    elif nearest:
        hint = f"Did you mean {shown(candidates[nearest[0]])}?"
    else:
        hint = f"Its columns are {listed(names[:MAX_COLUMNS], 12)}."
    noun = "column" if len(absent) == 1 else "columns"
    return DataError(f"{where or 'the table'} has no {noun} {listed(absent, 12)}. {hint}")


def check_names(
    names: Sequence[str], where: str, keys: Sequence[str] | None = None, remedy: str = ""
) -> None:
    """Refuse too many columns, and two whose names, or else whose `keys`, are equal."""
    if len(names) > MAX_COLUMNS:
        raise DataError(
            f"{where}: there are {len(names):,} columns, but the limit is {MAX_COLUMNS:,}. "
            "From Python, pass data this wide as a NumPy array or a sparse matrix."
        )
    seen: dict[str, str] = {}
    for name, key in zip(names, keys or names, strict=True):
        if key not in seen:
            seen[key] = name
        elif seen[key] == name:
            raise DataError(
                f"{where}: two columns are named {shown(name)}. Rename one of them.{remedy}"
            )
        else:
            raise DataError(
                f"{where}: two columns, {shown(seen[key])} and {shown(name)}, have one name. "
                f"Rename one of them, or tell them apart by case with --keep-case.{remedy}"
            )
