"""Fitting the mixture by EM, on a few thousand of the sample's rows."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Labels
from pusu.core.fingerprints import fingerprints
from pusu.core.grids import Axis, Bins, Cross
from pusu.core.stats import BinCounts, g_statistic
from pusu.kernels import NO_THRESHOLD, loops
from pusu.kernels.arrays import Codes, Floats, divide_or_zero, sums_at
from pusu.tuned.binning import coarsen
from pusu.tuned.sample import TuningSample
from pusu.tuned.unknowns import Mixture

_MOST_AXES, _RANGES, _LEVELS = 64, 16, 24
_MOST_ROWS, _ROUNDS = 3000, 5
_COMPONENTS_A_CLASS, _MOST_COMPONENTS = 16, 64
_MOST_LOGITS, _MOST_MOMENTS = 1024, 1 << 21  # for each row that is scored, and in all
_LABEL_WEIGHT = 5  # as so many columns, so that most components are of one class
_INDEPENDENT_AXES = 28  # more repeat each other, so they count as so many when rows are assigned
_MOST_COPIES = 3
_FEWEST_ROWS = 5  # of a component, so that none shows a row


class _Patterns(NamedTuple):
    """Distinct rows, in an order that looks random and depends on nothing but their values."""

    bins: Codes  # axes by rows
    codes: Codes
    weights: Floats
    each: Floats  # the weight of one observation, or of all its copies


def fit_mixture(stats: BinCounts, sample: TuningSample, labels: Labels) -> Mixture:
    """Fit the components by EM. With too few variables or rows, the mixture is empty."""
    unit = sample.unit
    classes = labels.classes
    blank = Mixture.empty(classes, unit)
    most = min(_MOST_LOGITS // classes, _MOST_MOMENTS // (len(stats.layout.grids) * classes + 1))
    if most < 2 or len(axes := _choose_axes(stats)) < 2:
        return blank
    mixture = replace(blank, axes=axes)
    bins = np.array([sample.encoded.axis_bins(axis) for axis in axes])
    bins = np.where(bins < 0, np.array([[axis.size] for axis in axes], np.int32), bins)
    patterns = _draw_patterns(bins, labels, sample.observation_weights, unit)
    most = min(most, max(_COMPONENTS_A_CLASS * classes, 3 * len(axes) // 2), _MOST_COMPONENTS)
    size = int(min(most, np.sqrt(2 * patterns.weights.sum()), len(patterns.codes)))
    totals = mixture.totals(stats.layout, stats.counts.sum(axis=1))
    counts = _expectation_maximisation(mixture, patterns, totals, size, classes).astype(np.float32)
    if counts.shape[1] < 2:
        return blank
    return replace(mixture, counts=counts[:-classes], class_counts=counts[-classes:].T.copy())


def _choose_axes(stats: BinCounts) -> tuple[Axis, ...]:
    """Return coarse axes for the variables, or for those that say most of the class."""
    layout = stats.layout
    counts = {axis: stats.counts[layout.spans[key,]] for key, axis in layout.axes.items()}

    def excess(axis: Axis) -> float:
        by_bin = counts[axis]
        shares = divide_or_zero(by_bin.sum(axis=0), by_bin.sum())
        return round(g_statistic(by_bin, shares) - by_bin.any(axis=1).sum() * (len(shares) - 1), 6)

    axes = [axis for axis in counts if not isinstance(axis, Cross)]
    if len(axes) > _MOST_AXES:
        axes = sorted(axes, key=excess, reverse=True)[:_MOST_AXES]
    return tuple(
        coarsen(axis, counts[axis].sum(axis=1), _RANGES if isinstance(axis, Bins) else _LEVELS)
        for axis in axes
    )


def _draw_patterns(
    bins: Codes, labels: Labels, observation_weights: Floats, unit: float
) -> _Patterns:
    """Draw by priority sampling (Duffield, Lund and Thorup, 2007), favouring rare classes."""
    prints = fingerprints([labels.codes, *bins], len(labels.codes))
    prints, rows, places = np.unique(prints, return_index=True, return_inverse=True)
    weights = sums_at(places, labels.row_weights, len(rows))
    each = sums_at(places, labels.row_weights * observation_weights, len(rows)) / weights
    # A row that is copied very often would make up most of any component that it joined.
    capped = np.minimum(each, _MOST_COPIES * np.median(each))
    weights, each = weights * capped / each, capped
    favour = weights / np.sqrt(labels.totals[labels.codes[rows]])
    keys = (prints + 1.0) / favour
    order = np.argsort(keys, kind="stable")
    kept, boost = order[:_MOST_ROWS], 1.0
    if len(order) > _MOST_ROWS:
        boost = np.maximum(2.0**64 / keys[order[_MOST_ROWS]] / favour[kept], 1)
    scale = boost * unit * weights[kept].sum() / (weights[kept] * boost).sum()
    rows = rows[kept]
    return _Patterns(
        bins.take(rows, 1), labels.codes[rows], weights[kept] * scale, each[kept] * scale
    )


def _expectation_maximisation(
    mixture: Mixture, patterns: _Patterns, totals: Floats, size: int, classes: int
) -> Floats:
    """Return the counts of the bins and then of the classes, by component.

    Each component starts from one row. Those that end with too few are dropped.
    """
    bins, weights = np.vstack([patterns.bins, patterns.codes]), patterns.weights
    starts = np.append(mixture.starts, mixture.starts[-1] + classes)
    class_shares = sums_at(patterns.codes, weights, classes)[:, None] / weights.sum()
    counts = np.zeros((starts[-1], size))
    counts[bins[:, :size] + starts[:-1, None], np.arange(size)] = 1
    for _ in range(_ROUNDS):
        by_class = counts[-classes:] + mixture.pseudo_count * class_shares + 1e-9
        sizes = by_class.sum(axis=0)
        logs = np.vstack(
            [
                np.log(mixture.lifts(mixture.blurred(counts[:-classes], totals), totals)),
                _LABEL_WEIGHT * np.log(by_class / sizes) + np.log(sizes),
                np.zeros(len(sizes)),
            ]
        )
        posterior = np.zeros((len(weights), len(sizes)))
        loops.add_lookups(bins.T, starts, logs * min(_INDEPENDENT_AXES / len(bins), 1), posterior)
        loops.softmax(posterior)
        counts = np.zeros((starts[-1], len(sizes)))
        for axis_bins, start, stop in zip(bins, starts, starts[1:], strict=False):
            loops.sum_dense(posterior, axis_bins, weights, NO_THRESHOLD, counts[start:stop])
        sizes = counts[-classes:].sum(axis=0)
        squares = np.einsum("r,rk->k", weights * patterns.each, posterior)
        # Kish's effective number of rows, so that copies of one row count once.
        counts = counts.compress(sizes**2 > (_FEWEST_ROWS - 0.01) * squares, axis=1)
        if counts.shape[1] < 2:
            break
    return counts
