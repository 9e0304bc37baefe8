"""The verbs that all statistics share."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np

from pusu.core.limits import MAX_COUNTS
from pusu.errors import DataError
from pusu.kernels.arrays import Floats, Indices

ROUNDING = 1e-11  # of a count: what adding and subtracting fractional weights can leave behind


class Stats(ABC):
    @abstractmethod
    def merge(self, other: Self) -> Self:
        """Of both sets of rows. The two have the same classes."""

    @abstractmethod
    def subtract(self, other: Self) -> Self:
        """Without the other's rows. It is an error if they cannot have been among these."""

    @abstractmethod
    def take_classes(self, sources: Indices) -> Self:
        """Class k of the result is class sources[k] of these, or has no rows if that is -1."""

    def take_columns(self, sources: Indices) -> Self:
        """Likewise for columns, where statistics hold them by position."""
        return self

    def compact(self) -> Self:
        """The same counts in their smallest form, with no trace of what was forgotten."""
        return self


def overdrawn(what: str) -> DataError:
    return DataError(
        f"cannot forget these rows: {what} would fall below zero, so the model did not learn "
        "them all. Nothing was changed."
    )


def less(counts: Floats, taken: Floats, what: str = "a count") -> Floats:
    rest = counts - taken
    rest[np.abs(rest) <= ROUNDING * counts] = 0
    if (rest < 0).any():
        raise overdrawn(what)
    return rest


def room_for(most: int, classes: int) -> int:
    return min(most, MAX_COUNTS // classes)


def pruning_floor(totals: Floats, room: int) -> float:
    """Return the count at or below which entries go. Freeing a quarter keeps pruning rare."""
    rank = len(totals) - room * 3 // 4 - 1
    return float(np.partition(totals, rank)[rank])
