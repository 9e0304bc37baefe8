"""Counts by bin and class."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pusu.core import limits
from pusu.core.batch import Batch, Labels
from pusu.core.grids import Cross, GridLayout, Layout, Levels
from pusu.core.marginals import Marginal, marginal_of_axis
from pusu.core.records import record
from pusu.core.stats.base import Stats, less, pruning_floor, room_for
from pusu.kernels import fold_threads, loops, row_chunks
from pusu.kernels.arrays import Floats, Indices, take_or_zero


@record("bin_counts")
class BinCounts(Stats):
    layout: Any  # a Layout
    counts: Floats  # the rows of the layout's table, by classes
    pruned: tuple[str, ...] = ()  # the names of the axes that have lost their rarest values

    @classmethod
    def count(cls, layout: Layout, batch: Batch, labels: Labels) -> tuple[BinCounts, int]:
        """Count on exactly this layout, and also return the `Flag`s that were met."""
        shape = layout.table_size, labels.classes

        def count_rows(group: slice) -> tuple[Floats, int]:
            counts = np.zeros(shape)
            met = 0
            for start in range(group.start, group.stop, layout.chunk_rows):
                rows = slice(start, min(start + layout.chunk_rows, group.stop))
                chunk = labels[rows]
                bins = layout.bins(batch[rows])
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
        counts = self.on(layout)
        taken = other.on(layout).copy()
        if self.pruned:  # what was pruned cannot be told from what was never learned
            for key, axis in layout.axes.items():
                if axis.name in self.pruned:
                    span = layout.spans[key,]
                    taken[span] = np.minimum(taken[span], counts[span])
        rest = BinCounts(layout, less(counts, taken, "a category's count"), self.pruned).compact()
        if not isinstance(layout, GridLayout):
            return rest
        layout = rest.layout.without_lost_values()
        return BinCounts(layout, rest.on(layout), self.pruned)

    def take_classes(self, sources: Indices) -> BinCounts:
        return replace(self, counts=take_or_zero(self.counts, sources, 1))

    def marginals(self) -> Iterator[Marginal]:
        if not isinstance(self.layout, GridLayout):
            return  # a matrix of codes has no axes
        for key, axis in self.layout.axes.items():
            if axis.is_column:
                counts = self.counts[self.layout.spans[key,]]
                yield marginal_of_axis(axis, counts, axis.feature in self.pruned)

    def compact(self) -> BinCounts:
        layout = self.layout.keeping(self.counts.any(axis=1))
        return BinCounts(layout, self.on(layout), self.pruned)

    def bounded(self) -> BinCounts:
        """Prune the rarest values of each column or cross that has more than the limit."""
        if not isinstance(self.layout, GridLayout):
            return self
        classes = self.counts.shape[1]
        rooms = {
            Levels: room_for(limits.MAX_CATEGORIES, classes),
            Cross: limits.MAX_CROSS_COUNTS // classes,
        }
        if self.layout.table_size <= min(rooms.values()):
            return self
        totals = self.counts.sum(axis=1)
        pruned = set(self.pruned)
        for key, axis in self.layout.axes.items():
            values = axis.size - (axis.missing_bin >= 0)
            if values > rooms.get(type(axis), values):
                by_value = totals[self.layout.spans[key,]]
                by_value[by_value <= pruning_floor(by_value, rooms[type(axis)])] = 0
                pruned.add(axis.name)
        layout = self.layout.keeping(totals > 0)
        return BinCounts(layout, self.on(layout), tuple(sorted(pruned)))
