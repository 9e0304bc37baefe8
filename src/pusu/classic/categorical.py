"""One of several values."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from pusu.classic.distribution import (
    DerivationStep,
    Distribution,
    Estimates,
    alpha_at,
    alpha_of,
    fractions,
    log_count_variance,
)
from pusu.core import limits
from pusu.core.batch import Batch, Labels
from pusu.core.family import Variances, pruning_notices
from pusu.core.grids import CodeLayout, GridLayout, Layout, Levels
from pusu.core.records import record
from pusu.core.schema import Label, Schema
from pusu.core.settings import Settings
from pusu.core.stats import BinCounts
from pusu.core.terms import Lookup, Tabulation
from pusu.core.terms.base import log_smoothed
from pusu.errors import DataError
from pusu.kernels import Flag
from pusu.kernels.arrays import Array, Floats, Indices


def _log_table(layout: Layout, counts: Floats, alpha: Floats, outcomes: Indices) -> Floats:
    """Return each bin's smoothed log share of its column. `alpha` and `outcomes` are by column."""
    part = layout.part_of_each
    # log((count + alpha) / (the column's total + alpha × its outcomes))
    totals = np.add.reduceat(counts, layout.starts[:-1]) + (alpha * outcomes)[:, None]
    table = np.zeros(counts.shape)  # its last row is for no bin
    table[:-1] = log_smoothed(counts[:-1], alpha[part, None], totals[part], outcomes[part, None])
    return table


@record("categorical")
class Categorical(Distribution):
    label: ClassVar[str] = "categorical"
    kind: ClassVar[str] = "category"

    alpha: float | Floats
    least: Indices  # for each column, the fewest values that it is taken to have
    keep_case: bool = False

    @classmethod
    def of(cls, names: Sequence[str], schema: Schema, settings: Settings) -> Self:
        least = np.array([2 * (settings.columns.get(name) == "bernoulli") for name in names])
        return cls(names, alpha_of(names, schema, settings), least, schema.target.keep_case)

    def summarize(self, batch: Batch, labels: Labels) -> BinCounts:
        axes = (Levels(name, keep_case=self.keep_case) for name in self.names)
        return BinCounts.of(GridLayout.of_axes(axes), batch, labels)

    def layout_of(self, stats: BinCounts) -> Layout:
        """Return the layout with the columns in this family's order."""
        if list(stats.layout.axes) == list(self.names):
            return stats.layout
        return GridLayout.of_axes(stats.layout.axes[name] for name in self.names)

    def _outcomes(self, layout: Layout) -> Indices:
        return np.maximum(np.diff(layout.starts), self.least)

    def estimate(self, stats: BinCounts) -> Lookup:
        layout = self.layout_of(stats)
        alpha = np.full(len(self.names), self.alpha)
        return Lookup(layout, _log_table(layout, stats.on(layout), alpha, self._outcomes(layout)))

    def _variance_table(self, stats: BinCounts, layout: Layout) -> Floats:
        counts = stats.on(layout)
        alpha = np.full(len(self.names), self.alpha)[:, None]
        totals = np.add.reduceat(counts, layout.starts[:-1])
        totals += alpha * self._outcomes(layout)[:, None]
        parts = layout.part_of_each
        table = np.zeros(counts.shape)
        table[:-1] = log_count_variance(counts[:-1] + alpha[parts])
        table[:-1] -= log_count_variance(totals)[parts]
        return table.clip(0)

    def variances(self, stats: BinCounts, term: Lookup) -> Variances:
        table = self._variance_table(stats, term.layout)

        def of_rows(batch: Batch) -> Floats:
            variances = np.zeros((batch.rows, table.shape[1]))
            term.layout.add_scores(batch, table, variances)
            return variances

        return of_rows

    def tabulate(self, stats: BinCounts, term: Lookup, weights: Floats) -> Iterator[Tabulation]:
        return term.tabulate(stats, lambda: self._variance_table(stats, term.layout))

    def notices(self, stats: BinCounts, classes: Sequence[Label]) -> list[str]:
        return pruning_notices(stats)

    def _bin(self, layout: Any, part: int, value: Any) -> int:
        return layout.axes[self.names[part]].bin_of(value)

    def working(self, stats: BinCounts, part: int, value: Any) -> list[DerivationStep]:
        layout = self.layout_of(stats)
        counts = stats.on(layout)[layout.span(part)]
        position = self._bin(layout, part, value)
        if not 0 <= position < len(counts):
            return []
        alpha = alpha_at(self.alpha, part)
        outcomes = self._outcomes(layout)[part]
        return fractions(counts[position], counts.sum(axis=0), alpha, outcomes)

    def _values(self, layout: Any, part: int) -> Sequence[Any]:
        return layout.axes[self.names[part]].values

    def estimates(self, stats: BinCounts, part: int) -> Estimates:
        term = self.estimate(stats)
        values = self._values(term.layout, part)
        shares = np.exp(term.table[term.layout.span(part)])
        return Estimates(values, shares, lambda at: self.working(stats, part, values[at]))


def _sizes(codes: Array) -> Floats:
    """Return one more than each column's highest code."""
    highest = np.fmax.reduce(codes, axis=0, initial=0).astype(np.float64)
    return np.floor(highest) + 1


@record("coded_categorical")
class CodedCategorical(Categorical):
    """Categories numbered from 0, as scikit-learn takes them: a gap is a category too."""

    kind: ClassVar[str] = "number"
    dense: ClassVar[bool] = True

    def _layout(self, sizes: Floats, batch: Batch, classes: int) -> CodeLayout:
        if np.isinf(sizes).any():
            batch.refuse_infinity(self.names)
        if sizes.sum() * classes > 10 * limits.MAX_COUNTS:
            raise DataError(
                f"column {self.names[int(sizes.argmax())]!r} holds the code {sizes.max() - 1:g}, "
                "which is too high to count up to. Number categories from 0, or use ClassicNB."
            )
        return CodeLayout(self.names, sizes.astype(np.int64))

    def summarize(self, batch: Batch, labels: Labels) -> BinCounts:
        # Finding the highest codes would take as long as counting, so guess from the first rows.
        codes = batch.dense(self.names)
        guess = _sizes(codes[:1024]) + 4 * (len(codes) > 1024)
        stats, met = BinCounts.count(self._layout(guess, batch, labels.classes), batch, labels)
        if met & Flag.BEYOND:
            layout = self._layout(_sizes(codes), batch, labels.classes)
            stats, met = BinCounts.count(layout, batch, labels)
        stats.layout.check(met, batch)
        return stats.compact()

    def layout_of(self, stats: BinCounts) -> CodeLayout:
        return stats.layout.with_sizes(np.maximum(stats.layout.sizes, self.least))

    def _bin(self, layout: Any, part: int, value: Any) -> int:
        return int(value)

    def _values(self, layout: Any, part: int) -> Sequence[Any]:
        return range(layout.sizes[part])
