"""Complement naive Bayes: a class is scored by how badly all the others fit.

Rennie, Shih, Teevan and Karger, 2003.
"""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from pusu.classic.distribution import DerivationStep, Estimates
from pusu.classic.multinomial import Multinomial, powers
from pusu.core.family import Variances
from pusu.core.records import record
from pusu.core.stats import Sums
from pusu.core.terms import Linear
from pusu.core.terms.linear import Slopes
from pusu.kernels.arrays import Floats, divide_or_zero

# With no smoothing, a word that no other class has would count without limit. It counts as if
# its share among them were the smallest float, so that two such words can still be weighed.
_SMALLEST_LOG = float(np.log(np.finfo(np.float64).tiny))


def _complement(stats: Sums) -> Floats:
    return stats.sums.sum(axis=0) - stats.sums


@record("complement")
class Complement(Multinomial):
    label: ClassVar[str] = "complement"

    norm: bool = False

    def slopes(self, stats: Sums) -> Floats:
        logs = self.log_shares(_complement(stats))
        if not np.all(self.alpha):
            logs = np.maximum(logs, _SMALLEST_LOG)
        if self.norm:
            return divide_or_zero(logs, logs.sum(axis=1, keepdims=True))
        return np.negative(logs, out=logs)

    def estimate(self, stats: Sums) -> Linear:
        return Linear(self.names, self.counting, Slopes(self.slopes(stats)))

    def variances(self, stats: Sums, term: Linear) -> Variances:
        """Those of the other classes' shares. Their rows overlap, so this errs on the wide side."""
        of_logs = self.share_variances(_complement(stats))
        if not self.norm:
            return of_logs
        logs = np.maximum(self.log_shares(_complement(stats)), _SMALLEST_LOG)
        factors = divide_or_zero(1.0, logs.sum(axis=1) ** 2)
        return lambda batch: of_logs(batch) * factors

    def working(self, stats: Sums, part: int, value: float) -> list[DerivationStep]:
        return [
            DerivationStep(f"in the other classes, {text}{', normalised' * self.norm}", saved)
            for text, saved in powers(self._fractions(_complement(stats), part), -value)
        ]

    def estimates(self, stats: Sums, part: int) -> Estimates:
        return Estimates.of_parameters(weight=self.slopes(stats)[:, part])
