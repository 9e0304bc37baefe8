"""One variable cut into bins: ranges of a number, or values of a category. Below 0 is no bin."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress
from math import inf, nan
from typing import Any, Literal, Self

import numpy as np

from pusu.core.batch import Batch, Coded, Row
from pusu.core.formula import MISSING, Formula, apply, cases, numbers
from pusu.core.grids.scale import Scale
from pusu.core.records import record
from pusu.core.schema import Schema
from pusu.core.spelling import by_key, category_key, same_numbers
from pusu.kernels import Strings, loops
from pusu.kernels.arrays import Codes, Flags, Floats

_LARGEST = float(np.finfo(np.float64).max)


@record()
class Variable:
    """What one axis of a term reads."""

    feature: str

    @property
    def features(self) -> tuple[str, ...]:
        """The features that the variable is read from."""
        return (self.feature,)

    @property
    def key(self) -> Hashable:
        """Identifies the variable, however finely it is cut."""
        return self.feature

    @property
    def name(self) -> str:
        return self.feature

    @property
    def is_column(self) -> bool:
        """Whether it is a feature as it stands, and no ratio or cross."""
        return self.key == self.feature

    def read(self, batch: Batch) -> Floats | Coded | Strings:
        """Return its value in each row."""
        values = batch.features.get(self.feature)
        return batch.number(self.feature) if values is None else values

    def form(self, schema: Schema) -> str:
        """Return how a value is written, as `Column.form` does. A contrast is a plain number."""
        return schema.column(self.feature).form if len(self.features) == 1 else "number"


@record()
class Axis(Variable, ABC):
    """A variable with its bins."""

    @abstractmethod
    def describe(self, schema: Schema) -> Scale:
        """Return its bins as a reader sees them."""

    @property
    @abstractmethod
    def size(self) -> int: ...

    @property
    @abstractmethod
    def missing_bin(self) -> int: ...

    @abstractmethod
    def fill(self, batch: Batch, bins: Codes) -> None:
        """Write each row's bin into `bins`."""

    @abstractmethod
    def bin_of(self, value: Any) -> int:
        """Return the bin of one value, as a `Row` holds it."""

    def bin_of_row(self, row: Row) -> int:
        return self.bin_of(row[self.feature])

    @abstractmethod
    def formula(self) -> Formula:
        """Describe a row's bin to exporters. A row with no bin gets `size`."""

    @abstractmethod
    def bins_in(self, other: Any) -> Codes:
        """Return where each bin falls on another axis of the same variable."""

    def of_batch(self, batch: Batch) -> Self:
        """Return an axis with the batch's categories in place of these."""
        return self

    def union(self, other: Any) -> Self:
        """Return an axis that also has the other's categories."""
        return self

    def keeping(self, bins: Flags) -> Self:
        """Return an axis without the categories whose bins are not flagged."""
        return self


@record("bins")
class Bins(Axis):
    """A number cut into ranges. A value's bin is the number of edges at or below it.

    After those ranges come a bin for missing, and one for each special value, such as -999.
    """

    edges: Floats
    special: tuple[float, ...] = ()
    breaks: tuple[float, ...] = ()  # the edges at which the evidence jumps, the strongest first
    discrete: bool = False  # each range held a single value in training
    horizon: bool = False  # the last range is for times later than those of training

    @property
    def ranges(self) -> int:
        return len(self.edges) + 1

    @property
    def missing_bin(self) -> int:
        return self.ranges

    @property
    def size(self) -> int:
        return self.ranges + 1 + len(self.special)

    @cached_property
    def _edge_list(self) -> list[float]:
        return self.edges.tolist()

    @cached_property
    def special_bins(self) -> dict[float, int]:
        """The bin of each special value, as a float of either width holds it."""
        exact = {code: at for at, code in enumerate(self.special, self.ranges + 1)}
        return {number: at for code, at in exact.items() for number in same_numbers(code)} | exact

    def describe(self, schema: Schema) -> Scale:
        return Scale.of_ranges(self.name, self.edges, self.special, self.form(schema) == "date")

    def read(self, batch: Batch) -> Floats:
        return self.values(batch)

    def values(self, batch: Batch) -> Floats:
        return batch.number(self.feature)

    def fill(self, batch: Batch, bins: Codes) -> None:
        values = self.values(batch)
        if loops.find_bins(values, self.edges, bins):
            batch.refuse_infinity([self.feature])
        for value, special_bin in self.special_bins.items():
            bins[values == value] = special_bin

    def bin_of(self, value: float) -> int:
        if value in self.special_bins:
            return self.special_bins[value]
        if -inf < value < inf:
            return bisect_right(self._edge_list, value)
        if value == value:
            Batch.of_row({self.feature: value}, [self.feature]).refuse_infinity([self.feature])
        return self.missing_bin

    def bins_in(self, other: Bins) -> Codes:
        """Return each bin's place on an axis with some of these edges and the same specials."""
        ranges = np.searchsorted(other.edges, self.edges, "right")
        return np.concatenate([[0], ranges, range(other.ranges, other.size)]).astype(np.int32)

    def value_formula(self) -> Formula:
        return numbers(self.feature)

    def formula(self) -> Formula:
        value = self.value_formula()
        special = [(value.equals(v), at) for v, at in self.special_bins.items()]
        return cases([(value.is_missing(), self.missing_bin), *special], value.bin(self.edges))


