"""The bins of an axis as a reader sees them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

from pusu.kernels.arrays import Floats

MISSING = "(missing)"


@dataclass(frozen=True)
class Scale:
    """A label for each bin of one variable.

    Where there are `edges`, bin i runs from edges[i - 1] to edges[i], the first and the last being
    open. The bins after those stand outside the order: missing, and then special values.
    """

    name: str
    labels: Sequence[str]
    edges: Floats | None = None
    is_date: bool = False  # then the edges are days since 1970

    @classmethod
    def of_ranges(cls, name: str, edges: Floats, special: Sequence[float], is_date: bool) -> Scale:
        ends = [date_of_days(edge) if is_date else f"{edge:.6g}" for edge in edges.tolist()]
        labels = [*range_labels(ends), MISSING, *(f"{value:.15g}" for value in special)]
        return cls(name, labels, edges, is_date)

    @classmethod
    def of_groups(cls, name: str, groups: Sequence[Sequence[str]], has_missing: bool) -> Scale:
        return cls(name, [*map(", ".join, groups), *[MISSING] * has_missing])


def date_of_days(days: float) -> str:
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(days * 86_400))
    except OverflowError:
        return f"{days:g} days from 1970"
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def range_labels(ends: Sequence[str]) -> list[str]:
    """Return a label for each of the ranges that these edges part."""
    if not ends:
        return ["any"]
    return [f"< {ends[0]}", *(f"{a} to {b}" for a, b in pairwise(ends)), f"≥ {ends[-1]}"]
