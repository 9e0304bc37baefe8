"""Views of a term's counts, each smoothed in its own way, and the evidence that they give.

Classes are the first axis here, so that the same formulas serve whole tables and single rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np

from pusu.core.grids import Axis, Bins, Grid
from pusu.core.records import record
from pusu.kernels.arrays import Array, Floats, divide_or_zero

_BANDWIDTHS = 0.75, 3.0  # times rows ** -1/5
_INTERACTION_BANDWIDTHS = 0.35, 1.0  # times rows ** -1/(4 + axes)
_ROWS_FOR_DETAIL = 12  # to a bin
_STEP = 0.03  # of the adaptive view, as a distance between the roots of the classes' shares
_FEW_RANGES = 16  # with more, the raw counts of a continuous number are only jagged
_INTERACTION_PSEUDO_COUNT = 4.0


@record("view")
class View:
    """Views of one `kind` have their weights drawn towards each other."""

    kind: Literal["fine", "broad", "raw", "adaptive", "category", "interaction"]
    bandwidth: float = 0.0  # in standard deviations of the rank
    pseudo_count: float = 1.0
    weight: float = 0.0
    sharp: bool = False  # it smooths across none of an axis's breaks
    step: float = 0.0  # if above 0, so large a change of the classes' shares counts as a bandwidth

    def kernels(self, grid: Grid, counts: Floats) -> list[Floats | None]:
        """Return the smoother of each axis, given the counts as classes by bins."""
        if self.step:
            return [_adaptive_smoother(grid.axes[0], counts, self.bandwidth, self.step)]
        totals = marginals(counts.sum(axis=0).reshape(grid.shape))
        return [
            smoother(*margin, self.bandwidth, self.sharp)
            for margin in zip(grid.axes, totals, strict=True)
        ]

    def evidence(self, shares: Array, joint: Array, *margins: Array) -> Array:
        """Return log(count / expected + 1), from what `smoothed_counts` gives.

        For one axis, the pseudo-count is shared out as the classes are. For an interaction it is
        shared out as the two margins would have it, so only the interaction itself remains.
        """
        expected = shares
        if margins:
            for margin in margins:
                expected = expected * (_per_share(margin, shares) + 1)
            expected /= expected.sum(axis=0)
        return np.log1p(_per_share(joint, expected * self.pseudo_count))

    def table(self, grid: Grid, counts: Floats, shares: Floats) -> Floats:
        """Return the evidence of every bin. It and `counts` are bins by classes, as in a term."""
        smoothed = smoothed_counts(grid, counts.T, self.kernels(grid, counts.T))
        return self.evidence(shares, *smoothed).T


def views_of(grid: Grid, rows: float) -> list[View]:
    """Return the views that are worth a weight, for so many effective rows."""
    ranges = max(axis.ranges if isinstance(axis, Bins) else 0 for axis in grid.axes)
    scale = rows ** (-1 / (4 + len(grid.axes)))
    if grid.is_interaction:
        fine, broad = (bandwidth * scale for bandwidth in _INTERACTION_BANDWIDTHS)
        view = View("interaction", fine, _INTERACTION_PSEUDO_COUNT, sharp=True)
        return [view, replace(view, bandwidth=broad, sharp=False)] if ranges > 2 else [view]
    if ranges <= 2:
        return [View("raw" if ranges else "category")]
    fine, broad = (bandwidth * scale for bandwidth in _BANDWIDTHS)
    (axis,), views = grid.axes, [View("fine", fine, sharp=True), View("broad", broad)]
    if rows < _ROWS_FOR_DETAIL * ranges:
        return views
    discrete = ranges <= _FEW_RANGES or (isinstance(axis, Bins) and axis.discrete)
    return [*views, View("raw") if discrete else View("adaptive", fine, step=_STEP)]


def marginals(table: Floats) -> list[Floats]:
    """Return the sums over all axes but one, for each axis."""
    axes = range(table.ndim)
    return [table.sum(axis=tuple(other for other in axes if other != axis)) for axis in axes]


def _adaptive_smoother(axis: Axis, counts: Floats, bandwidth: float, step: float) -> Floats | None:
    """Return a kernel that is narrow where the classes' shares change fast, and wide elsewhere."""
    totals = counts.sum(axis=0)
    pilot = _smooth(counts, [smoother(axis, totals, bandwidth, sharp=True)])
    roots = np.sqrt(divide_or_zero(pilot, pilot.sum(axis=0)))[:, : axis.missing_bin]
    return smoother(axis, totals, bandwidth, True, np.linalg.norm(np.diff(roots), axis=0) / step)


def smoother(
    axis: Axis, totals: Floats, bandwidth: float, sharp: bool, gaps: Floats | float = 0.0
) -> Floats | None:
    """Return a Gaussian kernel of peak 1 over the mid-ranks of a number's ranges.

    Missing and special values stand alone. `gaps` adds to the distance between neighbours, in
    bandwidths. None leaves every bin alone.
    """
    if not (isinstance(axis, Bins) and bandwidth):
        return None
    ordered = slice(axis.ranges)
    shares = divide_or_zero(totals[ordered], totals[ordered].sum())
    ranks = (np.cumsum(shares) - shares / 2) * np.sqrt(12) / bandwidth  # of unit variance, scaled
    if sharp and axis.breaks:
        gaps = gaps + 10 * np.isin(axis.edges, axis.breaks)
    ranks[1:] += np.cumsum(np.broadcast_to(gaps, axis.ranges - 1))
    kernel, distances = np.eye(axis.size), (ranks[:, None] - ranks).astype(np.float32)
    kernel[ordered, ordered] = np.exp(-0.5 * np.minimum(distances * distances, 100))
    return kernel


def smoothed_counts(grid: Grid, counts: Floats, kernels: Sequence[Floats | None]) -> list[Floats]:
    """Return the smoothed counts and, for an interaction, the margins that it is judged against:
    that of its last axis, and that of the others together.

    All have the shape of `counts`, (..., bins). A row adds its whole weight to its bin in each.
    """
    joint = counts.reshape(-1, *grid.shape)
    if not grid.is_interaction:
        return [_smooth(joint, kernels).reshape(counts.shape)]
    others = _smooth(joint.sum(axis=-1), kernels[:-1])
    last = _smooth(joint.sum(axis=tuple(range(1, len(kernels)))), kernels[-1:])
    tables = (
        _smooth(joint, kernels),
        np.repeat(others, grid.shape[-1]),
        np.tile(last, grid.size // grid.shape[-1]),
    )
    return [table.reshape(counts.shape) for table in tables]


def _smooth(counts: Floats, kernels: Sequence[Floats | None]) -> Floats:
    for axis, kernel in enumerate(kernels, 1):
        if kernel is not None:
            counts = (counts.swapaxes(axis, -1) @ kernel).swapaxes(axis, -1)
    return counts


def _per_share(counts: Array, shares: Array) -> Array:
    return counts / np.where(shares > 0, shares, 1)  # a class with no share has no count
