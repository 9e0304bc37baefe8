"""A mixture's components, as the average needs them: each term's mean and variance in each.

They are worked out from the model's counts as they are now, so they follow every update.
Moments are arrays of (each class's mean, and then the variance) by components.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from pusu.core.grids import Axis, Grid, GridLayout
from pusu.core.stats import BinCounts
from pusu.kernels import loops, transpose_aligned
from pusu.kernels.arrays import Codes, Floats, divide_or_zero, softmax
from pusu.tuned.unknowns.mixture import Mixture, mixture_bins


class Components(NamedTuple):
    """A row's log posterior is the first row of `logs` plus one more for each informant."""

    informants: dict[int, Codes]  # by variable: the row of `logs` for each bin, then for unknown
    logs: Floats  # by component: its log share, and then each log P(bin | component) / P(bin)
    moments: Floats  # by term

    def costs_of_fixing(self, baseline: Floats, fixed: Floats) -> Floats:
        """Estimate for each term what its `fixed` evidence costs, in place of averaging over it.

        The cost is the share by which the Brier score rises. The components stand in for rows, and
        the average comes from regressing the term on the sum of the other terms.
        """
        shares = np.exp(self.logs[0])
        means = self.moments[:, :-1]
        variances = self.moments[:, -1]
        other_means = means.sum(axis=0) - means
        other_variances = variances.sum(axis=0) - variances

        def covariance(one: Floats, other: Floats) -> Floats:
            return _product(one, other) @ shares - _product(one @ shares, other @ shares)

        # A variance over all rows is that between the components plus that within them.
        own_variance = covariance(means, means) + variances @ shares
        other_variance = covariance(other_means, other_means) + other_variances @ shares
        slopes = divide_or_zero(covariance(means, other_means), other_variance)
        unexplained = (own_variance - slopes**2 * other_variance).clip(0)
        intercepts = (means - slopes[:, None, None] * other_means) @ shares

        # From here on, arrays are terms by components by classes.
        others = other_means.swapaxes(1, 2)
        known = baseline + others
        regressed = known + intercepts[:, None] + slopes[:, None, None] * others
        averaged = softmax(regressed / _spread(unexplained)[:, None, None])
        with_fixed = softmax(known + fixed[:, None])
        added_error = ((with_fixed - averaged) ** 2).sum(axis=2) @ shares
        brier_score = (averaged - averaged**2).sum(axis=2) @ shares
        return divide_or_zero(added_error, brier_score)


def _spread(variance: Floats) -> Floats:
    """Return what a normal logit's mean is divided by, to average its probability (MacKay)."""
    return np.sqrt(1 + np.pi / 8 * variance)


def _product(one: Floats, other: Floats) -> Floats:
    """Return the mean product of two log odds, from centred evidence with classes on axis 1."""
    return (one * other).sum(axis=1) * 2 / max(one.shape[1] - 1, 1)


def is_column(grid: Grid) -> bool:
    """Return whether a term is a column's own, and no ratio, pair or cross."""
    return grid.key == (grid.axes[0].feature,)


def components_of(
    mixture: Mixture, stats: BinCounts, table: Floats, weights: Floats, baseline: Floats | None
) -> Components:
    """Return the components for a lookup `table` and the classes' `weights`.

    Given the `baseline`, the means are shifted so that a row of nothing known gets the base rate.
    """
    layout = stats.layout
    totals = stats.counts.sum(axis=1)
    coarse_totals = mixture.totals(layout, totals)
    counts, shares = _with_other_classes(mixture, stats, weights)
    lifts = mixture.lifts(counts, coarse_totals)
    fine_lifts = {
        axis.key: (lifts[span], mixture_bins(layout.axes[axis.key], axis))
        for axis, span in zip(mixture.axes, mixture.spans, strict=True)
    }

    # A value that is not known is still a value, so `moments` leaves out a column's blanks.
    with_blanks = np.zeros((len(layout.grids), len(weights) + 1, len(shares)))
    moments = np.zeros_like(with_blanks)
    for at, grid in enumerate(layout.grids):
        evidence = table[layout.span(at)]
        masses = _masses(grid, layout, totals, fine_lifts, len(shares))
        moments[at] = with_blanks[at] = _moments(evidence, masses)
        blank = grid.axes[0].missing_bin
        if is_column(grid) and masses[blank].any():
            masses[blank] = 0
            moments[at] = _moments(evidence, masses)

    if baseline is not None:
        of_all_terms = with_blanks.sum(axis=0)
        rates = weights / weights.sum()
        shift = _calibration(baseline, of_all_terms, shares, rates, mixture.calibration_rounds)
        # Each term takes a part of the shift in proportion to its variance.
        moments[:, :-1] += shift[:, None] * divide_or_zero(moments[:, -1:], of_all_terms[-1])

    blurred_lifts = mixture.lifts(mixture.blurred(counts, coarse_totals), coarse_totals)
    informants, logs = _informants(mixture, layout, blurred_lifts, coarse_totals, shares)
    return Components(informants, logs, transpose_aligned(moments.T))


