"""Choosing each variable's bins."""

from __future__ import annotations

from dataclasses import replace
from itertools import compress

import numpy as np

from pusu.core.batch import LabelledBatch, Labels
from pusu.core.fitted import ModelSpec
from pusu.core.grids import Axis, Bins, Levels
from pusu.core.grids.scale import date_of_days
from pusu.core.schema import Feature
from pusu.core.spelling import same_numbers
from pusu.core.wording import some
from pusu.errors import notify
from pusu.kernels import map_threads
from pusu.kernels.arrays import Flags, Floats, Indices, is_sparse, sums_at
from pusu.tuned.breaks import find_breaks
from pusu.tuned.constants import constants

_SCANNED = 40_000  # values times classes, among which breaks are sought
_MOST_FEATURES_WITH_BREAKS = 2_000  # among more, chance alone would find some
_MOST_SPECIAL = 3  # at each end


def bin_count(observations: float) -> int:
    """Return how many bins a number gets."""
    c = constants()
    return int(np.clip(observations / c.rows_per_bin, c.fewest_bins, c.most_bins))


def choose_axes(spec: ModelSpec, rows: LabelledBatch, most_bins: int, unit: float) -> list[Axis]:
    """Return an axis for each number and category."""
    batch = rows.batch
    schema = spec.schema
    if is_sparse(batch.block):
        return []

    def is_used(feature: Feature) -> bool:
        # A date's bins hold its year, and its month too until a month has come round again.
        if feature.part == "month":
            days = np.sort(batch.number(feature.column))
            days = days[~np.isnan(days)]
            return bool(len(days) and days[-1 - len(days) // 100] - days[len(days) // 100] > 365)
        # A text's length is part of the text's term.
        return feature.kind != "text" and feature.part not in ("year", "length")

    def axis_of(feature: Feature) -> Axis:
        if feature.kind == "category":
            coded = batch.category(feature.name)
            values = sorted(compress(coded.values, coded.counts()))
            return Levels(feature.name, tuple(values), schema.target.keep_case, counts_missing=True)
        numbers = batch.number(feature.name)
        if np.isinf(numbers).any():
            batch.refuse_infinity([feature.name])
        special = tuple(spec.settings.special.get(feature.name, ()))
        axis = Bins(feature.name, np.zeros(0), special)
        with_breaks = len(schema.features) <= _MOST_FEATURES_WITH_BREAKS
        return choose_bins(axis, numbers, rows.labels, unit, most_bins, with_breaks)

    axes = map_threads(axis_of, filter(is_used, schema.features.values()), "Binning")
    _notify_special(spec, axes)
    return axes


def _notify_special(spec: ModelSpec, axes: list[Axis]) -> None:
    codes = []
    for axis in axes:
        if isinstance(axis, Bins) and axis.special and axis.feature not in spec.settings.special:
            spell = date_of_days if axis.form(spec.schema) == "date" else "{:.15g}".format
            spelled = [spell(same_numbers(code)[0]) for code in axis.special]
            codes.append(f"{some(spelled)} in {axis.feature!r}")
    if codes:
        notify(
            f"Taken for special codes, since they repeat and lie far from all other values: "
            f"{some(codes, joint='; ')}. Each has a bin of its own, outside the order."
        )


def choose_bins(
    axis: Bins, values: Floats, labels: Labels, unit: float, most: int, with_breaks: bool = True
) -> Bins:
    """Return the axis with about `most` bins of equal weight, and an edge at each break."""
    known = ~np.isnan(values)
    distinct, places = np.unique(values[known], return_inverse=True)
    weights = labels.row_weights[known] * unit
    totals = sums_at(places, weights, len(distinct))
    special = np.isin(distinct, list(axis.special_bins))
    if axis.is_column and not axis.special:
        special = _special_codes(distinct, totals)
    ordinary = distinct[~special]
    cuts = _cuts(totals[~special], most)

    breaks = np.zeros(0, np.int64)
    if with_breaks and len(cuts) > 1:
        # Of very many values, or classes, runs of neighbours are scanned.
        scanned = _cuts(totals[~special], max(_SCANNED // labels.classes, 8))
        starts_run = np.zeros(len(distinct), np.int64)
        starts_run[np.flatnonzero(~special)[scanned + 1]] = 1
        cells = np.cumsum(starts_run)[places] * labels.classes + labels.codes[known]
        counts = sums_at(cells, weights * ~special[places], (len(scanned) + 1) * labels.classes)
        breaks = scanned[np.array(find_breaks(counts.reshape(-1, labels.classes)), np.int64) - 1]

    cuts = np.union1d(cuts, breaks)
    edges = _round_middle(ordinary[cuts], ordinary[cuts + 1])
    return replace(
        axis,
        edges=edges,
        special=axis.special or tuple(distinct[special].tolist()),
        breaks=tuple(edges[np.searchsorted(cuts, breaks)].tolist()),
        discrete=len(distinct) <= most,
    )


@np.errstate(all="ignore")
def _round_middle(below: Floats, above: Floats) -> Floats:
    """Return a number of few digits in the middle half of each gap, to be printed as an edge."""
    middle = below / 2 + above / 2
    digits = np.ceil(-np.log10(above / 2 - below / 2))
    # Dividing by an exact power of ten gives the float that is nearest to the decimal.
    up = 10.0 ** digits.clip(0, 22)
    down = 10.0 ** (-digits).clip(0, 22)
    rounded = np.round(middle * up / down) * down / up
    inside = (below < rounded) & (rounded < above)
    return np.where(inside, rounded, np.where(middle > below, middle, above))


def _special_codes(distinct: Floats, totals: Floats) -> Flags:
    """Flag the few repeated values, such as -999, that lie further off than the others span."""
    special = np.zeros(len(distinct), bool)
    if len(distinct) <= 4 * _MOST_SPECIAL:
        return special
    for from_end in (slice(None), slice(None, None, -1)):
        values = distinct[from_end] / 2  # so that no difference overflows
        for count in range(1, _MOST_SPECIAL + 1):
            gap = abs(values[count] - values[count - 1])
            span = abs(values[-_MOST_SPECIAL - 1] - values[count])
            if gap > span and totals[from_end][:count].min() >= constants().special_rows:
                special[from_end][:count] = True
    return special


def _cuts(weights: Floats, most: int) -> Indices:
    """Return the values after which to cut. One that would fill a bin has one to itself."""
    if len(weights) <= most:
        return np.arange(len(weights) - 1)
    total = weights.sum()
    is_heavy = weights >= total / most
    heavy = np.flatnonzero(is_heavy)
    light = np.cumsum(np.where(is_heavy, 0, weights))
    # A column that is mostly one value still needs few bins for its few other rows.
    bins = max(min(most - len(heavy), round(2 * most * light[-1] / total)), 1)
    even = np.searchsorted(light, np.arange(1, bins) * light[-1] / bins * (1 - 1e-12))
    cuts = np.unique(np.concatenate([even, heavy, heavy - 1]))
    return cuts[(cuts >= 0) & (cuts < len(weights) - 1)]


def coarsen(axis: Axis, totals: Floats, most: int) -> Axis:
    """Return an axis of about `most` bins: neighbours are joined, and rare categories left out."""
    if isinstance(axis, Bins):
        breaks = axis.breaks[: most // 3]
        even = axis.edges[_cuts(totals[: axis.ranges], most - len(breaks))]
        kept = [*breaks, axis.edges[-1]] if axis.horizon else breaks
        return replace(axis, edges=np.union1d(even, kept), breaks=breaks)
    assert isinstance(axis, Levels)
    if axis.groups:
        return axis
    commonest = np.sort(np.argsort(-totals[: len(axis.values)], kind="stable")[:most])
    return replace(axis, values=tuple(axis.values[at] for at in commonest))
