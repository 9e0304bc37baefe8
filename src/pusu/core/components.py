"""A mixture's components, as total probability needs them: each term's mean and variance in each.

They are worked out from the model's counts as they are now, so they follow every update.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import NamedTuple

import numpy as np

from pusu.core.grids import Axis, Grid, GridLayout
from pusu.core.mixture import Mixture, mixture_bins
from pusu.core.stats import BinCounts
from pusu.kernels import loops
from pusu.kernels.arrays import Codes, Floats, Indices, divide_or_zero, starts_of

_CALIBRATION_ROUNDS = 20


class Informant(NamedTuple):
    """A variable whose value moves the posterior. Its rows of `log_lifts` are those of `bins`,
    and then a last one for where it is unknown."""

    term: int  # the position of its single grid in the layout
    bins: Codes  # the row for each of that grid's bins, and then for none


class Components(NamedTuple):
    log_shares: Floats  # by component
    informants: list[Informant]
    starts: Indices  # of each informant's rows
    log_lifts: Floats  # log P(bin | component) / P(bin), and a last row of zeros
    moments: Floats  # terms by (each class's mean, and then the variance) by components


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
        axis.key: (lifts[span], mixture_bins(layout.axes[axis.key], axis)[:-1])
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
        shift = _calibration(baseline, overall.sum(axis=0), shares, weights / weights.sum())
        variances = moments[:, -1:]
        moments[:, :-1] += shift[:, None] * divide_or_zero(variances, overall[:, -1].sum(axis=0))
    lifts = mixture.lifts(mixture.blurred(counts, coarse_totals), coarse_totals)
    return Components(np.log(shares), *_informants(mixture, layout, lifts, coarse_totals), moments)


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
    """Return P(bin | component), but for a factor: the bin's count, times each axis's lift."""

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
    shares, classes = divide_or_zero(masses, masses.sum(axis=0)), evidence.shape[1]
    evidence = evidence - evidence.mean(axis=1, keepdims=True)
    means = evidence.T @ shares
    squares = (evidence**2).sum(axis=1) @ shares - (means**2).sum(axis=0)
    return np.vstack([means, np.maximum(squares, 0) * 2 / max(classes - 1, 1)])


def _calibration(baseline: Floats, moments: Floats, shares: Floats, rates: Floats) -> Floats:
    """Return what must be added to every component's means for their average to be `rates`."""
    shift, step = np.zeros(len(rates)), np.sqrt(1 + np.pi / 8 * moments[-1].min())
    first = np.zeros((1, 1), np.int32)
    for _ in range(_CALIBRATION_ROUNDS):
        stated = (baseline + shift)[None]
        loops.average_softmax(first, first == 0, np.log(shares)[None], moments[None], stated)
        ratios = divide_or_zero(rates, stated[0])
        shift += step * np.log(np.where(ratios > 0, ratios, 1))
    return shift


def _informants(
    mixture: Mixture, layout: GridLayout, lifts: Floats, totals: Floats
) -> tuple[list[Informant], Indices, Floats]:
    terms = {grid.key: at for at, grid in enumerate(layout.grids)}
    informants, tables = [], []
    for axis, span in zip(mixture.axes, mixture.spans, strict=True):
        if set(axis.features).isdisjoint(mixture.silent):
            present = totals[span].copy()
            present[axis.missing_bin] *= len(axis.features) > 1
            unknown = present @ lifts[span] / present.sum() if present.any() else 1 + 0 * lifts[0]
            informants.append(
                Informant(terms[axis.key,], mixture_bins(layout.axes[axis.key], axis))
            )
            tables.append(np.log(np.vstack([lifts[span], unknown])))
    starts = starts_of([len(table) for table in tables])
    return informants, starts, np.vstack([*tables, np.zeros(lifts.shape[1])])
