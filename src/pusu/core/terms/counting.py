"""How numbers are read as counts, alike in training and in prediction."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pusu.core.batch import Batch
from pusu.core.records import record
from pusu.errors import DataError
from pusu.kernels import NO_THRESHOLD, Flag, without_repeats
from pusu.kernels.arrays import Matrix, is_sparse


@record("count_reading")
class Counting:
    reader: str  # who needs counts, for messages
    threshold: float | None = None  # makes 1 of what is above it, and 0 of the rest
    allows_negative: bool = False
    allows_missing: bool = True

    @property
    def cut(self) -> float:
        """The threshold as kernels take it."""
        return NO_THRESHOLD if self.threshold is None else self.threshold

    def read(self, batch: Batch, names: Sequence[str]) -> Matrix:
        """Return the named columns as a matrix that the kernels can apply the threshold to."""
        matrix = batch.matrix(names)
        if self.threshold is None or not is_sparse(matrix):
            return matrix
        if self.threshold < 0:
            raise DataError("Cannot binarize a sparse matrix with threshold < 0. Pass it dense.")
        return without_repeats(matrix)

    def check(self, met: int, batch: Batch, names: Sequence[str]) -> None:
        """Refuse the batch if a kernel met a value in it that is not allowed."""
        if met & Flag.INFINITE:
            batch.refuse_infinity(names)
        if met & Flag.MISSING and not self.allows_missing:
            batch.refuse(names, np.isnan, f"{self.reader} needs a count in every cell.")
        if met & Flag.NEGATIVE and not self.allows_negative:
            # scikit-learn's users, and its checks, look for its own words.
            drop_in = f"Negative values in data passed to {self.reader} (input X)."
            remedy = drop_in if self.reader.endswith("NB") else "Try number for this column."
            rule = f"{self.reader} needs counts of 0 or more. {remedy}"
            batch.refuse(names, lambda values: values < 0, rule)


def gaps_of(matrix: Matrix) -> Matrix:
    """Return a matrix of the same kind, with 1 where a cell is missing."""
    if not is_sparse(matrix):
        return np.isnan(matrix)
    gaps = matrix.copy()
    gaps.data = np.isnan(matrix.data)
    return gaps
