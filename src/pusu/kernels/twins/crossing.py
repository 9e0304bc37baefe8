"""The kernels over terms of several axes."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pusu.kernels.arrays import Codes, Floats, Indices
from pusu.kernels.plans import Averaging, Crossing, RowCross, RowVariable
from pusu.kernels.twins.numbers import softmax, table_rows


def map_codes(codes: Codes, to: Codes, mapped: Codes) -> None:
    """Write `to[codes]` into `mapped`. The last entry serves any code outside `to`, such as -1."""
    to.take(codes.view(np.uint32), out=mapped, mode="clip")


def cross_bins(fine: Codes, crossing: Crossing) -> Codes:
    """Return the bins of grids by rows, from those of variables by rows."""
    maps, map_starts, mapped, sources, strides = crossing
    last = np.diff(map_starts)[:, None] - 1
    coarse = maps[map_starts[:-1, None] + np.minimum(fine[mapped].view(np.uint32), last)]
    return (np.concatenate([coarse, fine])[sources] * strides[:, :, None]).sum(1, np.int32)


@np.errstate(invalid="ignore", over="ignore")
def add_crossed(
    fine: Codes, crossing: Crossing, starts: Indices, table: Floats, scores: Floats
) -> None:
    """Add each grid's row of the table. The last row stands for a bin outside its grid."""
    rows = table_rows(cross_bins(fine, crossing).T, starts)[0].T
    for group in np.array_split(rows, rows.size * table.shape[1] // (1 << 20) + 1):
        scores += table.take(group, 0).sum(0)


def _plain_number(value: Any) -> float:
    plain = type(value) is float or (type(value) is int and abs(value) <= 2**53)
    return float(value) if plain and math.isfinite(value) else math.nan


def _is_blank(value: Any) -> bool:
    return value is None or (type(value) is float and math.isnan(value))


def _bin_of_cross(row: dict[str, Any], cross: RowCross) -> int | None:
    key = 0
    for name, places, base in zip(cross.names, cross.places, cross.bases.tolist(), strict=True):
        value = row.get(name)
        if _is_blank(value):
            value = None
        elif type(value) is not str and math.isnan(_plain_number(value)):
            return None
        if value not in places:
            return None if type(value) is str else -1
        key = (key * base + places[value] + 1) % 2**64
    at = bisect_left(cross.keys, key, key=int)
    return at if at < len(cross.keys) and int(cross.keys[at]) == key else -1


def _bin_in(row: dict[str, Any], variable: RowVariable | RowCross) -> int | None:
    """Return the variable's bin, or None to give up."""
    if isinstance(variable, RowCross):
        return _bin_of_cross(row, variable)
    name, levels, edges, unusual, other, scale, blank, (least, greatest) = variable
    value = row.get(name)
    if _is_blank(value) or (other is not None and _is_blank(row.get(other))):
        return blank
    if edges is None:
        if type(value) is not str:
            return None
        return 0 if levels is None else levels.get(value)
    number = _plain_number(value)
    if other is not None:
        second = _plain_number(row.get(other))
        number = number / (second or math.nan) if scale is None else number - scale * second
    if not math.isfinite(number) or number in unusual or not least <= number <= greatest:
        return None
    return bisect_right(edges, number)


@dataclass
class RowScorer:
    """Scores a dict in one call, for a model that is a baseline and one table of lookups."""

    variables: tuple[RowVariable | RowCross, ...]
    crossing: Crossing
    starts: Indices
    table: Floats
    baseline: Floats
    classes: tuple[Any, ...]
    required: tuple[str, ...]  # the keys that a row cannot leave out
    plan_averaging: Callable[[], Averaging | None]  # called at the first blank, as it takes time

    def score(self, row: Any) -> dict[Any, float] | None:
        """Return each class's probability, or None for a row that needs any more thought.

        The row must be a dict with no keys but the variables' names. Each value must be a finite
        float or int that is not unusual, a string that is one of the levels, or blank. The
        compiled scorer also averages over a gap, which this one leaves to its caller.
        """
        names = {variable.name for variable in self.variables}
        if type(row) is not dict or not set(self.required) <= row.keys() <= names:
            return None
        bins = [_bin_in(row, variable) for variable in self.variables]
        if None in bins:
            return None
        fine = np.array(bins, np.int32)
        if any(_is_blank(row.get(name)) for name in names):
            plan = self.plan_averaging()
            if plan is not None and (fine[: len(plan.gap_bins)] == plan.gap_bins).any():
                return None
        scores = self.baseline[None].copy()
        add_crossed(fine[:, None], self.crossing, self.starts, self.table, scores)
        return None if softmax(scores) else dict(zip(self.classes, scores[0].tolist(), strict=True))
