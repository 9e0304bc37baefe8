"""Sums of counts."""

from __future__ import annotations

import numpy as np

from pusu.core.records import record
from pusu.core.stats.base import Stats, less
from pusu.kernels.arrays import Floats, Indices, take_or_zero


@record("sums")
class Sums(Stats):
    """Sums as classes by columns. `present` has one column for all until a cell is missing."""

    sums: Floats
    present: Floats  # the weight of the rows that hold a value

    def merge(self, other: Sums) -> Sums:
        return Sums(self.sums + other.sums, self.present + other.present)

    def subtract(self, other: Sums) -> Sums:
        return Sums(less(self.sums, other.sums), less(self.present, other.present))

    def take_classes(self, sources: Indices) -> Sums:
        return Sums(take_or_zero(self.sums, sources, 0), take_or_zero(self.present, sources, 0))

    def take_columns(self, sources: Indices) -> Sums:
        present = np.broadcast_to(self.present, self.sums.shape)
        return Sums(take_or_zero(self.sums, sources, 1), take_or_zero(present, sources, 1))

    def present_in(self, column: int) -> Floats:
        return np.broadcast_to(self.present, self.sums.shape)[:, column]
