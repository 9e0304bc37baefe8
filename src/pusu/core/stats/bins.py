"""Counts by bin and class."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pusu.core import limits
from pusu.core.batch import Batch, Labels
from pusu.core.grids import GridLayout, Layout, Levels
from pusu.core.marginals import Marginal, marginal_of_axis
from pusu.core.records import record
from pusu.core.stats.base import Stats, less, pruning_floor, room_for
from pusu.kernels import fold_threads, loops, row_chunks
from pusu.kernels.arrays import Floats, Indices, take_or_zero


@record("bin_counts")
class BinCounts(Stats):
    layout: Any  # a Layout
    counts: Floats  # the rows of the layout's table, by classes
    pruned: tuple[str, ...] = ()  # the features that have lost their rarest categories

    @classmethod
    def count(cls, layout: Layout, batch: Batch, labels: Labels) -> tuple[BinCounts, int]:
        """Count on exactly this layout, and also return the `Flag`s that were met."""
        shape = layout.table_size, labels.classes

        def count_rows(group: slice) -> tuple[Floats, int]:
            counts, met = np.zeros(shape), 0
            for start in range(group.start, group.stop, layout.chunk_rows):
                rows = slice(start, min(start + layout.chunk_rows, group.stop))
                chunk, bins = labels[rows], layout.bins(batch[rows])
                met |= loops.count_cells(bins, layout.starts, chunk.codes, chunk.weights, counts)
            return counts, met

        # Each group has a table of its own, so it must hold rows enough to pay for one.
        paying = 4 * shape[0] * shape[1] // len(layout.starts)
        groups = row_chunks(batch.rows, max(layout.chunk_rows, paying, batch.rows // 8) + 1)
        counts, met = fold_threads(count_rows, groups, lambda a, b: (a[0] + b[0], a[1] | b[1]))
        counts[-1] = 0
        return cls(layout, counts), met

    @classmethod
    def of(cls, layout: GridLayout, batch: Batch, labels: Labels) -> BinCounts:
        """Count on this layout, but with the batch's categories."""
        return cls.count(layout.of_batch(batch), batch, labels)[0].compact().bounded()

    def on(self, layout: Layout) -> Floats:
        """Return the counts as another layout arranges them."""
        return layout.taken_from(self.layout, self.counts)

    def merge(self, other: BinCounts) -> BinCounts:
        layout = self.layout.union(other.layout)
        pruned = tuple(sorted({*self.pruned, *other.pruned}))
        return BinCounts(layout, self.on(layout) + other.on(layout), pruned).bounded()

    def subtract(self, other: BinCounts) -> BinCounts:
        layout = self.layout.union(other.layout)
        counts, taken = self.on(layout), other.on(layout).copy()
        for name in self.pruned:  # what was pruned cannot be told from what was never learned
            span = layout.spans[name,]
            taken[span] = np.minimum(taken[span], counts[span])
        return BinCounts(layout, less(counts, taken, "a category's count"), self.pruned).compact()

    def take_classes(self, sources: Indices) -> BinCounts:
        return replace(self, counts=take_or_zero(self.counts, sources, 1))

    def marginals(self) -> Iterator[Marginal]:
        if not isinstance(self.layout, GridLayout):
            return  # a matrix of codes has no axes
        for key, axis in self.layout.axes.items():
            if key == axis.feature:  # and not a ratio or a cross
                counts = self.counts[self.layout.spans[key,]]
                yield marginal_of_axis(axis, counts, axis.feature in self.pruned)

    def compact(self) -> BinCounts:
        layout = self.layout.keeping(self.counts.any(axis=1))
        return BinCounts(layout, self.on(layout), self.pruned)

    def bounded(self) -> BinCounts:
        """Prune the rarest categories of each column that has more than the limit."""
        room = room_for(limits.MAX_CATEGORIES, self.counts.shape[1])
        if self.layout.table_size <= room or not isinstance(self.layout, GridLayout):
            return self
        totals, pruned = self.counts.sum(axis=1), set(self.pruned)
        for key, axis in self.layout.axes.items():
            if isinstance(axis, Levels) and axis.size - axis.counts_missing > room:
                by_value = totals[self.layout.spans[key,]]
                by_value[by_value <= pruning_floor(by_value, room)] = 0
                pruned.add(axis.feature)
        layout = self.layout.keeping(totals > 0)
        return BinCounts(layout, self.on(layout), tuple(sorted(pruned)))
