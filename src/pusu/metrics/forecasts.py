"""Forecasts beside what happened, in the one form that every score reads."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pusu.core.sampling import are_repeats
from pusu.core.schema import Label
from pusu.kernels.arrays import Codes, Flags, Floats, Indices, Keys


@dataclass(frozen=True)
class Forecasts:
    codes: Codes  # the column of each row's true class
    probabilities: Floats  # rows by classes
    weights: Floats | None = None  # all above 0
    positive: int | None = None  # the column that the user singled out
    groups: Keys | None = None  # rows of one group are not independent; 0 is no group
    classes: Sequence[Label] = ()  # the label of each column, where the user gave labels

    @property
    def width(self) -> int:
        return self.probabilities.shape[1]

    def against_rest(self, column: int) -> tuple[Floats, Flags]:
        """Return the probability of one class, and whether it came true."""
        return self.probabilities[:, column], self.codes == column

    def events(self) -> Iterator[tuple[Floats, Flags]]:
        """Yield each class against the rest. Two classes make one event, on a scale of 0 to 1."""
        if self.width == 2:
            return iter([self.against_rest(1 if self.positive is None else self.positive)])
        return map(self.against_rest, range(self.width))

    def class_weights(self) -> Floats:
        return np.bincount(self.codes, self.weights, self.width).astype(np.float64)

    def mean(self, values: Floats | Flags) -> float:
        return float(np.average(values, weights=self.weights))

    @cached_property
    def unit(self) -> float:
        """The rows that a weight of 1 is worth: Σw / Σw², or 1 where weights are repeats."""
        if self.weights is None or are_repeats(self.weights):
            return 1.0
        return float(self.weights.sum() / np.square(self.weights).sum())

    @property
    def effective_rows(self) -> float:
        return len(self.codes) if self.weights is None else self.unit * float(self.weights.sum())

    @cached_property
    def _group_codes(self) -> Indices:
        """Each row's group, numbered from 1, or 0 for a row of none."""
        if self.groups is None:
            return np.zeros(len(self.codes), np.int64)
        return np.unique(np.append(np.uint64(0), self.groups), return_inverse=True)[1][1:]

    def _variances(self, values: Floats) -> tuple[float, float]:
        """Return the variance of the mean with rows as the independent units, and with groups."""
        weights = np.ones(len(values)) if self.weights is None else self.weights
        shares, deviations = weights / weights.sum(), values - self.mean(values)
        row_shares = 1 / weights.sum() if self.unit == 1 else shares
        by_row = shares * row_shares * np.square(deviations)
        by_group = np.square(np.bincount(self._group_codes, shares * deviations))
        by_group[0] = by_row[self._group_codes == 0].sum()
        return float(by_row.sum()), float(max(by_group.sum(), by_row.sum()))

    def design_effect(self, values: Floats) -> float:
        """Return how many rows count as one for the mean of `values`, given the groups.

        Source: Kish 1965, Survey sampling.
        """
        by_row, by_group = self._variances(values)
        return by_group / by_row if by_row else 1.0

    def margin(self, values: Floats) -> float:
        """Return half the width of the 95% interval of the mean, robust to groups."""
        from scipy.special import stdtrit

        units = self._group_codes.max() + self.effective_rows * self.mean(self._group_codes == 0)
        if units < 1.5:
            return math.inf
        variance = self._variances(values)[1] * units / (units - 1)
        return float(stdtrit(units - 1, 0.975)) * math.sqrt(variance)
