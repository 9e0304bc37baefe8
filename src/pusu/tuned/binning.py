"""Choosing each variable's bins."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress

import numpy as np

from pusu.core.batch import LabelledBatch, Labels
from pusu.core.fitted import ModelSpec
from pusu.core.grids import Axis, Bins, Levels
from pusu.core.schema import Feature
from pusu.core.wording import some
from pusu.errors import notify
from pusu.kernels import map_threads
from pusu.kernels.arrays import Flags, Floats, Indices, is_sparse, sums_at
from pusu.tuned.breaks import find_breaks

_MOST_BINS = 256
_SCANNED = 100_000  # values times classes, among which breaks are sought
_MOST_FEATURES_WITH_BREAKS = 2_000  # among more, chance alone would find some
_CODE_ROWS, _MOST_CODES, _FEW_VALUES = 10, 3, 12


def bin_count(effective_rows: float) -> int:
    """Return how many bins a number gets: one for 16 rows, within fixed bounds."""
    return int(np.clip(effective_rows / 16, 32, _MOST_BINS))


def choose_axes(spec: ModelSpec, rows: LabelledBatch, total: float, unit: float) -> list[Axis]:
    """Return an axis for each number and category. `total` is the weight of all rows."""
    batch, schema = rows.batch, spec.schema

    def axis_of(feature: Feature) -> Axis:
        if feature.kind == "category":
            coded = batch.category(feature.name)
            values = sorted(compress(coded.values, coded.counts()))
            return Levels(feature.name, tuple(values), schema.target.keep_case, counts_missing=True)
        numbers = batch.number(feature.name)
        if np.isinf(numbers).any():
            batch.refuse_infinity([feature.name])
        special = tuple(spec.settings.special.get(feature.name, ()))
        axis, most = Bins(feature.name, np.zeros(0), special), bin_count(total * unit)
        with_breaks = len(schema.features) <= _MOST_FEATURES_WITH_BREAKS
        return choose_bins(axis, numbers, rows.labels, unit, most, with_breaks)

    def is_used(feature: Feature) -> bool:
        # A date's bins hold its year, and its month too until a month has come round again.
        if feature.part == "month":
            days = batch.number(feature.column)
            return bool(np.fmax.reduce(days) - np.fmin.reduce(days) > 365)
        # A text's length is part of the text's term.
        return feature.kind != "text" and feature.part not in ("year", "length")

    if is_sparse(batch.block):
        return []
    axes = map_threads(axis_of, filter(is_used, schema.features.values()), "Binning")
    codes = [
        f"{some([f'{code:.15g}' for code in axis.special])} in {axis.feature!r}"
        for axis in axes
        if isinstance(axis, Bins) and axis.special and axis.feature not in spec.settings.special
    ]
    if codes:
        notify(
            f"Taken for special codes, since they repeat and lie far from all other values: "
            f"{some(codes, joint='; ')}. Each has a bin of its own, outside the order."
        )
    return axes


def choose_bins(
    axis: Bins, values: Floats, labels: Labels, unit: float, most: int, with_breaks: bool = True
) -> Bins:
    """Return the axis with about `most` bins of equal weight, and an edge at each break."""
    ordinary = ~np.isnan(values)
    distinct, places = np.unique(values[ordinary], return_inverse=True)
    weights = labels.row_weights[ordinary] * unit
    totals = sums_at(places, weights, len(distinct))
    special = np.isin(distinct, axis.special)
    if type(axis) is Bins and not axis.special:
        special = _codes(distinct, totals)
    cuts, breaks = _cuts(totals[~special], most), np.zeros(0, np.int64)
    if with_breaks and len(cuts) > 1:
        # Of very many values, or classes, runs of neighbours are scanned.
        scanned = _cuts(totals[~special], max(_SCANNED // labels.classes, 8))
        runs = np.zeros(len(distinct), np.int64)
        runs[np.flatnonzero(~special)[scanned + 1]] = 1
        cells = np.cumsum(runs)[places] * labels.classes + labels.codes[ordinary]
        counts = sums_at(cells, weights * ~special[places], (len(scanned) + 1) * labels.classes)
        breaks = scanned[np.array(find_breaks(counts.reshape(-1, labels.classes)), np.int64) - 1]

    def edges(after: Indices) -> Floats:
        return _round_middle(distinct[~special][after], distinct[~special][after + 1])

    return replace(
        axis,
        edges=edges(np.union1d(cuts, breaks)),
        special=axis.special or tuple(distinct[special].tolist()),
        breaks=tuple(edges(breaks).tolist()),
        discrete=len(distinct) <= most,
    )


@np.errstate(all="ignore")
def _round_middle(below: Floats, above: Floats) -> Floats:
    """Return a number of few digits in the middle half of each gap, to be printed as an edge."""
    middle, digits = below / 2 + above / 2, np.ceil(-np.log10(above / 2 - below / 2))
    # Dividing by an exact power of ten gives the float that is nearest to the decimal.
    up, down = 10.0 ** digits.clip(0, 22), 10.0 ** (-digits).clip(0, 22)
    rounded = np.round(middle * up / down) * down / up
    inside = (below < rounded) & (rounded < above)
    return np.where(inside, rounded, np.where(middle > below, middle, above))


def _codes(distinct: Floats, totals: Floats) -> Flags:
    """Flag the few repeated values, such as -999, that lie far beyond all the others."""
    special = np.zeros(len(distinct), bool)
    if len(distinct) <= _FEW_VALUES:
        return special
    for order in (slice(None), slice(None, None, -1)):
        values = distinct[order] / 2  # so that no difference overflows
        for count in range(1, _MOST_CODES + 1):
            gap = abs(values[count] - values[count - 1])
            spread = abs(values[-_MOST_CODES - 1] - values[count])
            if gap > spread and totals[order][:count].min() >= _CODE_ROWS:
                special[order][:count] = True
    return special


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


def coarsen(axis: Axis, totals: Floats, most: int) -> Axis:
    """Return an axis of about `most` bins: neighbours are joined, and rare categories left out."""
    if isinstance(axis, Bins):
        breaks = axis.breaks[: most // 3]
        even = axis.edges[_cuts(totals[: axis.ranges], most - len(breaks))]
        kept = [*breaks, *axis.edges[-1:][: axis.horizon]]
        return replace(axis, edges=np.union1d(even, kept), breaks=breaks)
    assert isinstance(axis, Levels)
    if axis.groups:
        return axis
    commonest = np.sort(np.argsort(-totals[: len(axis.values)], kind="stable")[:most])
    return replace(axis, values=tuple(axis.values[at] for at in commonest))
