"""The kernels over terms of several axes."""

import math
from bisect import bisect_right
from dataclasses import dataclass
from typing import Any

import numpy as np

from pusu.kernels.arrays import Codes, Floats, Indices
from pusu.kernels.plans import Crossing, RowVariable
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


def _bin_in(row: dict[str, Any], variable: RowVariable) -> int:
    name, levels, edges, unusual, other, scale = variable
    value = row.get(name)
    if edges is None:
        return -1 if type(value) is not str else 0 if levels is None else levels.get(value, -1)
    number = _plain_number(value)
    if other is not None:
        second = _plain_number(row.get(other))
        number = number / (second or math.nan) if scale is None else number - scale * second
    return bisect_right(edges, number) if math.isfinite(number) and number not in unusual else -1


@dataclass
class RowScorer:
    """Scores a dict in one call, for a model that is a baseline and one table of lookups."""

    variables: tuple[RowVariable, ...]
    crossing: Crossing
    starts: Indices
    table: Floats
    baseline: Floats
    classes: tuple[Any, ...]

    def score(self, row: Any) -> dict[Any, float] | None:
        """Return each class's probability, or None for a row that needs any more thought.

        The row must be a dict with exactly the variables' names as keys. Each value must be a
        finite float or int that is not unusual, or a string that is one of the levels.
        """
        if type(row) is not dict or len(row) != len({v.name for v in self.variables}):
            return None
        fine = np.array([_bin_in(row, variable) for variable in self.variables], np.int32)
        if (fine < 0).any():
            return None
        scores = self.baseline[None].copy()
        add_crossed(fine[:, None], self.crossing, self.starts, self.table, scores)
        return None if softmax(scores) else dict(zip(self.classes, scores[0].tolist(), strict=True))
