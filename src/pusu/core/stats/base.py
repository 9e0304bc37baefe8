"""The verbs that all statistics share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Self

import numpy as np

from pusu.core.limits import MAX_COUNTS
from pusu.core.marginals import Marginal
from pusu.errors import DataError
from pusu.kernels.arrays import Floats, Indices

ROUNDING = 1e-11  # of a count: what adding and subtracting fractional weights can leave behind


class Stats(ABC):
    """Sufficient statistics by class, which can be added and subtracted."""

    @abstractmethod
    def merge(self, other: Self) -> Self:
        """Return the statistics of both sets of rows, which must have the same classes."""

    @abstractmethod
    def subtract(self, other: Self) -> Self:
        """Return the statistics without the other's rows. Raise if those cannot be among them."""

    @abstractmethod
    def take_classes(self, sources: Indices) -> Self:
        """Rearrange the classes: class k becomes class sources[k], or is empty if that is -1."""

    def take_columns(self, sources: Indices) -> Self:
        """Rearrange the columns likewise, where the statistics hold them by position."""
        return self

    def compact(self) -> Self:
        """Return the same counts in their smallest form, with no trace of forgotten rows."""
        return self

    def marginals(self) -> Iterator[Marginal]:
        """Yield each feature's distribution, where the statistics alone tell it."""
        raise NotImplementedError(
            f"{type(self).__name__} does not name its features. Give its family `marginals`."
        )


def overdrawn(what: str) -> DataError:
    """Return the error for forgetting rows that were never learned."""
    return DataError(
        f"cannot forget these rows: {what} would fall below zero, so the model did not learn "
        "them all. Nothing was changed."
    )


def less(counts: Floats, taken: Floats, what: str = "a count") -> Floats:
    """Subtract counts, with rounding errors set to 0. Raise if any would fall below zero."""
    rest = counts - taken
    rest[np.abs(rest) <= ROUNDING * counts] = 0
    if (rest < 0).any():
        raise overdrawn(what)
    return rest


def room_for(most: int, classes: int) -> int:
    """Return how many tokens or categories one column may keep, with so many classes."""
    return min(most, MAX_COUNTS // classes)


def pruning_floor(totals: Floats, room: int) -> float:
    """Return the count at or below which entries go. Freeing a quarter keeps pruning rare."""
    rank = len(totals) - room * 3 // 4 - 1
    return float(np.partition(totals, rank)[rank])
