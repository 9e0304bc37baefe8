"""Finding the pairs of variables whose joint bins the model still gets wrong.

After Lou, Caruana, Gehrke and Hooker, 2013.
"""

from __future__ import annotations

from itertools import combinations

import numpy as np

from pusu.core.grids import Axis, Bins, Grid
from pusu.kernels import NO_THRESHOLD, loops, map_threads, row_chunks
from pusu.kernels.arrays import Floats, Indices
from pusu.tuned.binning import coarsen
from pusu.tuned.design import Design
from pusu.tuned.examples import Examples
from pusu.tuned.weights import probabilities_and_loss

_SCREEN_BINS, _SCREEN_LEVELS, _PAIR_BINS = 6, 12, 32
_WORTHWHILE = 0.003  # of the log loss: every term costs time in each row that is counted or scored
_WORK = 400_000_000  # additions in one round; wide tables screen only their strongest features
_CALL = 10_000  # what one candidate costs before any row is added


def _residual_sums(examples: Examples, probabilities: Floats) -> Floats:
    """Return, for each row, its residuals, their squares, and the variances that are expected."""
    used = slice(1, None) if examples.classes == 2 else slice(None)
    residuals, stated = (examples.outcomes - probabilities)[used], probabilities[used]
    each = 1 if examples.removed is None else examples.removed
    squares = residuals**2 * (each * examples.balanced_weights / examples.weights)
    sums = np.vstack([residuals, squares, stated * (1 - stated)]) * examples.balanced_weights
    return np.ascontiguousarray(sums.T)


def _gains_and_p_values(observed: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """Sum each candidate's squared residuals over its bins and classes, and test the sum.

    It is taken for a scaled chi-square. A normal tail would be far too thin for so few bins.
    """
    from scipy.special import chdtrc

    total, mean, spread = (part.sum(axis=(1, 2)) for part in (observed, expected, expected**2))
    scale = np.maximum(spread, 1e-100) / np.maximum(mean, 1e-50)
    return total - mean, chdtrc(np.maximum(mean / scale, 1), total / scale)


def _discoveries(p_values: Floats, rows: float) -> Indices:
    """Benjamini and Hochberg: the more pairs are clearly real, the less proof the next needs."""
    order = np.argsort(p_values, kind="stable")
    false_share = np.clip(rows / 8000, 0.05, 0.3)  # a false pair does harm only on few rows
    passed = p_values[order] <= false_share * np.arange(1, len(order) + 1) / len(order)
    return order[: np.flatnonzero(passed).max(initial=-1) + 1]


def find_pairs(design: Design, most: int) -> list[Grid]:
    """Return up to `most` new pairs, the most promising first."""
    examples = design.examples
    probabilities, loss = probabilities_and_loss(design.scores, examples)
    by_row = _residual_sums(examples, probabilities)
    screened = design.strongest[: max(int(np.sqrt(2 * _WORK / (by_row.size + _CALL))), 16)]
    bins, sizes = {}, {}
    for term in screened:
        (fine,) = term.grid.axes
        size = _SCREEN_BINS if isinstance(fine, Bins) else _SCREEN_LEVELS
        axis = coarsen(fine, term.counts.sum(axis=0), size)
        coarse = design.sample.axis_bins(axis).take(examples.rows)
        if coarse.min() < coarse.max():
            bins[fine.key], sizes[fine.key] = coarse, axis.size
    keys = [key[0] for key in design.terms if len(key) == 1 and key[0] in bins]
    candidates = [pair for pair in combinations(keys, 2) if pair not in design.terms]
    if not candidates:
        return []

    def screen(chunk: slice) -> Floats:
        sums = np.zeros((chunk.stop - chunk.start, max(sizes.values()) ** 2, by_row.shape[1]))
        for (one, other), table in zip(candidates[chunk], sums, strict=True):
            crossed = bins[one] * sizes[other] + bins[other]
            loops.sum_dense(by_row, crossed, None, NO_THRESHOLD, table)
        residuals, squares, variances = np.split(sums, 3, axis=2)
        observed, expected = residuals**2 / (variances + 1), squares / (variances + 1)
        return np.column_stack(_gains_and_p_values(observed, expected))

    gains, p_values = np.concatenate(map_threads(screen, row_chunks(len(candidates), 32))).T
    found = _discoveries(p_values, examples.weights.sum())
    found = found[gains[found] > _WORTHWHILE * loss]
    best = [candidates[at] for at in found[np.argsort(-gains[found], kind="stable")][:most]]
    # Pairs share a variable's coarse axis, so that its bins are found once.
    sides = {a.key: a for t in design.terms.values() if t.grid.is_interaction for a in t.grid.axes}

    def side(key: object) -> Axis:
        if key not in sides:
            single = design.terms[key,]
            sides[key] = coarsen(single.grid.axes[0], single.counts.sum(axis=0), _PAIR_BINS)
        return sides[key]

    return [Grid(tuple(map(side, pair))) for pair in best]
