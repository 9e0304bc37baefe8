"""What the distributions over counts share: their statistics, and alpha."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

import numpy as np

from pusu.classic.distribution import Distribution, alpha_of
from pusu.core.batch import Batch, Labels
from pusu.core.marginals import Marginal, Spread
from pusu.core.records import record
from pusu.core.schema import Schema
from pusu.core.settings import Settings
from pusu.core.stats import Sums, less
from pusu.core.terms import Counting
from pusu.core.terms.counting import gaps_of
from pusu.kernels import Flag, clean_counts, sum_by_class
from pusu.kernels.arrays import Floats, divide_or_zero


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

    def marginals(self, stats: Sums) -> Iterator[Marginal]:
        def as_counted(values: Floats) -> Floats:
            return clean_counts(values, self.counting.cut)[0]

        means = divide_or_zero(stats.sums, stats.present)
        for part, name in enumerate(self.names):
            yield Spread(name, None, stats.present_in(part), means[:, part], None, as_counted)