@record("contrast")
class Contrast(Bins):
    """Bins of `feature / other`, or of `feature - scale * other`.

    It is missing where either number is missing or one of the `codes`, or the divisor is 0.
    """

    other: str = ""
    operator: Literal["/", "-"] = "/"
    scale: float = 1.0
    codes: tuple[tuple[float, ...], tuple[float, ...]] = ((), ())  # of `feature`, and of `other`

    @property
    def features(self) -> tuple[str, ...]:
        return self.feature, self.other

    @property
    def key(self) -> Hashable:
        return self.feature, self.operator, self.other

    @property
    def name(self) -> str:
        if self.operator == "/":
            sign = "/"
        elif self.scale > 0:
            sign = "−"
        else:
            sign = "+"
        factor = "" if abs(self.scale) == 1 else f"{abs(self.scale):g} "
        return f"{self.feature} {sign} {factor}{self.other}"

    @cached_property
    def gaps(self) -> list[list[float]]:
        """The `codes` of each number, as a float of either width holds them."""
        return [[number for code in codes for number in same_numbers(code)] for codes in self.codes]

    @np.errstate(all="ignore")
    def values(self, batch: Batch) -> Floats:
        first, second = map(batch.number, self.features)
        if self.operator == "/":
            values = first / second
            values[second == 0] = nan
        else:
            values = first - self.scale * second
        for column, codes in zip((first, second), self.gaps, strict=True):
            for code in codes:
                values[column == code] = nan
        return values.clip(-_LARGEST, _LARGEST, out=values)

    def bin_of_row(self, row: Row) -> int:
        return self.bin_of(float(self.values(Batch.of_row(row, self.features))[0]))

    def value_formula(self) -> Formula:
        first, second = map(numbers, self.features)
        gaps = [*map(first.equals, self.gaps[0]), *map(second.equals, self.gaps[1])]
        if self.operator == "/":
            gaps.append(second.equals(0))
        elif self.scale != 1:
            second = second.unchecked("*", apply("double", self.scale)).named("scaled")
        value = first.unchecked(self.operator, second)
        return cases([(gap, MISSING) for gap in gaps], value).named("contrast", self.name)


@record("levels")
class Levels(Axis):
    """A bin for each value, or for each group of values; then, if `counts_missing`, one for that.

    Grouped levels are fixed: they neither gain values nor lose them.
    """

    values: tuple[str, ...] = ()
    keep_case: bool = False
    counts_missing: bool = False
    groups: tuple[int, ...] = ()  # each value's bin

    @cached_property
    def bin_by_value(self) -> dict[str, int]:
        return dict(zip(self.values, self.groups or range(len(self.values)), strict=True))

    @cached_property
    def members(self) -> list[list[str]]:
        """The values of each bin, but for that of missing."""
        members: list[list[str]] = [[] for _ in range(self.size - self.counts_missing)]
        for value, group in self.bin_by_value.items():
            members[group].append(value)
        return members

    @cached_property
    def size(self) -> int:
        filled_bins = max(self.groups) + 1 if self.groups else len(self.values)
        return filled_bins + self.counts_missing

    @property
    def missing_bin(self) -> int:
        return self.size - 1 if self.counts_missing else -1

    @cached_property
    def bin_by_key(self) -> dict[str, int]:
        return by_key(self.bin_by_value, self.keep_case)

    def describe(self, schema: Schema) -> Scale:
        return Scale.of_groups(self.name, self.members, self.counts_missing)

    def bin_of(self, value: Any) -> int:
        if (exact_bin := self.bin_by_value.get(value)) is not None:
            return exact_bin
        if value is None:
            return self.missing_bin
        return self.bin_by_key.get(category_key(value, self.keep_case), -1)

    def _bins_of(self, values: Sequence[str | None]) -> Codes:
        return np.fromiter(map(self.bin_of, values), np.int32, len(values))

    def bins_by_code(self, batch: Batch) -> Codes:
        """Return the bin of each of the batch's distinct values, and then that of missing."""
        if self not in batch.memo:
            batch.memo[self] = self._bins_of([*batch.category(self.feature).values, None])
        return batch.memo[self]

    def fill(self, batch: Batch, bins: Codes) -> None:
        codes = np.ascontiguousarray(batch.category(self.feature).codes, np.int32)
        loops.map_codes(codes, self.bins_by_code(batch), bins)

    def bins_in(self, other: Levels) -> Codes:
        if (other.values, other.groups, other.size) == (self.values, self.groups, self.size):
            return np.arange(self.size, dtype=np.int32)
        values = [members[0] for members in self.members] if self.groups else self.values
        return other._bins_of([*values, *[None] * self.counts_missing])

    def of_batch(self, batch: Batch) -> Self:
        if self.groups:
            return self
        # A column and its crosses share one axis, and so what that has looked up.
        key = self.feature, self.keep_case, self.counts_missing
        if key not in batch.memo:
            values = tuple(sorted(batch.category(self.feature).values))
            batch.memo[key] = self if values == self.values else replace(self, values=values)
        return batch.memo[key]

    def union(self, other: Levels) -> Self:
        if other is self:
            return self
        new = sorted(value for value in other.values if self.bin_of(value) < 0)
        return replace(self, values=(*self.values, *new)) if new else self

    def keeping(self, bins: Flags) -> Self:
        kept = bins[: len(self.values)]
        if self.groups or kept.all():
            return self
        return replace(self, values=tuple(compress(self.values, kept)))

    def formula(self) -> Formula:
        return Formula("level", self, self.missing_bin if self.counts_missing else self.size)
