"""Positive numbers whose logarithm is normal."""

from typing import ClassVar

import numpy as np

from pusu.classic.gaussian import Gaussian
from pusu.core.records import record
from pusu.core.stats import Moments
from pusu.kernels.arrays import Floats, log_or_minus_infinity


@record("lognormal")
class Lognormal(Gaussian):
    label: ClassVar[str] = "lognormal"
    log: ClassVar[bool] = True

    def tails(self, stats: Moments, part: int, values: Floats) -> tuple[Floats, Floats]:
        return super().tails(stats, part, log_or_minus_infinity(np.maximum(values, 0)))

    def cuts(self, stats: Moments, part: int) -> Floats:
        return np.exp(super().cuts(stats, part).clip(-700, 700))
