"""Finding the pairs, triples and ratios whose bins the model still gets wrong.

After Lou, Caruana, Gehrke and Hooker, 2013.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from pusu.core.grids import Axis, Bins, Grid
from pusu.core.grids.grid import GridKey
from pusu.kernels import NO_THRESHOLD, loops, map_threads, row_chunks
from pusu.kernels.arrays import Codes, Floats, Indices
from pusu.tuned.binning import coarsen
from pusu.tuned.design import Design
from pusu.tuned.weights import probabilities_and_loss

_PAIR_BINS = 32
_MOST_COUNTS = 8_000_000  # bins times classes, in all interactions
_WORTHWHILE = 0.003  # of the log loss: every term costs time in each row that is counted or scored
_WORK = 400_000_000  # additions in one round; wide tables screen only their strongest features
_CALL = 10_000  # what one candidate costs before any row is added
_MANY_ROWS = 30_000
_PARENTS = 8  # pairs from which triples are grown


class ResidualTest:
    """Tests whether the model's residuals sum to more than chance in the bins of a candidate."""

    def __init__(self, design: Design, tolerance: float) -> None:
        design.refit(tolerance)
        examples = design.examples
        probabilities, self.loss = probabilities_and_loss(design.scores, examples)
        used = slice(1, None) if examples.classes == 2 else slice(None)
        self.residuals, stated = (examples.outcomes - probabilities)[used], probabilities[used]
        each = 1 if examples.removed is None else examples.removed
        squares = self.residuals**2 * (each * examples.balanced_weights / examples.weights)
        self.variances = stated * (1 - stated)
        sums = np.vstack([self.residuals, squares, self.variances])
        self._by_row = np.ascontiguousarray((sums * examples.balanced_weights).T)
        self._rows = float(examples.weights.sum())
        self.affordable = _WORK // (self._by_row.size + _CALL)

    def __call__(self, candidates: Sequence[tuple[Grid, Sequence[Codes]]]) -> tuple[Floats, Floats]:
        """Return each candidate's gain and p-value, given the examples' bins on its axes.

        The squared residuals are summed over bins and classes, and taken for a scaled chi-square.
        A normal tail would be far too thin for so few bins.
        """
        from scipy.special import chdtrc

        def moments(chunk: slice) -> Floats:
            size = max((grid.size for grid, _ in candidates[chunk]), default=0)
            sums = np.zeros((len(candidates[chunk]), size, self._by_row.shape[1]))
            for (grid, bins), table in zip(candidates[chunk], sums, strict=True):
                loops.sum_dense(self._by_row, grid.cross(bins), None, NO_THRESHOLD, table)
            residuals, squares, variances = np.split(sums, 3, axis=2)
            observed, expected = residuals**2 / (variances + 1), squares / (variances + 1)
            return np.array([part.sum(axis=(1, 2)) for part in (observed, expected, expected**2)])

        chunks = row_chunks(len(candidates), min(2000 // self._by_row.shape[1], 32))
        total, mean, spread = np.hstack(map_threads(moments, chunks, "Finding pairs"))
        scale = np.maximum(spread, 1e-100) / np.maximum(mean, 1e-50)
        return total - mean, chdtrc(np.maximum(mean / scale, 1), total / scale)

    def discoveries(self, gains: Floats, p_values: Floats) -> Indices:
        """Return the worthwhile candidates that pass Benjamini and Hochberg's rule, the best first.

        The more of them are clearly real, the less proof the next needs.
        """
        order = np.argsort(p_values, kind="stable")
        false_share = np.clip(self._rows / 8000, 0.05, 0.3)  # a false one harms only on few rows
        passed = p_values[order] <= false_share * np.arange(1, len(order) + 1) / max(len(order), 1)
        found = order[: np.flatnonzero(passed).max(initial=-1) + 1]
        found = found[gains[found] > _WORTHWHILE * self.loss]
        return found[np.argsort(-gains[found], kind="stable")]


class InteractionSearch:
    """The search for pairs and triples. Terms share each coarse axis, which is binned once."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._coarse = cache(self._coarsened)
        self._bins = cache(lambda axis: design.sample.axis_bins(axis).take(design.examples.rows))
        self._gains: dict[GridKey, float] = {}  # of the pairs that were taken
        # By the number of axes: a term's bins on each, and a screen's for a number and a category.
        classes = design.examples.classes
        self._room = _MOST_COUNTS // classes  # in bins
        side = (design.examples.weights.sum() / (classes - 1)) ** (1 / 3)
        self._term_bins = {
            2: _PAIR_BINS,
            3: int(np.clip(0.6 * side, 12 if classes == 2 else 8, 20)),
        }
        self._screen_bins = {2: (8 if side > 24 else 6, 12), 3: (6 if side > 24 else 4, 8)}

    def _coarsened(self, key: Hashable, bins: int, levels: int) -> Axis:
        single = self._design.terms[key,]
        (axis,) = single.grid.axes
        return coarsen(axis, single.counts.sum(axis=0), bins if isinstance(axis, Bins) else levels)

    def _screened(self, key: GridKey, order: int) -> tuple[Grid, list[Codes]]:
        """Return a candidate's coarse grid for the test, and the examples' bins on its axes."""
        axes = tuple(self._coarse(k, *self._screen_bins[order]) for k in key)
        return Grid(axes), list(map(self._bins, axes))

    def find(self, test: ResidualTest, most: int) -> list[Grid]:
        """Return up to `most` new pairs and triples, the most promising first."""
        design, affordable = self._design, max(int(np.sqrt(2 * test.affordable)), 16)
        joinable = {(axis.key,) for axis in design.joinable[:affordable]}
        singles = (key for key in design.terms if key in joinable)
        variables = [key[0] for key in singles if np.ptp(self._screened(key, 2)[1][0])]
        pairs = [pair for pair in combinations(variables, 2) if pair not in design.terms]
        gains, p_values = test([self._screened(pair, 2) for pair in pairs])
        found = self._triples(test, variables, dict(zip(map(frozenset, pairs), gains, strict=True)))
        # What one column's residuals would gain is the correction's to take, given rows enough.
        # On few rows a pair that takes it still pays, since it widens the correction's prior.
        single_gains, _ = test([self._screened((variable,), 2) for variable in variables])
        share = min(design.examples.weights.sum() / _MANY_ROWS, 1)
        inherited = dict(zip(variables, share * single_gains.clip(0), strict=True))
        gains -= [inherited[one] + inherited[other] for one, other in pairs]
        found |= {pairs[at]: gains[at] for at in test.discoveries(gains, p_values)}
        grids = []
        for key in sorted(found, key=lambda key: -found[key])[:most]:
            size = self._term_bins[len(key)]
            grid = Grid(tuple(self._coarse(variable, size, size) for variable in key))
            if grid.size <= self._room:
                grids.append(grid)
                self._room -= grid.size
                self._gains |= {key: found[key]} if len(key) == 2 else {}
        return grids

    def _triples(
        self, test: ResidualTest, variables: Sequence[Hashable], pair_gains: Mapping[Any, float]
    ) -> dict[GridKey, float]:
        """Return the gains of the triples that grow from the strongest pairs taken so far."""
        known, triples = set(map(frozenset, self._design.terms)), []
        for pair in sorted(self._gains, key=lambda pair: -self._gains[pair])[:_PARENTS]:
            for third in variables:
                if (members := frozenset((*pair, third))) not in known:
                    known.add(members)
                    triples.append((*pair, third))
        gains, p_values = test([self._screened(triple, 3) for triple in triples])
        for at, triple in enumerate(triples):  # what one of its pairs would gain is not its own
            gains[at] -= max(0, *(pair_gains.get(frozenset(p), 0) for p in combinations(triple, 2)))
        return {triples[at]: gains[at] for at in test.discoveries(gains, p_values)}
