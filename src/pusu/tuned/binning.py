"""Choosing each variable's bins."""

from dataclasses import replace
from itertools import compress

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.fitted import ModelSpec
from pusu.core.grids import Axis, Bins, Levels
from pusu.core.schema import Feature
from pusu.kernels import map_threads
from pusu.kernels.arrays import Floats, Indices, is_sparse, sums_at

_LENGTH_BINS = 10


def choose_axes(spec: ModelSpec, rows: LabelledBatch, effective_rows: float) -> list[Axis]:
    """Return an axis for each number and category."""
    batch, schema = rows.batch, spec.schema

    def axis_of(feature: Feature) -> Axis:
        if feature.kind == "category":
            coded = batch.category(feature.name)
            values = sorted(compress(coded.values, coded.counts()))
            return Levels(feature.name, tuple(values), schema.target.keep_case, counts_missing=True)
        numbers = batch.number(feature.name)
        if np.isinf(numbers).any():
            batch.refuse_infinity([feature.name])
        most = _LENGTH_BINS if feature.part == "length" else np.clip(effective_rows / 16, 32, 256)
        return choose_bins(feature.name, numbers, rows.labels.weights, int(most))

    if is_sparse(batch.block):
        return []
    # A date's bins hold its year already, and are safe for dates later than any in training.
    features = [f for f in schema.features.values() if f.kind != "text" and f.part != "year"]
    return map_threads(axis_of, features)


def distinct_values(values: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Return the sorted distinct values, and the weight of each."""
    present = ~np.isnan(values)
    if weights is None:
        distinct, counts = np.unique(values[present], return_counts=True)
        return distinct, counts.astype(np.float64)
    distinct, places = np.unique(values[present], return_inverse=True)
    return distinct, sums_at(places, weights[present], len(distinct))


def _cuts(weights: Floats, most: int) -> Indices:
    """Return the values after which to cut. One that would fill a bin has one to itself."""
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
    """Return an axis of about `most` bins: neighbours are joined, and rare categories left out."""
    if isinstance(axis, Bins):
        return replace(axis, edges=axis.edges[_cuts(totals[: axis.ranges], most)])
    assert isinstance(axis, Levels)
    if axis.groups:
        return axis
    commonest = np.sort(np.argsort(-totals[: len(axis.values)], kind="stable")[:most])
    values = tuple(axis.values[at] for at in commonest)
    return Levels(axis.feature, values, axis.keep_case, axis.counts_missing)
