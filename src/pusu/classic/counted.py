"""What the distributions over counts share: their statistics, and alpha."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from pusu.classic.distribution import Distribution, alpha_of
from pusu.core.batch import Batch, Labels
from pusu.core.family import Variances
from pusu.core.marginals import Marginal, Spread
from pusu.core.records import record
from pusu.core.schema import Schema
from pusu.core.settings import Settings
from pusu.core.stats import Sums, less
from pusu.core.terms import Counting, Linear
from pusu.core.terms.counting import gaps_of
from pusu.core.terms.linear import Slopes
from pusu.kernels import NO_THRESHOLD, Flag, clean_counts, sum_by_class, without_repeats
from pusu.kernels.arrays import Floats, Matrix, divide_or_zero, is_sparse


def _squares_of(matrix: Matrix) -> Matrix:
    if not is_sparse(matrix):
        return np.square(matrix, dtype=np.float64)
    matrix = without_repeats(matrix)
    squares = np.square(matrix.data, dtype=np.float64)
    return type(matrix)((squares, matrix.indices, matrix.indptr), matrix.shape)


@record()
class Counted(Distribution):
    threshold: ClassVar[float | None] = None

    counting: Counting
    alpha: float | Floats

    @classmethod
    def of(cls, names: Sequence[str], schema: Schema, settings: Settings) -> Self:
        return cls(names, Counting(cls.label, cls.threshold), alpha_of(names, schema, settings))

    def summarize(self, batch: Batch, labels: Labels) -> Sums:
        matrix = self.counting.read(batch, self.names)
        by_class = labels.codes, labels.weights, labels.classes
        sums, met = sum_by_class(matrix, *by_class, self.counting.cut)
        self.counting.check(met, batch, self.names)
        present = labels.totals[:, None]
        if met & Flag.MISSING:
            present = less(present, sum_by_class(gaps_of(matrix), *by_class)[0])
        if not np.isfinite(sums.sum()):
            rule = "its sum is too large to count. Rescale the column."
            batch.refuse(self.names, lambda values: values == np.nanmax(values), rule)
        return Sums(sums, present)

    def line(self, slopes: Floats, offsets: Floats | None = None) -> Variances:
        """Return what sums offset + slope × x over filled cells. Both are classes by columns."""
        counting = replace(self.counting, allows_missing=True)
        offset = None if offsets is None else Slopes(offsets)
        line = Linear(self.names, counting, Slopes(slopes), offset)

        def of_rows(batch: Batch) -> Floats:
            sums = np.zeros((batch.rows, len(slopes)))
            line.add_scores(batch, sums)
            return sums

        return of_rows

    def squares(self, factors: Floats) -> Variances:
        """Return what sums factor × x² in the same way."""
        slopes = Slopes(factors)

        def of_rows(batch: Batch) -> Floats:
            sums = np.zeros((batch.rows, len(factors)))
            slopes.add_product(_squares_of(batch.matrix(self.names)), NO_THRESHOLD, sums)
            return sums

        return of_rows

    def marginals(self, stats: Sums) -> Iterator[Marginal]:
        def as_counted(values: Floats) -> Floats:
            return clean_counts(values, self.counting.cut)[0]

        means = divide_or_zero(stats.sums, stats.present)
        for part, name in enumerate(self.names):
            yield Spread(name, None, stats.present_in(part), means[:, part], None, as_counted)
