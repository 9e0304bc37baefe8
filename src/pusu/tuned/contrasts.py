"""Ratios and differences of numbers that repeat each other.

What one such number says beyond the other is finer than any grid of the two, so it is counted as
a variable of its own.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.batch import Batch
from pusu.core.grids import Bins, Contrast, Grid
from pusu.kernels.arrays import Floats
from pusu.tuned.design import Design
from pusu.tuned.interactions import ResidualTest

_CORRELATED = 0.7
_MOST_CANDIDATES = 40
_MOST_ROWS = 2000  # from which correlations and scales are estimated
_SCREEN_BINS = 8
_FEWEST_RANGES = 6
MOST_CONTRASTS = 12


def find_contrasts(design: Design, test: ResidualTest, most: int) -> list[Contrast]:
    """Return up to `most` contrasts that explain the residuals, as yet without edges."""
    numbers = [a for a in design.joinable if type(a) is Bins and a.ranges >= _FEWEST_RANGES]
    if len(numbers) < 2:
        return []
    rows = design.examples.rows
    batch = Batch(len(rows), {a.feature: a.values(design.sample.batch)[rows] for a in numbers})
    few = slice(None, None, len(rows) // _MOST_ROWS + 1)
    ranks = np.array([_ranks(axis, design)[few] for axis in numbers])
    correlations = np.triu(ranks @ ranks.T, 1)
    strongest = np.argsort(-np.abs(correlations), axis=None, kind="stable")[:_MOST_CANDIDATES]
    candidates = [
        contrast
        for one, other in zip(*np.unravel_index(strongest, correlations.shape), strict=True)
        if abs(correlation := correlations[one, other]) > _CORRELATED
        for contrast in _forms(numbers[one], numbers[other], batch[few], correlation)
    ]
    screened = []
    for contrast in candidates:
        values = contrast.values(batch[few])
        values = np.sort(values[~np.isnan(values)])
        edges = np.unique(values[len(values) // _SCREEN_BINS :: len(values) // _SCREEN_BINS + 1])
        axis, bins = replace(contrast, edges=edges), np.empty(batch.rows, np.int32)
        axis.fill(batch, bins)
        screened.append((Grid((axis,)), [bins]))
    best: dict[tuple[str, ...], Contrast] = {}
    for at in test.discoveries(*test(screened)):
        best.setdefault(candidates[at].features, candidates[at])
    return list(best.values())[: min(most, MOST_CONTRASTS)]


def _ranks(axis: Bins, design: Design) -> Floats:
    """Return the examples' ranks, centred and of length 1, with 0 for what has no rank."""
    totals = design.terms[axis.key,].counts.sum(axis=0)[: axis.ranges]
    ranks = np.zeros(axis.size)
    ranks[: axis.ranges] = np.cumsum(totals) - totals / 2 - totals.sum() / 2
    rows = design.examples.rows
    by_row = ranks[design.sample.axis_bins(axis).take(rows)]
    return by_row / (np.linalg.norm(by_row[:: len(rows) // _MOST_ROWS + 1]) or 1)


def _forms(first: Bins, second: Bins, batch: Batch, correlation: float) -> list[Contrast]:
    """Return the difference, scaled where the two spreads differ, and the ratio of positives."""
    one, other = first.values(batch), second.values(batch)
    both = ~(np.isnan(one + other) | np.isin(one, first.special) | np.isin(other, second.special))
    if not both.any():
        return []
    (low, high), (other_low, other_high) = (np.quantile(v[both], [0.1, 0.9]) for v in (one, other))
    ratio = Contrast(
        first.feature, np.zeros(0), other=second.feature, codes=(first.special, second.special)
    )
    if first.horizon or second.horizon:  # of times, only their difference stays the same later on
        return [replace(ratio, operator="-")] * (first.horizon and second.horizon)
    forms = [ratio] if min(low, other_low) > 0 and correlation > 0 else []
    if high > low and other_high > other_low:
        scale = (high - low) / (other_high - other_low)
        scale = 1.0 if 0.8 < scale < 1.25 else float(f"{scale:.2g}")
        forms.append(replace(ratio, operator="-", scale=float(np.copysign(scale, correlation))))
    return forms
