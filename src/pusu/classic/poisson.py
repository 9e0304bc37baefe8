"""Counts of events at a steady rate."""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

import numpy as np

from pusu.classic.counted import Counted
from pusu.classic.distribution import (
    DerivationStep,
    Estimates,
    Ordered,
    alpha_at,
    figure,
    log_count_variance,
)
from pusu.core.family import Variances
from pusu.core.records import record
from pusu.core.stats import Sums
from pusu.core.terms import Linear
from pusu.kernels.arrays import Floats, divide_or_zero, log_or_minus_infinity


@record("poisson")
class Poisson(Counted, Ordered):
    """The rate is the class's mean. Smoothing only lifts a rate of zero, to half a count."""

    label: ClassVar[str] = "poisson"
    whole: ClassVar[bool] = True

    def _rates(self, stats: Sums) -> Floats:
        present = np.broadcast_to(stats.present, stats.sums.shape)
        overall = divide_or_zero(stats.sums.sum(axis=0), present.sum(axis=0))
        rates = np.where(present > 0, divide_or_zero(stats.sums, present), overall)
        return np.where(rates > 0, rates, divide_or_zero(0.5 * self.alpha, present + self.alpha))

    def estimate(self, stats: Sums) -> Linear:
        rates = self._rates(stats)
        logs = log_or_minus_infinity(rates)
        line = Linear.of_logs(self.names, self.counting, logs, offset=-rates)
        return replace(line, factorial=True)

    def variances(self, stats: Sums, term: Linear) -> Variances:
        """(x - rate)² times the variance of the log of the rate."""
        rates = self._rates(stats)
        of_log = log_count_variance(rates * np.maximum(stats.present, 1))
        squares = self.squares(of_log)
        line = self.line(-2 * rates * of_log, rates**2 * of_log)
        return lambda batch: squares(batch) + line(batch)

    def working(self, stats: Sums, part: int, value: float) -> list[DerivationStep]:
        alpha = alpha_at(self.alpha, part)
        counts = stats.sums[:, part]
        rates = self._rates(stats)[:, part]
        steps = []
        for count, rows, rate in zip(counts, stats.present_in(part), rates, strict=True):
            if alpha and not count:
                steps.append(DerivationStep(f"Poisson, mean {figure(rate)}", saved_zero=value > 0))
            else:
                steps.append(DerivationStep(f"Poisson, mean {figure(count)}/{figure(rows)}"))
        return steps

    def estimates(self, stats: Sums, part: int) -> Estimates:
        return Estimates.of_parameters(mean=self._rates(stats)[:, part])

    def tails(self, stats: Sums, part: int, values: Floats) -> tuple[Floats, Floats]:
        from scipy.special import gammainc, gammaincc

        # P(x < k) is Q(k, rate), the regularised upper incomplete gamma function.
        rates = self._rates(stats)[:, part]
        next_counts = np.floor(values[:, None].clip(0, 1e300)) + 1
        is_negative = values[:, None] < 0
        below = np.where(is_negative, 0, gammaincc(next_counts, rates))
        above = np.where(is_negative, 1, gammainc(next_counts, rates))
        return below, above

    def cuts(self, stats: Sums, part: int) -> Floats:
        rates = self._rates(stats)[:, part]
        low = max(min(rates - 3 * rates**0.5), 0)
        high = max(rates + 3 * rates**0.5) + 2
        step = np.ceil((high - low) / 64)
        return np.arange(np.floor(low), high + step, step) - 0.5
