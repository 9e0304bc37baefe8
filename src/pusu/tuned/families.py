"""The tuned model's family for all its numbers, categories and interactions."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Self

import numpy as np

from pusu.core.batch import Batch, Labels
from pusu.core.family import Family, pruning_notices
from pusu.core.grids import Grid, GridLayout, Levels
from pusu.core.records import record
from pusu.core.schema import Label
from pusu.core.stats import BinCounts
from pusu.core.terms import Lookup
from pusu.kernels import one_blas_thread
from pusu.kernels.arrays import Floats, Indices, divide_or_zero, take_or_zero
from pusu.tuned.ceiling import Ceiling
from pusu.tuned.centring import centre
from pusu.tuned.horizon import extend_horizons
from pusu.tuned.merging import make_monotone
from pusu.tuned.unknowns import AveragingLookup, Mixture
from pusu.tuned.views import View, views_of


def _class_totals(stats: BinCounts) -> Floats:
    """Return each class's weight, from the term that has a bin for most of its rows."""
    return np.add.reduceat(stats.counts, stats.layout.starts)[:-1].max(axis=0, initial=0)


def class_shares(stats: BinCounts) -> Floats:
    totals = _class_totals(stats)
    return divide_or_zero(totals, totals.sum())


def _correct_late_classes(
    table: Floats, correction: Floats, layout: GridLayout, counts: Floats, shares: Floats
) -> None:
    """Add to `table` a stand-in for the correction of classes that came after it was fitted.

    Without one they would lose to the others. In each term it is their evidence, times the slope
    of the others' correction on the others' evidence.
    """
    fitted = correction.any(axis=0)
    late = ~fitted & (shares[:, 0] > 0)
    for grid in layout.grids if late.any() and fitted.any() else ():
        span = layout.spans[grid.key]
        totals = counts[span].sum(axis=1)
        if not totals.any():
            continue
        evidence = views_of(grid, totals.sum())[0].table(grid, counts[span], shares)
        evidence -= evidence[:, fitted].mean(axis=1, keepdims=True)
        evidence -= np.average(evidence, axis=0, weights=totals)
        covariance = (totals @ (evidence * correction[span])).sum()
        slope = max(covariance, 0) / ((totals @ evidence[:, fitted] ** 2).sum() + 1)
        table[span, late] += slope * evidence[:, late]


@record("weighted_grid")
class WeightedGrid:
    """One term of the tuned model, and the weighted views whose sum is its evidence."""

    grid: Grid
    views: tuple[View, ...] = ()


@record("weighted_bins")
class WeightedBins(Family):
    """Numbers, categories and their interactions."""

    terms: tuple[WeightedGrid, ...]
    unit: float  # what a row of weight 1 counts as
    offsets: Floats  # by class, to its log prior
    beside_text: bool  # then the offsets are the text's too
    correction: Lookup | None = None
    # 1 for each number with which the last of two classes never falls, and -1 if it never rises.
    monotone: Mapping[str, int] = field(default_factory=dict)
    mixture: Mixture | None = None  # without one, the columns are taken to be independent

    def with_terms(self, terms: Sequence[WeightedGrid]) -> Self:
        """Return the family with these terms. A column's categories are left to its counts."""

        def without_values(term: WeightedGrid) -> WeightedGrid:
            axis = term.grid.axes[0]
            if term.grid.is_interaction or not isinstance(axis, Levels) or axis.groups:
                return term
            return replace(term, grid=Grid((replace(axis, values=()),)))

        names = tuple(dict.fromkeys(feature for term in terms for feature in term.grid.features))
        return replace(self, names=names, terms=tuple(map(without_values, terms)))

    @cached_property
    def layout(self) -> GridLayout:
        return GridLayout(tuple(term.grid for term in self.terms))

    def summarize(self, batch: Batch, labels: Labels) -> BinCounts:
        return BinCounts.of(self.layout, batch, labels)

    def estimate(self, stats: BinCounts) -> Lookup:
        layout, shares = stats.layout, class_shares(stats)[:, None]
        counts, table = stats.counts * self.unit, np.zeros(stats.counts.shape)
        views = {term.grid.key: term.views for term in self.terms}
        with one_blas_thread():
            for grid in layout.grids:
                span = layout.spans[grid.key]
                for view in views[grid.key]:
                    table[span] += view.weight * view.table(grid, counts[span], shares)
            if self.correction is not None:
                correction = layout.taken_from(self.correction.layout, self.correction.table)
                table += correction
                _correct_late_classes(table, correction, layout, counts, shares)
            base = centre(layout, table, counts, self.offsets, absorb=not self.beside_text)
        for grid in layout.grids if len(shares) == 2 else ():
            if direction := self.monotone.get(grid.axes[0].feature):
                start = layout.spans[grid.key].start
                ranges = slice(start, start + grid.axes[0].missing_bin)
                make_monotone(table[ranges], counts[ranges], direction)
        extend_horizons(layout, table, counts)
        # Beside text, the texts take the whole of what a class of one row may gain.
        if ceiling := Ceiling.of(_class_totals(stats) * self.unit, 0 if self.beside_text else 1):
            ceiling.scale(table, layout.starts)
        mixture = self.mixture or Mixture.empty(len(shares), self.unit)
        return AveragingLookup(layout, table, base, stats=stats, mixture=mixture)

    def notices(self, stats: BinCounts, classes: Sequence[Label]) -> list[str]:
        return pruning_notices(stats)

    def take_classes(self, sources: Indices) -> Self:
        correction = self.correction
        if correction is not None:
            correction = replace(correction, table=take_or_zero(correction.table, sources, 1))
        offsets = take_or_zero(self.offsets, sources, 0)
        mixture = self.mixture and self.mixture.take_classes(sources)
        return replace(self, offsets=offsets, correction=correction, mixture=mixture)
