"""Finding the pairs of features whose joint cells the model still gets wrong.

After Lou, Caruana, Gehrke and Hooker, 2013.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from pusu.core.grids import Axis, Bins, Pair
from pusu.kernels import NO_THRESHOLD, loops, map_threads, row_chunks
from pusu.kernels.arrays import Floats, Indices
from pusu.tuned.bins import coarsen
from pusu.tuned.design import Evidence

_SCREEN_BINS, _SCREEN_LEVELS, _PAIR_CELLS = 6, 12, 32
_WORTHWHILE = 0.003  # of the log loss: every pair costs time in each row that is counted or scored
_WORK = 400_000_000  # additions in one round; wide tables screen only their strongest features
_CALL = 10_000  # what one candidate costs before any row is added


def _coarse(evidence: Evidence, part: int, most: int) -> Axis:
    totals = evidence.counted.counts[evidence.grid.span(part)].sum(axis=1)
    return coarsen(evidence.grid.axes[part], totals, most)


def _residual_sums(evidence: Evidence, chances: Floats) -> Floats:
    """For each row: its residuals, their squares, and the variances that are expected."""
    examples = evidence.examples
    used = slice(1, None) if examples.classes == 2 else slice(None)
    residuals, chances = (examples.outcomes - chances)[used], chances[used]
    each = 1 if examples.removed is None else examples.removed
    squares = residuals**2 * (each * examples.influence / examples.weights)
    sums = np.vstack([residuals, squares, chances * (1 - chances)]) * examples.influence
    return np.ascontiguousarray(sums.T)


def _excess(observed: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """For each candidate, over its cells and classes: the gain, and the chance of one as large.

    The sum is taken for a scaled chi-square. A normal tail would be far too thin for so few cells.
    """
    from scipy.special import chdtrc

    total, mean, spread = (own.sum(axis=(1, 2)) for own in (observed, expected, expected**2))
    scale = np.maximum(spread, 1e-100) / np.maximum(mean, 1e-50)
    return total - mean, chdtrc(np.maximum(mean / scale, 1), total / scale)


def _discoveries(chances: Floats, rows: float) -> Indices:
    """Benjamini and Hochberg: the more pairs are clearly real, the less proof the next needs."""
    order = np.argsort(chances, kind="stable")
    false_share = np.clip(rows / 8000, 0.05, 0.3)  # a false pair does harm only on few rows
    passed = chances[order] <= false_share * np.arange(1, len(order) + 1) / len(order)
    return order[: np.flatnonzero(passed).max(initial=-1) + 1]


def find_pairs(
    evidence: Evidence, features: Sequence[int], chances: Floats, loss: float, most: int
) -> list[Pair]:
    """Up to `most` new pairs among the features, which come strongest first."""
    grid, by_row = evidence.grid, _residual_sums(evidence, chances)
    features = features[: max(int(np.sqrt(2 * _WORK / (by_row.size + _CALL))), 16)]
    cells, sizes = {}, {}
    for part in features:
        fine = grid.axes[part]
        axis = _coarse(evidence, part, _SCREEN_BINS if isinstance(fine, Bins) else _SCREEN_LEVELS)
        coarse = np.append(fine.cells_in(axis), np.int32(-1))[evidence.cells[part]]
        if coarse.min() < coarse.max():
            # So low that no sum with the other feature's cell can make it a cell.
            cells[part], sizes[part] = np.where(coarse < 0, np.int32(-10_000), coarse), axis.size
    taken = {(pair.first.feature, pair.second.feature) for pair in grid.pairs}
    candidates = [
        (one, other)
        for one, other in combinations(sorted(cells), 2)
        if (grid.axes[one].feature, grid.axes[other].feature) not in taken
    ]
    if not candidates:
        return []

    def screen(chunk: slice) -> Floats:
        sums = np.zeros((chunk.stop - chunk.start, max(sizes.values()) ** 2, by_row.shape[1]))
        for (one, other), own in zip(candidates[chunk], sums, strict=True):
            loops.sum_dense(
                by_row, cells[one] * sizes[other] + cells[other], None, NO_THRESHOLD, own
            )
        residuals, squares, variances = np.split(sums, 3, axis=2)
        return np.column_stack(_excess(residuals**2 / (variances + 1), squares / (variances + 1)))

    gains, chances = np.concatenate(map_threads(screen, row_chunks(len(candidates), 32))).T
    found = _discoveries(chances, evidence.examples.weights.sum())
    found = found[gains[found] > _WORTHWHILE * loss]
    best = [candidates[at] for at in found[np.argsort(-gains[found], kind="stable")][:most]]
    # Pairs share a feature's coarse axis, so that its cells are found once.
    sides = {own.feature: own for pair in grid.pairs for own in (pair.first, pair.second)}

    def side(part: int) -> Axis:
        return sides.setdefault(grid.parts[part], _coarse(evidence, part, _PAIR_CELLS))

    return [Pair(side(one), side(other)) for one, other in best]
