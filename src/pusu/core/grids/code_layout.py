"""A matrix whose cells are category codes already, read in place."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pusu.core.batch import Batch
from pusu.core.formula import Formula, apply, cases, numbers
from pusu.core.grids.axes import Levels
from pusu.core.grids.layout import Layout
from pusu.core.records import record
from pusu.errors import notify
from pusu.kernels import Flag
from pusu.kernels.arrays import Array, Flags, Indices


@record("code_layout")
class CodeLayout(Layout):
    """Column j holds codes from 0 to below sizes[j]."""

    names: Sequence[str]
    sizes: Indices

    @property
    def parts(self) -> Sequence[str]:
        return self.names

    def axes_of(self, part: int) -> tuple[Levels]:
        return (Levels(self.names[part], tuple(map(str, range(self.sizes[part])))),)

    def part_sizes(self) -> Indices:
        return self.sizes

    def bins(self, batch: Batch) -> Array:
        return batch.dense(self.names)

    def check(self, met: int, batch: Batch) -> None:
        if met & Flag.INFINITE:
            batch.refuse_infinity(self.names)
        if met & Flag.NEGATIVE:
            rule = "codes start at 0. Negative values in data passed to CategoricalNB (input X)."
            batch.refuse(self.names, lambda codes: codes < 0, rule)
        if met & Flag.FRACTION:
            notify("Category codes with fractions were cut to whole numbers.")

    def formulas(self) -> list[Formula]:
        bins = []
        for name, size in zip(self.names, self.sizes.tolist(), strict=True):
            code = numbers(name)
            known = [(code < 0, size), (code < size, apply("integer", apply("floor", code)))]
            bins.append(cases(known, size).refusing(code < 0).named("bin", name))
        return bins

    def rows_in(self, other: CodeLayout) -> Indices:
        parts = self.part_of_each
        codes = np.arange(len(parts)) - self.starts[parts]
        return np.append(np.where(codes < other.sizes[parts], codes + other.starts[parts], -1), -1)

    def with_sizes(self, sizes: Indices) -> CodeLayout:
        return self if np.array_equal(sizes, self.sizes) else CodeLayout(self.names, sizes)

    def union(self, other: CodeLayout) -> CodeLayout:
        return self.with_sizes(np.maximum(self.sizes, other.sizes))

    def keeping(self, rows: Flags) -> CodeLayout:
        """Drop the codes past the highest one flagged. The rest are positions, so they stay."""
        used = np.flatnonzero(rows[:-1])
        parts = self.part_of_each[used]
        sizes = np.zeros_like(self.sizes)
        np.maximum.at(sizes, parts, used - self.starts[parts] + 1)
        return self.with_sizes(sizes)