def _with_other_classes(
    mixture: Mixture, stats: BinCounts, weights: Floats
) -> tuple[Floats, Floats]:
    """Return the components' counts and shares, with one more for the classes that none holds."""
    held = mixture.class_counts.sum(axis=0, dtype=np.float64)
    counts = mixture.counts.astype(np.float64)
    sizes = mixture.class_counts @ divide_or_zero(weights, held)
    if weight_of_others := weights[held == 0].sum():
        totals = mixture.totals(stats.layout, stats.counts[:, held == 0].sum(axis=1))
        counts = np.column_stack([counts, totals * mixture.unit])
        sizes = np.append(sizes, weight_of_others)
    return counts[:, sizes > 0], sizes[sizes > 0] / sizes.sum()


def _masses(
    grid: Grid,
    layout: GridLayout,
    totals: Floats,
    lifts: Mapping[Hashable, tuple[Floats, Codes]],
    components: int,
) -> Floats:
    """Return P(bin | component) up to a factor: the bin's count, times each axis's lift."""

    def lifts_on(axis: Axis) -> Floats:
        if axis.key not in lifts:
            return np.ones((axis.size, components))
        coarse_lifts, coarse_bins = lifts[axis.key]
        fine_lifts = coarse_lifts[coarse_bins]
        if not grid.is_interaction:
            return fine_lifts
        # An interaction's bin has the mean lift of the fine bins in it, weighted by their counts.
        targets = np.maximum(layout.bin_maps[axis][:-1], -1)
        fine_totals = totals[layout.spans[axis.key,]]
        sums = np.zeros((axis.size, components))
        sizes = np.zeros((axis.size, 1))
        loops.sum_dense(fine_lifts, targets, fine_totals, np.nan, sums)
        loops.sum_dense(np.ones((len(targets), 1)), targets, fine_totals, np.nan, sizes)
        return divide_or_zero(sums, sizes)

    masses = np.ones((1, components))
    for axis in grid.axes:
        masses = (masses[:, None] * lifts_on(axis)).reshape(-1, components)
    return masses * totals[layout.spans[grid.key], None]


def _moments(evidence: Floats, masses: Floats) -> Floats:
    """Return each class's mean, and then the variance of one's log odds against another."""
    shares = divide_or_zero(masses, masses.sum(axis=0))
    evidence = evidence - evidence.mean(axis=1, keepdims=True)
    means = evidence.T @ shares
    variances = _product(evidence, evidence) @ shares - _product(means.T, means.T)
    return np.vstack([means, np.maximum(variances, 0)])


def _calibration(
    baseline: Floats, moments: Floats, shares: Floats, rates: Floats, rounds: int
) -> Floats:
    """Return what must be added to every component's means for their average to be `rates`."""
    shift = np.zeros(len(rates))
    step = _spread(moments[-1].min())
    # To the kernel this is one row, whose one term is unknown and whose only logs are the shares.
    log_shares = np.log(shares)[None]
    log_rows = np.zeros((1, 1), np.int32)
    unknown = np.ones((1, 1), bool)
    for _ in range(rounds):
        predicted = (baseline + shift)[None]
        loops.average_softmax(log_rows, unknown, log_shares, moments[None], predicted)
        ratios = divide_or_zero(rates, predicted[0])
        shift += step * np.log(np.where(ratios > 0, ratios, 1))
    return shift


def _informants(
    mixture: Mixture, layout: GridLayout, lifts: Floats, totals: Floats, shares: Floats
) -> tuple[dict[int, Codes], Floats]:
    """Return the variables that move the posterior, and the table of `logs` that they read."""
    places = {key: at for at, key in enumerate(layout.axes)}
    informants = {}
    table = [shares]
    for axis, span in zip(mixture.axes, mixture.spans, strict=True):
        if not set(axis.features).isdisjoint(mixture.silent):
            continue
        # An unknown value has the mean lift of the values, among which a column's blank is not.
        weights = totals[span].copy()
        if axis.is_column:
            weights[axis.missing_bin] = 0
        lift_of_unknown = np.ones(len(shares))
        if weights.any():
            lift_of_unknown = weights @ lifts[span] / weights.sum()
        bins = np.append(mixture_bins(layout.axes[axis.key], axis), np.int32(axis.size + 1))
        informants[places[axis.key]] = bins + np.int32(len(table))
        table += [*lifts[span], lift_of_unknown]
    return informants, transpose_aligned(np.log(table).T)
