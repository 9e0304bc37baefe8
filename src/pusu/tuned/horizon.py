"""The evidence of a date that is later than any in training.

The last days' evidence may be that of one storm. A later date gets a level that has held for a
stretch, and the past chooses how long a stretch.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.batch import Batch
from pusu.core.grids import Axis, Bins, GridLayout
from pusu.kernels.arrays import Floats, divide_or_zero, log_or_minus_infinity, softmax

_STRETCHES = 1, 1 / 2, 1 / 4, 1 / 8  # as shares of the rows, the safest first
_ORIGINS = np.linspace(3 / 8, 7 / 8, 9)  # from which the next eighth of the rows is forecast
_CLEARLY_BETTER = 0.8  # of the error, for a shorter stretch to be taken


def with_horizon(axis: Axis, batch: Batch) -> Axis:
    """Return a number's axis with one more range, for all that is later than these rows."""
    if not isinstance(axis, Bins):
        return axis
    values = axis.values(batch)
    known = values[~np.isnan(values) & ~np.isin(values, axis.special)]
    if not len(known):
        return axis
    edge = max(known.max() + (known % 1 == 0).all(), np.nextafter(known.max(), np.inf))
    return replace(axis, edges=np.append(axis.edges, edge), horizon=True)


def extend_horizons(layout: GridLayout, table: Floats, counts: Floats) -> None:
    """Set, in place, the last range of each axis that has a horizon, in every term."""
    shares = divide_or_zero(counts.sum(axis=0), counts.sum())
    for key, fine in layout.axes.items():
        if not (isinstance(fine, Bins) and fine.horizon):
            continue
        by_range = counts[layout.spans[key,]][: fine.ranges]
        if not by_range.any():
            continue
        recent = _rows_between(by_range.sum(axis=1), 1 - _best_stretch(by_range), 1)
        for grid in layout.grids:
            evidence = table[layout.spans[grid.key]].reshape(*grid.shape, -1)
            for at, axis in enumerate(grid.axes):
                if axis.key != key or not (isinstance(axis, Bins) and axis.horizon):
                    continue
                ranges = np.moveaxis(evidence, at, 0)[: axis.ranges]
                weights = np.bincount(fine.bins_in(axis)[: fine.ranges], recent / recent.sum())
                if grid.is_interaction:
                    ranges[-1] = np.tensordot(weights, ranges, 1)
                else:  # probabilities are averaged, as the day's level is unknown
                    stated = weights @ softmax(ranges + log_or_minus_infinity(shares))
                    ranges[-1] = np.log(np.where(stated > 0, divide_or_zero(stated, shares), 1))


def _rows_between(totals: Floats, start: float, stop: float) -> Floats:
    """Return each range's rows that lie between two shares of all rows, in order of time."""
    ends = np.append(0, totals.cumsum())
    return np.diff(ends.clip(start * ends[-1], stop * ends[-1]))


def _best_stretch(counts: Floats) -> float:
    """Return the stretch whose classes' shares have best forecast those that followed."""
    totals = counts.sum(axis=1)
    shares = divide_or_zero(counts, totals[:, None])

    def level(start: float, stop: float) -> Floats:
        return np.average(shares, 0, _rows_between(totals, start, stop))

    best, least = 1.0, np.inf
    for stretch in _STRETCHES:
        misses = [level(now - stretch, now) - level(now, now + 1 / 8) for now in _ORIGINS]
        if (error := float(np.square(misses).sum())) < _CLEARLY_BETTER * least:
            best, least = stretch, error
    return best
