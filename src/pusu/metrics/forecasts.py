"""Forecasts beside what happened, in the one form that every score reads."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pusu.core.sampling import are_repeats
from pusu.core.schema import Label
from pusu.kernels.arrays import Codes, Flags, Floats, Indices, Keys


class Estimate(NamedTuple):
    """A figure whose error follows Student's t distribution."""

    value: float
    standard_error: float
    freedom: float

    def margin(self, level: float = 0.95) -> float:
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, (1 + level) / 2)) * self.standard_error

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        margin = self.margin(level)
        return self.value - margin, self.value + margin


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

    @property
    def row_weights(self) -> Floats:
        """The weights, or 1 for each row where there are none."""
        return np.ones(len(self.codes)) if self.weights is None else self.weights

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
    def _are_counts(self) -> bool:
        """Whether a weight is that many independent rows. A survey's rows are each a group."""
        if self.weights is None:
            return True
        return are_repeats(self.weights) and self.mean(self._group_codes == 0) > 0.5

    @cached_property
    def unit(self) -> float:
        """The rows that a weight of 1 is worth: 1 for counts, and else Σw / Σw²."""
        if self.weights is None or self._are_counts:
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

    @cached_property
    def independent_units(self) -> float:
        """The number of groups, and of the rows that are in none."""
        ungrouped = self.effective_rows * self.mean(self._group_codes == 0)
        return float(self._group_codes.max() + ungrouped)

    def _variances(self, values: Floats) -> tuple[float, float]:
        """Return the variance of the mean with rows as the independent units, and with groups."""
        weights = self.row_weights
        shares = weights / weights.sum()
        deviations = values - self.mean(values)
        row_shares = 1 / weights.sum() if self._are_counts else shares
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

    def estimate(self, value: float, influence: Floats, least_variance: float = 0.0) -> Estimate:
        """Return a figure with its standard error, allowing for groups.

        `influence` is what each row adds: the figure varies as the mean of those does.
        """
        units = self.independent_units
        if units < 1.5:
            return Estimate(value, math.inf, 1.0)
        variance = max(self._variances(influence)[1] * units / (units - 1), least_variance)
        return Estimate(value, math.sqrt(variance), units - 1)

    def margin(self, values: Floats) -> float:
        """Return half the width of the 95% interval of the mean, allowing for groups."""
        return self.estimate(self.mean(values), values).margin()
