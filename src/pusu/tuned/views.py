"""The tuned model's views of a table of counts, and the evidence that they give.

Here classes are the first axis, so that the same formulas serve whole tables and single rows.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pusu.core.grids import Axis, Bins, Grid, Pair
from pusu.kernels.arrays import Array, Floats, divide_or_zero

FINE, BROAD, RAW = VIEWS = range(3)
_BANDWIDTHS = {FINE: 0.75, BROAD: 3.0}  # times rows ** -1/5
_PAIR_BANDWIDTHS = {FINE: 0.35, BROAD: 1.0}  # times rows ** -1/6
_ROWS_FOR_RAW = 12  # to a bin
_PAIR_PSEUDO_COUNT = 4


class View(NamedTuple):
    """`evidence(shares, *counts)`. A row adds its whole weight to its cell in each count."""

    evidence: Callable[..., Array]
    counts: tuple[Floats, ...]  # each classes by cells


def smoother(axis: Axis, totals: Floats, bandwidth: float) -> Floats | None:
    """A Gaussian of peak 1 over the bins' mid-ranks. Missing, and a category, stand alone."""
    if not isinstance(axis, Bins):
        return None
    shares = divide_or_zero(totals[:-1], totals[:-1].sum())
    ranks = (np.cumsum(shares) - shares / 2) * np.sqrt(12) / bandwidth  # of unit variance, scaled
    kernel, gaps = np.eye(axis.size), (ranks[:, None] - ranks).astype(np.float32)
    kernel[:-1, :-1] = np.exp(-0.5 * np.minimum(gaps * gaps, 100))
    return kernel


def _smoothed(counts: Floats, kernel: Floats | None) -> Floats:
    return counts if kernel is None else counts @ kernel


def _per_share(counts: Array, shares: Array) -> Array:
    return counts / np.where(shares > 0, shares, 1)  # a class with no share has no count


def single_evidence(shares: Array, counts: Array) -> Array:
    return np.log1p(_per_share(counts, shares))


def pair_evidence(shares: Array, both: Array, first: Array, second: Array) -> Array:
    """The interaction alone: the count against what the two features would give apart."""
    apart = shares * (_per_share(first, shares) + 1) * (_per_share(second, shares) + 1)
    return np.log1p(_per_share(both, apart) * (apart.sum(axis=0) / _PAIR_PSEUDO_COUNT))


def views_of(grid: Grid, part: int, rows: float) -> list[int]:
    """The views that are worth a weight."""
    if part >= len(grid.axes):
        pair = grid.pairs[part - len(grid.axes)]
        return [FINE, BROAD] if max(map(_bins, (pair.first, pair.second))) > 2 else [FINE]
    bins = _bins(grid.axes[part])
    return [RAW] if bins <= 2 else [FINE, BROAD, *[RAW] * (rows >= _ROWS_FOR_RAW * bins)]


def _bins(axis: Axis) -> int:
    return axis.size - 1 if isinstance(axis, Bins) else 0


def view_of(grid: Grid, table: Floats, part: int, view: int, rows: float) -> View:
    counts = table[grid.span(part)].T
    if part >= len(grid.axes):
        bandwidth = _PAIR_BANDWIDTHS[view] * rows ** (-1 / 6)
        return _pair_view(grid.pairs[part - len(grid.axes)], counts, bandwidth)
    if view != RAW:
        kernel = smoother(grid.axes[part], counts.sum(axis=0), _BANDWIDTHS[view] * rows**-0.2)
        counts = _smoothed(counts, kernel)
    return View(single_evidence, (counts,))


def _pair_view(pair: Pair, counts: Floats, bandwidth: float) -> View:
    both = counts.reshape(len(counts), pair.first.size, pair.second.size)
    first, second = both.sum(axis=2), both.sum(axis=1)
    down = smoother(pair.first, first.sum(axis=0), bandwidth)
    across = smoother(pair.second, second.sum(axis=0), bandwidth)
    both = _smoothed(both if down is None else down @ both, across)
    return View(
        pair_evidence,
        (
            both.reshape(len(counts), -1),
            np.repeat(_smoothed(first, down), pair.second.size, axis=1),
            np.tile(_smoothed(second, across), pair.first.size),
        ),
    )
