"""A table of tokens by classes that holds only the pairs that occur."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pusu.core.records import record
from pusu.kernels import loops
from pusu.kernels.arrays import Array, Codes, Flags, Floats, Indices, starts_of, sums_at


@record("pairs")
class Pairs:
    """Token t has the pairs from starts[t] to below starts[t + 1], in order of class.

    A token occurs in few of many classes: among 150, in about six.
    """

    starts: Indices
    classes: Codes  # of each pair
    values: Floats  # of each pair
    width: int  # the number of classes

    def __post_init__(self) -> None:
        if not self.classes.shape == self.values.shape == (self.starts[-1],):
            raise ValueError("the parts of a table of tokens do not fit each other")

    def check(self) -> None:
        """Refuse a table whose pairs are out of order or out of range, as a file's may be."""
        ordered = self.starts[0] == 0 and (self.starts[1:] >= self.starts[:-1]).all()
        in_range = self.classes.min(initial=0) >= 0 and self.classes.max(initial=0) < self.width
        if not (ordered and in_range):
            raise ValueError("the parts of a table of tokens do not fit each other")

    @classmethod
    def of_dense(cls, table: Floats) -> Pairs:
        tokens, classes = np.nonzero(table)
        starts = starts_of(np.bincount(tokens, minlength=len(table)))
        return cls(starts, classes.astype(np.int32), table[tokens, classes], table.shape[1])

    @classmethod
    def gathered(cls, tables: Sequence[Pairs], places: Indices) -> Pairs:
        """Return the tokens at `places` among those of all the tables. -1 gives no pairs."""
        return cls(*loops.take_pairs(tables, places), tables[0].width)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Indices:
        """Each token's number of pairs."""
        return self.starts[1:] - self.starts[:-1]

    def by_pair(self, by_token: Array) -> Array:
        """Repeat each token's entry for each of its pairs."""
        return by_token.repeat(self.sizes, axis=0)

    @property
    def tokens(self) -> Indices:
        """The token of each pair."""
        return self.by_pair(np.arange(len(self)))

    def token_sums(self) -> Floats:
        return sums_at(self.tokens, self.values, len(self))

    def class_sums(self) -> Floats:
        return sums_at(self.classes, self.values, self.width)

    def dense(self) -> Floats:
        table = np.zeros((len(self), self.width))
        table[self.tokens, self.classes] = self.values
        return table

    def holding(self, values: Floats) -> Pairs:
        """Return the same pairs with other values."""
        return Pairs(self.starts, self.classes, values, self.width)

    def scaled(self, factors: float | Floats) -> Pairs:
        """Multiply the values by one factor, or by a factor for each token."""
        if isinstance(factors, np.ndarray):
            return self.holding(self.values * self.by_pair(factors))
        return self.holding(self.values * factors)

    def take(self, places: Indices) -> Pairs:
        return Pairs.gathered([self], places)

    def keeping(self, kept: Flags) -> Pairs:
        """Return the same tokens with only the flagged pairs."""
        if kept.all():
            return self
        starts = starts_of(kept)[self.starts]
        return Pairs(starts, self.classes[kept], self.values[kept], self.width)

    def take_classes(self, sources: Indices) -> Pairs:
        """Rearrange the classes, as `Stats.take_classes` does."""
        targets = np.full(self.width, -1, np.int32)
        targets[sources[sources >= 0]] = np.flatnonzero(sources >= 0)
        if np.array_equal(targets, np.arange(self.width)):
            return replace(self, width=len(sources))
        classes = targets[self.classes]
        moved = Pairs(self.starts, classes, self.values, len(sources)).keeping(classes >= 0)
        order = np.argsort(moved._codes, kind="stable")
        return replace(moved, classes=moved.classes[order], values=moved.values[order])

    @property
    def _codes(self) -> Indices:
        """Each pair's place in the dense table."""
        return self.tokens * self.width + self.classes

    def aligned(self, other: Pairs) -> tuple[Pairs, Pairs]:
        """Return two tables of the same tokens, each with a 0 for the pairs that it lacked."""
        codes = np.concatenate([self._codes, other._codes])
        order = np.argsort(codes, kind="stable")  # which merges two sorted runs in one pass
        codes = codes[order]
        is_first = np.ones(len(codes), bool)
        is_first[1:] = codes[1:] != codes[:-1]
        places = np.empty(len(codes), np.int64)
        places[order] = np.cumsum(is_first) - 1
        starts = starts_of(is_first)[self.starts + other.starts]
        classes = np.concatenate([self.classes, other.classes])[order[is_first]]

        own = len(self.values)
        first = sums_at(places[:own], self.values, len(classes))
        second = sums_at(places[own:], other.values, len(classes))
        return Pairs(starts, classes, first, self.width), Pairs(starts, classes, second, self.width)

    def plus(self, other: Pairs) -> Pairs:
        """Return the sum of two tables of the same tokens."""
        first, second = self.aligned(other)
        return first.holding(first.values + second.values)
