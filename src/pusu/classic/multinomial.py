"""Columns that count how often each of several outcomes was drawn."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from pusu.classic.counted import Counted
from pusu.classic.distribution import (
    DerivationStep,
    Estimates,
    alpha_at,
    figure,
    fractions,
    log_count_variance,
)
from pusu.core.batch import Batch
from pusu.core.family import Variances
from pusu.core.records import record
from pusu.core.stats import Sums
from pusu.core.terms import Linear, Tabulation, TokenTable
from pusu.core.terms.base import log_smoothed
from pusu.kernels.arrays import Floats, divide_or_zero


def powers(workings: list[DerivationStep], times: float) -> list[DerivationStep]:
    """Raise each class's written factor to the number of times that it was drawn."""
    if times == 1:
        return workings
    return [
        DerivationStep(f"({text})^{figure(times)}", saved and times > 0) for text, saved in workings
    ]


@record("multinomial")
class Multinomial(Counted):
    """Counts of draws. The multinomial coefficient is alike in every class, and is left out."""

    label: ClassVar[str] = "multinomial"

    @property
    def _all_alphas(self) -> float:
        return float(np.mean(self.alpha)) * len(self.names)

    def log_shares(self, sums: Floats) -> Floats:
        totals = sums.sum(axis=1, keepdims=True) + self._all_alphas
        return log_smoothed(sums, self.alpha, totals, len(self.names))

    def estimate(self, stats: Sums) -> Linear:
        return Linear.of_logs(self.names, self.counting, self.log_shares(stats.sums))

    def variances(self, stats: Sums, term: Linear) -> Variances:
        return self.share_variances(stats.sums)

    def share_variances(self, sums: Floats) -> Variances:
        """Σ x² / count - (Σ x)² / total, where the counts are smoothed."""
        counts = sums + self.alpha
        of_counts = self.squares(log_count_variance(counts))
        draws = self.line(np.ones((1, len(self.names))))
        of_totals = log_count_variance(counts.sum(axis=1))

        def of_rows(batch: Batch) -> Floats:
            return of_counts(batch) - draws(batch) ** 2 * of_totals

        return of_rows

    def tabulate(self, stats: Sums, term: Linear, weights: Floats) -> Iterator[Tabulation]:
        """List the columns together, as words are, because they are outcomes of one draw."""
        barred = False if term.veto is None else term.veto.slope.values.T > 0
        evidence = np.where(barred, -np.inf, term.slope.values.T)
        rates = divide_or_zero(stats.sums.T, weights)
        tokens = TokenTable(self.names.__getitem__, rates, evidence, is_text=False)
        yield Tabulation.of_tokens("counts", self.names, tokens)

    def _fractions(self, sums: Floats, part: int) -> list[DerivationStep]:
        alpha = alpha_at(self.alpha, part)
        return fractions(sums[:, part], sums.sum(axis=1), alpha, len(self.names), self._all_alphas)

    def working(self, stats: Sums, part: int, value: float) -> list[DerivationStep]:
        return powers(self._fractions(stats.sums, part), value)

    def estimates(self, stats: Sums, part: int) -> Estimates:
        return Estimates.of_parameters(share=np.exp(self.log_shares(stats.sums)[:, part]))
