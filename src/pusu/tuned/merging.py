"""Merging neighbouring bins by their labels: into few bins, or into bins of monotone risk."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.grids import Bins, Levels
from pusu.kernels.arrays import Floats, Indices, divide_or_zero
from pusu.tuned.breaks import log_likelihood

_SMALLEST_SHARE = 0.04  # of the rows, in a bin that no break bounds
# More categories than this, or those of fewer rows, would be ranked by their noise.
_RANKED_CATEGORIES = 24
_RANKED_ROWS = 20


def _isotonic(values: Floats, weights: Floats) -> Floats:
    from pusu.metrics.ranking import isotonic  # loading a model imports this file, but no metrics

    return isotonic(values, weights)


def monotone_bins(axis: Bins, counts: Floats, direction: int) -> Bins:
    """Pool the adjacent ranges that violate the order. `counts` is bins by two classes."""
    totals = counts[: axis.ranges].sum(axis=1)
    rates = _isotonic(direction * divide_or_zero(counts[: axis.ranges, 1], totals), totals + 1e-9)
    return _with_edges(axis, np.flatnonzero(np.diff(rates) > 0))


def fewer_bins(axis: Bins, counts: Floats, most: int) -> Bins:
    """Keep the edges of the `most` ranges that predict best. `counts` is bins by classes."""
    if axis.ranges <= most:
        return axis
    free = np.isin(axis.edges, axis.breaks)
    return _with_edges(axis, _best_cuts(counts[: axis.ranges], most, np.flatnonzero(free)))


def grouped_levels(axis: Levels, counts: Floats, most: int) -> Levels:
    """Put categories of like risk into at most `most` groups, and rare ones all into one."""
    if len(axis.values) <= most:
        return axis
    counts = counts[: len(axis.values)]
    commonest = np.argsort(-counts.sum(axis=1), kind="stable")[:_RANKED_CATEGORIES]
    commonest = commonest[counts[commonest].sum(axis=1) >= _RANKED_ROWS]
    pooled = np.full(len(counts), len(commonest))
    pooled[commonest] = np.arange(len(commonest))
    sums = np.zeros((pooled.max() + 1, counts.shape[1]))
    np.add.at(sums, pooled, counts)
    # Along the first principal component of the classes' shares: for two classes, by risk.
    shares = sums / sums.sum(axis=1, keepdims=True) - sums.sum(axis=0) / sums.sum()
    component = np.linalg.svd(shares * np.sqrt(sums.sum(axis=1))[:, None], False)[2][0]
    order = np.argsort(shares @ component * np.sign(component[-1] or 1), kind="stable")
    cuts = _best_cuts(sums[order], most, np.arange(len(order) - 1))
    return replace(axis, groups=tuple(np.searchsorted(cuts, np.argsort(order))[pooled].tolist()))


def _with_edges(axis: Bins, kept: Indices) -> Bins:
    """Return the axis with only the edges at the positions `kept`."""
    edges = axis.edges[kept]
    return replace(axis, edges=edges, breaks=tuple(edge for edge in axis.breaks if edge in edges))


def _best_cuts(counts: Floats, most: int, free: Indices) -> Indices:
    """Return the bins after which to cut, for the likeliest partition into at most `most` runs.

    A run must hold enough rows, unless both its ends are `free` cuts or ends of the range.
    """
    cumulative = np.vstack([np.zeros(counts.shape[1]), counts.cumsum(axis=0)]).T
    runs = np.maximum(cumulative[:, None, :] - cumulative[:, :, None], 0)  # from i to below j
    ends = np.isin(np.arange(len(counts) + 1), [0, *(free + 1), len(counts)])
    allowed = (runs.sum(axis=0) >= _SMALLEST_SHARE * counts.sum()) | np.outer(ends, ends)
    scores = np.where(np.triu(allowed, 1), log_likelihood(runs), -np.inf)
    np.fill_diagonal(scores, 0)  # an empty run, so that there may be fewer than `most`
    best = scores[0]  # by end: the likelihood of the best partition so far
    starts = []
    for _ in range(min(most, len(counts)) - 1):
        starts.append((best[:, None] + scores).argmax(axis=0))
        best = (best[:, None] + scores).max(axis=0)
    cuts = [len(counts)]
    for start_of in reversed(starts):
        cuts.append(int(start_of[cuts[-1]]))
    return np.setdiff1d(cuts, [0, len(counts)]).astype(np.int64) - 1


def make_monotone(table: Floats, counts: Floats, direction: int) -> None:
    """Project the log odds of a table of ranges by two classes onto the order, in place."""
    log_odds = table[:, 1] - table[:, 0]
    table[:, 1] = direction * _isotonic(direction * log_odds, counts.sum(axis=1) + 1e-9)
    table[:, 0] = 0
