"""The evidence of a date that is later than those of training.

The last days' evidence may be that of one storm. A later date gets a level that has held for a
stretch, and the past chooses how long a stretch.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.batch import Batch
from pusu.core.grids import Axis, Bins, GridLayout
from pusu.kernels.arrays import Floats, divide_or_zero, log_or_minus_infinity, softmax
from pusu.tuned.constants import constants

_STRETCHES = 1, 1 / 2, 1 / 4, 1 / 8  # as shares of the rows, the safest first
_ORIGINS = np.linspace(3 / 8, 7 / 8, 9)  # from which the next eighth of the rows is forecast


def with_horizon(axis: Axis, batch: Batch) -> Axis:
    """Return a number's axis with one more range, for all that is later than most of the rows."""
    if not isinstance(axis, Bins):
        return axis
    times = axis.values(batch)
    times = times[~np.isnan(times) & ~np.isin(times, list(axis.special_bins))]
    if not len(times):
        return axis
    end = _end_of_bulk(times)
    are_days = bool((times % 1 == 0).all())
    edge = max(end + are_days, np.nextafter(end, np.inf))
    edges = np.append(axis.edges[axis.edges <= end], edge)
    breaks = tuple(at for at in axis.breaks if at <= end)
    return replace(axis, edges=edges, breaks=breaks, horizon=True)


def _end_of_bulk(times: Floats) -> float:
    """Return the last time before a long gap among the latest tenth. A mistyped year makes one."""
    first, last = np.quantile(times, [0.1, 0.9], method="nearest")
    distinct = np.unique(times)
    usual_gap = (last - first) / max(np.count_nonzero((distinct > first) & (distinct <= last)), 1)
    long_gap = max(0.05 * (last - first), 5 * usual_gap)
    latest = distinct[distinct >= last]
    before_gap = latest[:-1][np.diff(latest) > long_gap]
    return float(before_gap[0] if len(before_gap) else latest[-1])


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
            evidence = table[layout.spans[grid.key]].reshape(*grid.shape, table.shape[1])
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

    best = 1.0
    least_error = np.inf
    for stretch in _STRETCHES:
        misses = [level(now - stretch, now) - level(now, now + 1 / 8) for now in _ORIGINS]
        error = float(np.square(misses).sum())
        if error < constants().shorter_stretch * least_error:
            best = stretch
            least_error = error
    return best
