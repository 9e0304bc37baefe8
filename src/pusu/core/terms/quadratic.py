"""The logarithm of a normal density."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pusu.core.batch import Batch
from pusu.core.formula import MISSING, Formula, apply, distance, flushed, numbers, safe_sizes, where
from pusu.core.records import record
from pusu.core.terms.base import LARGEST_EVIDENCE, Term
from pusu.kernels import loops, row_chunks
from pusu.kernels.arrays import Array, Floats, Indices

_LARGEST_ROOT = 1e153  # of a product that stays finite


def read_values(batch: Batch, names: Sequence[str], log: bool) -> Array:
    """Return the named columns as a dense matrix, or their logarithms if `log`."""
    matrix = batch.dense(names)
    if not log:
        return matrix
    if (matrix <= 0).any():
        rule = "lognormal needs values above 0. Try gaussian or kernel for this column."
        batch.refuse(names, lambda values: values <= 0, rule)
    return np.log(matrix, dtype=np.float64)


@record("quadratic")
class Quadratic(Term):
    """offset - ((x - mean) * scale)², each of shape (classes, columns); of log x if `log`."""

    names: Sequence[str]
    mean: Floats
    scale: Floats
    offset: Floats
    log: bool = False

    @property
    def parts(self) -> Sequence[str]:
        return self.names

    def add_scores(self, batch: Batch, scores: Floats, exact: bool = False) -> None:
        if exact and self.log:
            return super().add_scores(batch, scores, exact)
        values = read_values(batch, self.names, self.log)
        # Below this, a sum has lost the digits that tell the classes apart.
        floor = -1e5 - 10 * len(self.names)
        far = loops.add_quadratic(values, self.mean, self.scale, self.offset, floor, scores)
        if far is not None:
            for rows in row_chunks(len(far), (1 << 18) // self.mean.size):
                scores[far[rows]] += self.evidence(batch[far[rows]], exact).sum(axis=1)
        return None

    @np.errstate(over="ignore", invalid="ignore")
    def evidence(self, batch: Batch, exact: bool = False) -> Floats:
        values = read_values(batch, self.names, self.log).astype(np.float64)
        if np.isinf(values).any():
            batch.refuse_infinity(self.names)
        evidence = self.offset.T - ((values[:, :, None] - self.mean.T) * self.scale.T) ** 2
        if not exact:
            for _ in range(2):  # rounding or overflow may have hidden the best class at first
                evidence = self._against(values, np.nan_to_num(evidence).argmax(axis=2))
        elif self.log:
            evidence -= values[:, :, None]  # the density of x is that of log x, over x
        evidence[np.isnan(values)] = 0
        return evidence

    def _against(self, values: Floats, best: Array) -> Floats:
        """Return the evidence less that of the `best` class, for each row and column.

        It uses a² - b² = (a - b)(a + b), which keeps the digits that a subtraction would lose.
        """
        columns = np.arange(len(self.names))
        mean = self.mean[best, columns][:, :, None]
        scale = self.scale[best, columns][:, :, None]
        offset = self.offset[best, columns][:, :, None]
        away = values[:, :, None] - mean
        gap = away * (self.scale.T - scale) + (mean - self.mean.T) * self.scale.T
        evidence = self.offset.T - offset - gap * (gap + 2 * away * scale)
        return np.nan_to_num(evidence).clip(-LARGEST_EVIDENCE, LARGEST_EVIDENCE)

    def formulas(self) -> list[tuple[str, Formula]]:
        return [(name, self._formula(at)) for at, name in enumerate(self.names)]

    def _formula(self, at: int) -> Formula:
        """Describe one column against the class that fits best, as `_against` does."""
        name = self.names[at]
        scales = self.scale[:, at]
        offsets = self.offset[:, at]
        value = numbers(name)
        if self.log:
            logarithm = where(value > 0, apply("ln", value), MISSING)
            value = logarithm.refusing(value <= 0).named("log", name)
        sizes = safe_sizes(scales, _LARGEST_ROOT)
        means = flushed(self.mean[:, at], sizes[0])
        alone = Quadratic([name], means[:, None], scales[:, None], offsets[:, None])
        edges, best = alone._best_classes()
        piece = value.bin(edges).named("piece", name)
        mean = piece.pick(means[best], exactly=True).named("mean")
        scale = piece.pick(scales[best], exactly=True).named("scale")
        away = distance(value, mean, sizes)
        shift = (mean - means) * scales
        squares = (shift - away * (scale - scales)) * (shift + away * (scale + scales))
        evidence = apply("-", offsets, squares).clip(-LARGEST_EVIDENCE, LARGEST_EVIDENCE)
        return where(value.is_missing(), 0.0, evidence)

    def _best_classes(self) -> tuple[Floats, Indices]:
        """Find where the best class of the one column changes, and which it is in each stretch."""

        def best_at(values: Floats) -> Indices:
            return self.evidence(Batch.of_matrix(values[:, None], self.names))[:, 0].argmax(axis=1)

        far = 10.0 ** np.arange(-100, 140, 2)
        points: Floats = np.unique(np.concatenate([-far, far, self.mean[:, 0]]))
        best = best_at(points)
        # A class that is nearly the best serves as well, so the edges need not be exact.
        for _ in range(40):
            changes = np.flatnonzero(np.diff(best)) + 1
            middles = (points[changes - 1] + points[changes]) / 2
            points = np.insert(points, changes, middles)
            best = np.insert(best, changes, best_at(middles))
        changes = np.flatnonzero(np.diff(best)) + 1
        return points[changes], best[np.append(0, changes)]
