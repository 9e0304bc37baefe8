"""A term's evidence: what its smoothed counts say of each class.

    evidence_k(bin) = log(count_k(bin) / expected_k(bin) + 1)

`expected` shares a pseudo-count out among the classes. For a term of one axis it goes by the
classes' shares. For an interaction it goes by what its two margins say, so that only the
interaction itself remains.

Counts here are classes by bins.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pusu.core.grids import Axis, Bins, Grid
from pusu.kernels.arrays import Array, Codes, Floats, divide_or_zero
from pusu.tuned.constants import constants
from pusu.tuned.encoding import CountedGrid
from pusu.tuned.examples import Examples

_APART = 10  # bandwidths: across so wide a gap, nothing is smoothed


def evidence_table(grid: Grid, counts: Floats, shares: Floats, smoothed_as: Floats) -> Floats:
    """Return the evidence of every bin, with the kernels that the counts `smoothed_as` give."""
    tables = _smoothed(grid, counts, _kernels(grid, smoothed_as))
    return _evidence(shares[:, None], *tables)


def smoothed_counts(grid: Grid, counts: Floats) -> Floats:
    """Return the counts that each bin's evidence rests on."""
    return _smoothed(grid, counts, _kernels(grid, counts))[0]


def left_out_evidence(term: CountedGrid, unit: float, bins: Codes, examples: Examples) -> Array:
    """Return each example's evidence, with its row or its whole fold taken out of the counts.

    That is cross-validation at the cost of a subtraction. `bins` is one past the last for a row
    that has none. The result is `relative`.
    """
    counts = term.counts * unit
    kernels = _kernels(term.grid, counts)
    if term.fold_counts is None:
        return _without_row(_smoothed(term.grid, counts, kernels), bins, examples)
    assert examples.folds is not None
    outside = np.maximum(counts[:, None] - term.fold_counts * unit, 0)  # classes, folds, bins
    shares = divide_or_zero(outside.sum(axis=2), outside.sum(axis=(0, 2))).astype(np.float32)
    shares[:, ~shares.any(axis=0)] = 1  # a fold that holds every row gets no evidence
    places = examples.folds * (term.grid.size + 1) + bins
    by_row = [
        _padded(table).reshape(examples.classes, -1).take(places, axis=1)
        for table in _smoothed(term.grid, outside, kernels)
    ]
    return relative(_evidence(shares.take(examples.folds, axis=1), *by_row))


def relative(evidence: Array) -> Array:
    """Return each class's evidence less that of the first class, which is dropped."""
    return (evidence[1:] - evidence[0]).astype(np.float32, copy=False)


def _without_row(tables: Sequence[Floats], bins: Codes, examples: Examples) -> Array:
    """Leave each row out. Every kernel peaks at 1, so a row has its whole weight in its bin."""
    padded = [_padded(table) for table in tables]
    totals = examples.totals.astype(np.float32)[:, None]
    classes, size = padded[0].shape

    def without(bins: Array, removed: Array) -> Array:
        rest = [np.maximum(table.take(bins, axis=1) - removed, 0) for table in padded]
        return relative(_evidence((totals - removed) / totals.sum(), *rest))

    if examples.removed is not None or size * classes >= len(bins):
        return without(bins, examples.own_counts)
    # There are fewer cases of a class and a bin than there are rows, so work out each case once.
    each_class = np.repeat(np.eye(classes, dtype=np.float32), size, axis=1)
    cases = without(np.tile(np.arange(size), classes), each_class)
    return cases.take(examples.codes * size + bins, axis=1)


def _evidence(shares: Array, counts: Array, *margins: Array) -> Array:
    """Apply the formula at the top of this module."""
    if not margins:
        return np.log1p(_per(counts, shares))
    expected = shares
    for margin in margins:
        expected = expected * (_per(margin, shares) + 1)
    expected *= constants().interaction_pseudo_count / expected.sum(axis=0)
    return np.log1p(_per(counts, expected))


def _per(counts: Array, shares: Array) -> Array:
    return counts / np.maximum(shares, 1e-20)  # a class with no share has no count


def _padded(table: Floats) -> Array:
    """Return the table in single precision, with one more bin, which is empty."""
    padded = np.zeros((*table.shape[:-1], table.shape[-1] + 1), np.float32)
    padded[..., :-1] = table
    return padded


def marginals(table: Floats) -> list[Floats]:
    """Return the sums over all axes but one, for each axis."""
    axes = range(table.ndim)
    return [table.sum(axis=tuple(other for other in axes if other != axis)) for axis in axes]


def _kernels(grid: Grid, counts: Floats) -> list[Floats | None]:
    """Return the smoother of each axis. A category has none."""
    totals = counts.sum(axis=0).reshape(grid.shape)
    scale = constants().interaction_bandwidth if grid.is_interaction else constants().bandwidth
    bandwidth = scale * max(totals.sum(), 1) ** (-1 / (4 + len(grid.axes)))
    margins = zip(grid.axes, marginals(totals), strict=True)
    return [_kernel(axis, margin, bandwidth) for axis, margin in margins]


def _kernel(axis: Axis, totals: Floats, bandwidth: float) -> Floats | None:
    """Return a Gaussian of peak 1 over a number's mid-ranks, which no break is smoothed across.

    Missing and special values stand alone.
    """
    if not isinstance(axis, Bins) or axis.ranges <= 2:
        return None
    ordered = slice(axis.ranges)
    shares = divide_or_zero(totals[ordered], totals[ordered].sum())
    ranks = (np.cumsum(shares) - shares / 2) * np.sqrt(12)  # of unit variance
    positions = ranks / bandwidth
    if axis.breaks:
        positions[1:] += _APART * np.searchsorted(sorted(axis.breaks), axis.edges, "right")
    distances = (positions[:, None] - positions).astype(np.float32)
    kernel = np.eye(axis.size)
    kernel[ordered, ordered] = np.exp(-0.5 * np.minimum(distances * distances, _APART**2))
    return kernel


def _smoothed(grid: Grid, counts: Floats, kernels: Sequence[Floats | None]) -> list[Floats]:
    """Return the smoothed counts and, for an interaction, its two margins.

    Those are of its last axis, and of the others together. All have the shape of `counts`.
    """
    joint = counts.reshape(-1, *grid.shape)
    tables = [_smooth(joint, kernels)]
    if grid.is_interaction:
        others = _smooth(joint.sum(axis=-1), kernels[:-1])
        last = _smooth(joint.sum(axis=tuple(range(1, len(kernels)))), kernels[-1:])
        tables.append(np.repeat(others, grid.shape[-1]))
        tables.append(np.tile(last, grid.size // grid.shape[-1]))
    return [table.reshape(counts.shape) for table in tables]


def _smooth(counts: Floats, kernels: Sequence[Floats | None]) -> Floats:
    for axis, kernel in enumerate(kernels, 1):
        if kernel is not None:
            counts = (counts.swapaxes(axis, -1) @ kernel).swapaxes(axis, -1)
    return counts
