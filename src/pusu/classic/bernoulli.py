"""Present or absent: a number above zero counts as present."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from pusu.classic.counted import Counted
from pusu.classic.distribution import (
    DerivationStep,
    Estimates,
    Ordered,
    alpha_at,
    fractions,
    log_count_variance,
)
from pusu.core.family import Variances
from pusu.core.records import record
from pusu.core.stats import Sums
from pusu.core.stats.base import ROUNDING
from pusu.core.terms import Linear
from pusu.core.terms.base import log_smoothed
from pusu.errors import DataError
from pusu.kernels.arrays import Floats


@record("bernoulli")
class Bernoulli(Counted, Ordered):
    label: ClassVar[str] = "bernoulli"
    whole: ClassVar[bool] = True
    threshold: ClassVar[float | None] = 0.0

    def _absent(self, stats: Sums) -> Floats:
        absent = stats.present - stats.sums
        if (absent.min(axis=1) > ROUNDING * stats.present.max(axis=1)).all():
            return absent
        absent[np.abs(absent) <= ROUNDING * stats.present] = 0
        if (absent < 0).any():
            raise DataError(
                f"column {self.names[np.argwhere(absent < 0)[0][1]]!r} holds values above 1, but "
                "with no threshold, Bernoulli needs 0 or 1. Set binarize."
            )
        return absent

    def log_share(self, stats: Sums, counts: Floats) -> Floats:
        return log_smoothed(counts, self.alpha, stats.present + 2 * self.alpha, 2)

    def estimate(self, stats: Sums) -> Linear:
        present = self.log_share(stats, stats.sums)
        absent = self.log_share(stats, self._absent(stats))
        return Linear.of_logs(self.names, self.counting, present, absent)

    def variances(self, stats: Sums, term: Linear) -> Variances:
        present = log_count_variance(stats.sums + self.alpha)
        absent = log_count_variance(self._absent(stats) + self.alpha)
        of_total = log_count_variance(stats.present + 2 * self.alpha)
        return self.line(present - absent, absent - of_total)

    def middles(self, stats: Sums, part: int) -> Floats:
        return np.array([0.0, 1.0]) + (self.counting.threshold or 0)

    def _fractions(self, stats: Sums, part: int, present: bool) -> list[DerivationStep]:
        counts = stats.sums if present else self._absent(stats)
        return fractions(counts[:, part], stats.present_in(part), alpha_at(self.alpha, part), 2)

    def working(self, stats: Sums, part: int, value: float) -> list[DerivationStep]:
        return self._fractions(stats, part, value > (self.counting.threshold or 0))

    def estimates(self, stats: Sums, part: int) -> Estimates:
        logs = [self.log_share(stats, sums)[:, part] for sums in (self._absent(stats), stats.sums)]
        return Estimates([0, 1], np.exp(logs), lambda at: self._fractions(stats, part, bool(at)))

    def tails(self, stats: Sums, part: int, values: Floats) -> tuple[Floats, Floats]:
        share = np.exp(self.log_share(stats, stats.sums)[:, part])
        values = values[:, None]
        above = np.where(values < 0, 1.0, np.where(values < 1, share, 0.0))
        return 1 - above, above

    def cuts(self, stats: Sums, part: int) -> Floats:
        return np.array([-0.5, 0.5, 1.5])
