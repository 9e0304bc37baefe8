"""Columns that count how often each of several outcomes was drawn."""

from __future__ import annotations

from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from pusu.classic.counted import Counted
from pusu.classic.distribution import DerivationStep, alpha_at, figure, fractions
from pusu.core.records import record
from pusu.core.smoothing import log_smoothed
from pusu.core.stats import Sums
from pusu.core.terms import Linear, Tabulation, TokenTable
from pusu.kernels.arrays import Floats, divide_or_zero


def powers(workings: list[DerivationStep], times: float) -> list[DerivationStep]:
    """The same factor, drawn so many times."""
    if times == 1:
        return workings
    return [
        DerivationStep(f"({text})^{figure(times)}", saved and times > 0) for text, saved in workings
    ]


@record("multinomial")
class Multinomial(Counted):
    """The multinomial coefficient is the same for every class, so it is left out, as is usual."""

    label: ClassVar[str] = "multinomial"

    @property
    def _all_alphas(self) -> float:
        return float(np.mean(self.alpha)) * len(self.names)

    def log_shares(self, sums: Floats) -> Floats:
        totals = sums.sum(axis=1, keepdims=True) + self._all_alphas
        return log_smoothed(sums, self.alpha, totals, len(self.names))

    def estimate(self, stats: Sums) -> Linear:
        return Linear.of_logs(self.names, self.counting, self.log_shares(stats.sums))

    def tabulate(self, stats: Sums, term: Linear, weights: Floats) -> Iterator[Tabulation]:
        """The columns are outcomes of one draw, and so are listed together, as words are."""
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
