"""Forecasts beside what happened, in the one form that every score reads."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from pusu.kernels.arrays import Codes, Flags, Floats

Label: TypeAlias = Any


@dataclass(frozen=True)
class Forecasts:
    codes: Codes  # the column of each row's true class
    probabilities: Floats  # rows by classes
    weights: Floats | None = None  # all above 0
    positive: int | None = None  # the column that the user singled out

    @property
    def width(self) -> int:
        return self.probabilities.shape[1]

    def against_rest(self, column: int) -> tuple[Floats, Flags]:
        """The probability of one class, and whether it came true."""
        return self.probabilities[:, column], self.codes == column

    def events(self) -> Iterator[tuple[Floats, Flags]]:
        """Each class against the rest. Two classes make one event, hence their scale of 0 to 1."""
        if self.width == 2:
            return iter([self.against_rest(1 if self.positive is None else self.positive)])
        return map(self.against_rest, range(self.width))

    def class_weights(self) -> Floats:
        return np.bincount(self.codes, self.weights, self.width).astype(np.float64)

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))
