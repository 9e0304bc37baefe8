"""Cutting a number into bins of about equal weight."""

import numpy as np

from pusu.core.grids import Axis, Bins, Levels
from pusu.kernels.arrays import Floats, Indices, sums_at


def distinct_values(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Sorted, each with its weight."""
    present = ~np.isnan(values)
    if weights is None:
        distinct, counts = np.unique(values[present], return_counts=True)
        return distinct, counts.astype(np.float64)
    distinct, places = np.unique(values[present], return_inverse=True)
    return distinct, sums_at(places, weights[present], len(distinct))


def _cuts(weights: Floats, most: int) -> Indices:
    """The cells after which to cut. A cell that would fill a bin has one to itself."""
    if len(weights) <= most:
        return np.arange(len(weights) - 1)
    heavy = weights >= weights.sum() / most
    light = np.cumsum(np.where(heavy, 0, weights))
    # A column that is mostly one value still needs few bins for its few other rows.
    bins = max(min(most - heavy.sum(), round(2 * most * light[-1] / weights.sum())), 1)
    even = np.searchsorted(light, np.arange(1, bins) * light[-1] / bins * (1 - 1e-12))
    cuts = np.concatenate([even, np.flatnonzero(heavy), np.flatnonzero(heavy) - 1])
    return np.unique(cuts[(cuts >= 0) & (cuts < len(weights) - 1)])


def choose_bins(feature: str, values: Floats, weights: Floats | None, most: int) -> Bins:
    distinct, totals = distinct_values(values, weights)
    cuts = _cuts(totals, most)
    below, above = distinct[cuts], distinct[cuts + 1]
    middle = below / 2 + above / 2
    return Bins(feature, np.where(middle > below, middle, above))


def coarsen(axis: Axis, totals: Floats, most: int) -> Axis:
    """With about `most` cells: neighbouring bins are joined, and rare categories left out."""
    if isinstance(axis, Bins):
        return Bins(axis.feature, axis.edges[_cuts(totals[:-1], most)])
    commonest = np.sort(np.argsort(-totals[: len(axis.values)], kind="stable")[:most])
    values = tuple(axis.values[at] for at in commonest)
    return Levels(axis.feature, values, axis.keep_case, axis.counts_missing)
