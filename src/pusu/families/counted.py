"""What the distributions over counts share: their statistics, and alpha."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

import numpy as np

from pusu.arrays import Floats
from pusu.batch import Batch, Labels
from pusu.families.base import Distribution, columns_of
from pusu.kernels import Flag, sum_by_class
from pusu.records import record
from pusu.schema import Schema
from pusu.settings import Settings
from pusu.stats import Sums, less
from pusu.terms import Counting
from pusu.terms.counting import gaps_of


@record
class Counted(Distribution):
    threshold: ClassVar[float | None] = None

    counting: Counting
    alpha: float | Floats

    @classmethod
    def of(cls, names: Sequence[str], schema: Schema, settings: Settings) -> Self:
        alpha = settings.alpha_for(columns_of(names, schema), schema.names)
        return cls(names, Counting(cls.label, cls.threshold), alpha)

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
