"""Fitting the mixture of unknown columns by EM, on a few thousand of the sample's rows."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Labels
from pusu.core.fingerprints import fingerprints
from pusu.core.grids import Axis, Bins, Cross
from pusu.core.stats import BinCounts, g_statistic
from pusu.kernels import loops
from pusu.kernels.arrays import Codes, Floats, divide_or_zero, sums_at
from pusu.tuned.binning import coarsen
from pusu.tuned.constants import constants
from pusu.tuned.sample import TuningSample
from pusu.tuned.unknowns import Mixture

_MOST_AXES = 64
_MOST_LOGITS = 1024  # components times classes, for each row that is scored
_MOST_MOMENTS = 1 << 21  # components times classes times terms
_FEWEST_ROWS = 5  # of a component, so that none shows a row


class _Patterns(NamedTuple):
    """Distinct rows, in an order that looks random and depends on nothing but their values."""

    bins: Codes  # axes by rows
    codes: Codes
    weights: Floats
    observation_weights: Floats  # of one observation, with all its copies


def fit_mixture(stats: BinCounts, sample: TuningSample, labels: Labels) -> Mixture:
    """Fit the components. With too few variables or rows, the mixture is empty."""
    classes = labels.classes
    empty = Mixture.empty(classes, sample.unit)
    axes = _choose_axes(stats)
    terms = len(stats.layout.grids)
    affordable = min(_MOST_LOGITS // classes, _MOST_MOMENTS // (terms * classes + 1))
    if affordable < 2 or len(axes) < 2:
        return empty

    bins = np.array([sample.encoded.axis_bins(axis) for axis in axes])
    bins = np.where(bins < 0, np.array([[axis.size] for axis in axes], np.int32), bins)
    patterns = _draw_patterns(bins, labels, sample.observation_weights, sample.unit)
    most = constants().mixture_components
    wanted = min(max(most // 4 * classes, 3 * len(axes) // 2), most)
    components = int(min(wanted, affordable, np.sqrt(2 * patterns.weights.sum())))
    components = min(components, len(patterns.codes))
    if components < 2:
        return empty

    mixture = replace(empty, axes=axes)
    totals = mixture.totals(stats.layout, stats.counts.sum(axis=1))
    counts = _expectation_maximisation(mixture, patterns, totals, components, classes)
    if counts.shape[1] < 2:
        return empty
    counts = counts.astype(np.float32)
    return replace(mixture, counts=counts[:-classes], class_counts=counts[-classes:].T.copy())


def _choose_axes(stats: BinCounts) -> tuple[Axis, ...]:
    """Return coarse axes for the variables, or for those that say most of the class."""
    layout = stats.layout
    counts = {
        axis: stats.counts[layout.spans[key,]]
        for key, axis in layout.axes.items()
        if not isinstance(axis, Cross)
    }

    def signal(axis: Axis) -> float:
        by_bin = counts[axis]
        shares = divide_or_zero(by_bin.sum(axis=0), by_bin.sum())
        by_chance = by_bin.any(axis=1).sum() * (len(shares) - 1)
        return round(g_statistic(by_bin, shares) - by_chance, 6)  # in any order of rows

    def coarse(axis: Axis) -> Axis:
        ranges = constants().mixture_ranges
        most = ranges if isinstance(axis, Bins) else ranges * 3 // 2
        return coarsen(axis, counts[axis].sum(axis=1), most)

    axes = list(counts)
    if len(axes) > _MOST_AXES:
        axes = sorted(axes, key=signal, reverse=True)[:_MOST_AXES]
    return tuple(map(coarse, axes))


def _draw_patterns(
    bins: Codes, labels: Labels, observation_weights: Floats, unit: float
) -> _Patterns:
    """Draw by priority sampling (Duffield, Lund and Thorup, 2007), favouring rare classes."""
    keys = fingerprints([labels.codes, *bins], len(labels.codes))
    keys, rows, places = np.unique(keys, return_index=True, return_inverse=True)
    weights = sums_at(places, labels.row_weights, len(rows))
    of_one = sums_at(places, labels.row_weights * observation_weights, len(rows)) / weights
    # A row that is copied very often would make up most of any component that it joined.
    capped = np.minimum(of_one, 3 * np.median(of_one))
    weights *= capped / of_one

    favour = weights / np.sqrt(labels.totals[labels.codes[rows]])
    priorities = (keys + 1.0) / favour
    order = np.argsort(priorities, kind="stable")
    most = constants().mixture_rows
    kept = order[:most]
    scale = np.ones(len(kept))
    if len(order) > most:  # one over each pattern's chance to be drawn
        scale = np.maximum(2.0**64 / priorities[order[most]] / favour[kept], 1)
    scale *= unit * weights[kept].sum() / (weights[kept] @ scale)
    rows = rows[kept]
    return _Patterns(
        bins.take(rows, axis=1), labels.codes[rows], weights[kept] * scale, capped[kept] * scale
    )


def _expectation_maximisation(
    mixture: Mixture, patterns: _Patterns, totals: Floats, components: int, classes: int
) -> Floats:
    """Return the counts of the bins and then of the classes, by component.

    Each component starts from one row. Those that end with too few are dropped.
    """
    bins = np.vstack([patterns.bins, patterns.codes])  # the class is one more axis
    weights = patterns.weights
    starts = np.append(mixture.starts, mixture.starts[-1] + classes)
    class_shares = sums_at(patterns.codes, weights, classes)[:, None] / weights.sum()
    # Many axes repeat each other, and would make each row too sure of its component.
    temperature = max(len(bins) / constants().mixture_independent_axes, 1)

    counts = np.zeros((starts[-1], components))
    counts[bins[:, :components] + starts[:-1, None], np.arange(components)] = 1
    for _ in range(constants().mixture_rounds):
        by_class = counts[-classes:] + mixture.pseudo_count * class_shares + 1e-9
        sizes = by_class.sum(axis=0)
        of_bins = np.log(mixture.lifts(mixture.blurred(counts[:-classes], totals), totals))
        of_classes = constants().mixture_label_weight * np.log(by_class / sizes) + np.log(sizes)
        logs = np.vstack([of_bins, of_classes, np.zeros(len(sizes))]) / temperature
        posterior = np.zeros((len(weights), len(sizes)))
        loops.add_lookups(bins.T, starts, logs, posterior)
        loops.softmax(posterior)

        posterior *= weights[:, None]
        counts = np.zeros(logs.shape)
        loops.sum_by_bin(bins, starts, posterior, counts)
        counts = counts[:-1]
        # Kish's effective number of rows, so that the copies of one row count once.
        sizes = counts[-classes:].sum(axis=0)
        squares = patterns.observation_weights @ posterior
        counts = counts.compress(sizes**2 > (_FEWEST_ROWS - 0.01) * squares, axis=1)
        if counts.shape[1] < 2:
            break
    return counts
