"""A mixture's components, as total probability needs them: each term's mean and variance in each.

They are worked out from the model's counts as they are now, so they follow every update.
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
    moments: Floats  # terms by (each class's mean, and then the variance) by components

    def costs_of_fixing(self, baseline: Floats, fixed: Floats) -> Floats:
        """Estimate for each term what its `fixed` evidence costs, in place of averaging over it.

        The cost is the share by which the Brier score rises. The components stand in for rows, and
        the average comes from regressing the term on the sum of the other terms.
        """
        shares, means, variances = np.exp(self.logs[0]), self.moments[:, :-1], self.moments[:, -1]
        others = means.sum(axis=0) - means

        def covariance(one: Floats, other: Floats) -> Floats:
            return _product(one, other) @ shares - _product(one @ shares, other @ shares)

        spread = covariance(others, others) + (variances.sum(axis=0) - variances) @ shares
        slopes = divide_or_zero(covariance(means, others), spread)
        left = covariance(means, means) + variances @ shares - slopes**2 * spread
        guesses = (means - slopes[:, None, None] * others) @ shares
        known = baseline + others.swapaxes(1, 2)
        averaged = known + guesses[:, None] + slopes[:, None, None] * others.swapaxes(1, 2)
        right = softmax(averaged / np.sqrt(1 + np.pi / 8 * left.clip(0))[:, None, None])
        errors = (softmax(known + fixed[:, None]) - right) ** 2
        return divide_or_zero(errors.sum(axis=2) @ shares, (right - right**2).sum(axis=2) @ shares)


def _product(one: Floats, other: Floats) -> Floats:
    """Return the mean product of two log odds, from centred evidence with classes on axis 1."""
    return (one * other).sum(axis=1) * 2 / max(one.shape[1] - 1, 1)


def components_of(
    mixture: Mixture, stats: BinCounts, table: Floats, weights: Floats, baseline: Floats | None
) -> Components:
    """Return the components for a lookup `table` and the classes' `weights`.

    Given the `baseline`, the means are shifted so that a row of nothing known gets the base rate.
    """
    layout, totals = stats.layout, stats.counts.sum(axis=1)
    counts, shares = _with_other_classes(mixture, stats, weights)
    coarse_totals = mixture.totals(layout, totals)
    lifts = mixture.lifts(counts, coarse_totals)
    fine_lifts = {
        axis.key: (lifts[span], mixture_bins(layout.axes[axis.key], axis))
        for axis, span in zip(mixture.axes, mixture.spans, strict=True)
    }
    moments, overall = np.zeros((2, len(layout.grids), len(weights) + 1, len(shares)))
    for at, grid in enumerate(layout.grids):
        evidence = table[layout.span(at)]
        masses = _masses(grid, layout, totals, fine_lifts, len(shares))
        moments[at] = overall[at] = _moments(evidence, masses)
        if len(grid.features) == 1 and masses[grid.axes[0].missing_bin].any():
            masses[grid.axes[0].missing_bin] = 0  # a value that is not known is still a value
            moments[at] = _moments(evidence, masses)
    if baseline is not None:
        rates, rounds = weights / weights.sum(), mixture.calibration_rounds
        shift = _calibration(baseline, overall.sum(axis=0), shares, rates, rounds)
        variances = moments[:, -1:]
        moments[:, :-1] += shift[:, None] * divide_or_zero(variances, overall[:, -1].sum(axis=0))
    lifts = mixture.lifts(mixture.blurred(counts, coarse_totals), coarse_totals)
    return Components(
        *_informants(mixture, layout, lifts, coarse_totals, shares), transpose_aligned(moments.T)
    )


def _with_other_classes(
    mixture: Mixture, stats: BinCounts, weights: Floats
) -> tuple[Floats, Floats]:
    """Return the components' counts and shares, with one more for the classes that none holds."""
    held = mixture.class_counts.sum(axis=0, dtype=np.float64)
    counts, sizes = (
        mixture.counts.astype(np.float64),
        mixture.class_counts @ divide_or_zero(weights, held),
    )
    if rest := weights[held == 0].sum():
        totals = mixture.totals(stats.layout, stats.counts[:, held == 0].sum(axis=1))
        counts, sizes = np.column_stack([counts, totals * mixture.unit]), np.append(sizes, rest)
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
        coarse, bins = lifts[axis.key]
        if not grid.is_interaction:
            return coarse[bins]
        sums, sizes = np.zeros((axis.size, components)), np.zeros((axis.size, 1))
        targets = np.maximum(layout.bin_maps[axis][:-1], -1)
        for values, out in ((coarse[bins], sums), (np.ones((len(bins), 1)), sizes)):
            loops.sum_dense(values, targets, totals[layout.spans[axis.key,]], np.nan, out)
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
    shift, step = np.zeros(len(rates)), np.sqrt(1 + np.pi / 8 * moments[-1].min())
    first = np.zeros((1, 1), np.int32)
    for _ in range(rounds):
        stated = (baseline + shift)[None]
        loops.average_softmax(first, first == 0, np.log(shares)[None], moments[None], stated)
        ratios = divide_or_zero(rates, stated[0])
        shift += step * np.log(np.where(ratios > 0, ratios, 1))
    return shift


def _informants(
    mixture: Mixture, layout: GridLayout, lifts: Floats, totals: Floats, shares: Floats
) -> tuple[dict[int, Codes], Floats]:
    """Return the variables that move the posterior, and the table of `logs` that they read."""
    places = {key: at for at, key in enumerate(layout.axes)}
    informants, table = {}, [shares]
    for axis, span in zip(mixture.axes, mixture.spans, strict=True):
        if set(axis.features).isdisjoint(mixture.silent):
            present = totals[span].copy()
            present[axis.missing_bin] *= len(axis.features) > 1
            unknown = present @ lifts[span] / present.sum() if present.any() else 1 + 0 * shares
            bins = np.append(mixture_bins(layout.axes[axis.key], axis), np.int32(axis.size + 1))
            informants[places[axis.key]] = bins + np.int32(len(table))
            table += [*lifts[span], unknown]
    return informants, transpose_aligned(np.log(table).T)
