"""Ratios and differences of numbers that repeat each other.

What one such number says beyond the other is finer than any grid of the two, so it is counted as
a variable of its own.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pusu.core.batch import Batch
from pusu.core.grids import Axis, Bins, Contrast, Grid
from pusu.kernels.arrays import Floats
from pusu.tuned.constants import constants
from pusu.tuned.design import Design
from pusu.tuned.screening import Binned, Screen

_MOST_PAIRS = 40  # that are tried, the most correlated first
_MOST_ROWS = 2000  # from which correlations, scales and edges are estimated


def find_contrasts(
    design: Design, screen: Screen, variables: Sequence[Axis], most: int
) -> list[Contrast]:
    """Return up to `most` contrasts that explain the model's errors, as yet without edges."""
    bins = constants().screen_bins
    numbers = [axis for axis in variables if isinstance(axis, Bins) and axis.ranges >= bins]
    if len(numbers) < 2:
        return []
    rows = design.examples.rows
    sampled = design.sample.rows.batch
    batch = Batch(len(rows), {axis.feature: axis.values(sampled)[rows] for axis in numbers})
    few = slice(None, None, len(rows) // _MOST_ROWS + 1)
    few_rows = batch[few]

    ranks = np.array([_ranks(axis, design)[few] for axis in numbers])
    ranks /= np.linalg.norm(ranks, axis=1, keepdims=True) + 1e-300
    correlations = np.triu(ranks @ ranks.T, 1)
    strongest = np.argsort(-np.abs(correlations), axis=None, kind="stable")[:_MOST_PAIRS]
    candidates = []
    for one, other in zip(*np.unravel_index(strongest, correlations.shape), strict=True):
        if abs(correlations[one, other]) > constants().least_correlation:
            candidates += _forms(numbers[one], numbers[other], few_rows, correlations[one, other])

    def binned(contrast: Contrast) -> Binned:
        values = contrast.values(few_rows)
        values = np.sort(values[~np.isnan(values)])
        step = len(values) // bins + 1
        axis = replace(contrast, edges=np.unique(values[step::step]))
        of_rows = np.empty(batch.rows, np.int32)
        axis.fill(batch, of_rows)
        return Binned(of_rows, axis.size)

    best_forms: dict[tuple[str, ...], Contrast] = {}
    for at in screen.discoveries(screen.gains(candidates, binned)):
        best_forms.setdefault(candidates[at].features, candidates[at])
    return list(best_forms.values())[: min(most, constants().most_contrasts)]


def _ranks(axis: Bins, design: Design) -> Floats:
    """Return the examples' centred ranks, with 0 for what has no rank."""
    totals = design.terms[axis.key,].counts.sum(axis=0)[: axis.ranges]
    ranks = np.zeros(axis.size + 1)
    ranks[: axis.ranges] = np.cumsum(totals) - totals / 2 - totals.sum() / 2
    return ranks[design.bins(Grid((axis,)))]


def _forms(first: Bins, second: Bins, batch: Batch, correlation: float) -> list[Contrast]:
    """Return the ratio of two positive numbers, and their difference at one scale."""
    ratio = Contrast(
        first.feature,
        np.zeros(0),
        other=second.feature,
        codes=(tuple(first.special_bins), tuple(second.special_bins)),
    )
    difference = replace(ratio, operator="-")
    if first.horizon or second.horizon:  # of times, only their difference stays the same later on
        return [difference] if first.horizon and second.horizon else []

    both = ~np.isnan(difference.values(batch))
    if not both.any():
        return []
    low, high = _middle_span(first.values(batch)[both])
    other_low, other_high = _middle_span(second.values(batch)[both])
    forms = []
    if min(low, other_low) > 0 and correlation > 0:
        forms.append(ratio)
    if high > low and other_high > other_low:
        scale = (high - low) / (other_high - other_low)
        scale = 1.0 if 0.8 < scale < 1.25 else float(f"{scale:.2g}")  # to be read by people
        forms.append(replace(difference, scale=float(np.copysign(scale, correlation))))
    return forms


def _middle_span(values: Floats) -> tuple[float, float]:
    """Return the first and the last decile."""
    ordered = np.sort(values)
    return ordered[len(ordered) // 10], ordered[-1 - len(ordered) // 10]
