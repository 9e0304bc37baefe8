"""The family of a tuned model's binned terms, and how it learns on by counting.

Each table is anchored to the counts that it was fitted with:

    table = fitted table + slope × (evidence of the counts now - evidence of the counts then)

The slope is the regression of the fitted table on its evidence: how much of what the counts say
the fit believed. So `update` and `forget` change the counts alone, and undo each other.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from pusu.core.batch import Batch, Labels
from pusu.core.family import Family, pruning_notices
from pusu.core.grids import Grid, GridLayout
from pusu.core.grids.grid import GridKey
from pusu.core.records import record
from pusu.core.schema import Label
from pusu.core.stats import BinCounts
from pusu.core.terms import Tabulation
from pusu.kernels import one_blas_thread
from pusu.kernels.arrays import Floats, Indices, divide_or_zero, take_or_zero
from pusu.tuned.ceiling import Ceiling
from pusu.tuned.constants import constants
from pusu.tuned.evidence import evidence_table
from pusu.tuned.horizon import extend_horizons
from pusu.tuned.merging import make_monotone
from pusu.tuned.unknowns import AveragingLookup, Mixture
from pusu.tuned.variances import BinVariances


def class_totals(layout: GridLayout, counts: Floats) -> Floats:
    """Return each class's weight, from the term that has a bin for most of its rows."""
    return np.add.reduceat(counts, layout.starts)[:-1].max(axis=0, initial=0)


def class_shares(layout: GridLayout, counts: Floats) -> Floats:
    totals = class_totals(layout, counts)
    return divide_or_zero(totals, totals.sum())


def can_be_fitted(stats: BinCounts) -> bool:
    """Return whether the rows are of several classes, and in several bins of some term."""
    has_classes = np.count_nonzero(stats.counts.any(axis=0)) > 1
    has_bins = np.count_nonzero(stats.counts.any(axis=1)) > len(stats.layout.grids)
    return bool(has_classes and has_bins)


class _Regression(NamedTuple):
    slope: float
    signal: float  # of the evidence that it was measured on


def _covariance(one: Floats, other: Floats, counts: Floats, shares: Floats) -> float:
    """Return Σ rows(bin) × share(class) × one × other, with each centred over bins and classes."""
    rows = counts.sum(axis=1)
    centred = other - (other @ shares)[:, None]
    centred -= divide_or_zero(rows, rows.sum()) @ centred
    return float(rows @ (one * centred) @ shares)


def _signal(evidence: Floats, counts: Floats, shares: Floats, rows_then: float) -> float:
    """Return how far the chi-square of some evidence, or of its change, is beyond chance.

    A change also undoes the noise of the earlier rows, which weighs more the fewer they were.
    """
    freedom = np.count_nonzero(counts.any(axis=1)) * (np.count_nonzero(shares) - 1)
    by_chance = freedom * max(counts.sum() / max(rows_then, 1) - 1, 1)
    chi_square = _covariance(evidence, evidence, counts, shares)
    return float(max(chi_square - 2 * by_chance - constants().proof, 0))


@record("anchored_bins")
class AnchoredBins(Family):
    """Numbers, categories, and their interactions and crosses."""

    layout: GridLayout
    table: Floats  # as it was fitted: the layout's bins by classes
    base: Floats  # by class: what the fit adds to the log prior
    counts: Floats  # that it was fitted with
    unit: float  # how many observations a row of weight 1 is worth
    mixture: Mixture
    beside_text: bool = False
    # 1 for each number with which the last of two classes never falls, and -1 if it never rises.
    monotone: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def unfitted(cls, layout: GridLayout, classes: int, unit: float) -> AnchoredBins:
        """Return a family that counts these terms, and has learned nothing from them."""
        names = tuple(dict.fromkeys(name for grid in layout.grids for name in grid.features))
        layout = layout.keeping(np.zeros(layout.table_size, bool))  # categories come with rows
        nothing = np.zeros((layout.table_size, classes))
        mixture = Mixture.empty(classes, unit)
        return cls(names, layout, nothing, np.zeros(classes), nothing, unit, mixture)

    def summarize(self, batch: Batch, labels: Labels) -> BinCounts:
        return BinCounts.of(self.layout, batch, labels)

    def estimate(self, stats: BinCounts) -> AveragingLookup:
        layout = stats.layout
        table = layout.taken_from(self.layout, self.table)
        base = self.base
        counts_then = layout.taken_from(self.layout, self.counts)
        is_unchanged = np.allclose(stats.counts, counts_then, rtol=1e-9, atol=0)
        if self.counts.any() and not is_unchanged:
            with one_blas_thread():
                table, base = self._learned_on(stats, table.copy(), counts_then)
        return self.term(stats, table, base)

    def term(self, stats: BinCounts, table: Floats, base: Floats) -> AveragingLookup:
        return AveragingLookup(stats.layout, table, base, stats=stats, mixture=self.mixture)

    def variances(self, stats: BinCounts, term: AveragingLookup) -> BinVariances:
        return BinVariances.of(term, self.unit)

    def tabulate(
        self, stats: BinCounts, term: AveragingLookup, weights: Floats
    ) -> Iterator[Tabulation]:
        return term.tabulate(stats, lambda: self.variances(stats, term).table)

    def _learned_on(
        self, stats: BinCounts, table: Floats, counts_then: Floats
    ) -> tuple[Floats, Floats]:
        """Return the table and the base for the counts as they are now."""
        layout = stats.layout
        counts = stats.counts * self.unit
        shares = class_shares(layout, counts)
        # A class that came later starts as the average of the others.
        is_late = self._shares == 0
        table[:, is_late] = (table @ self._shares)[:, None]
        base = np.where(is_late, self.base @ self._shares, self.base)
        for grid in layout.grids:
            span = layout.spans[grid.key]
            then = counts_then[span] * self.unit
            change = self._evidence(grid, counts[span], shares, then)
            change -= self._evidence(grid, then, self._shares, then)
            news = _signal(change, counts[span], shares, then.sum())
            table[span] += self._slope(grid, news) * change
        return self.constrained(layout, table, counts), base

    @cached_property
    def _shares(self) -> Floats:
        return class_shares(self.layout, self.counts)

    def _evidence(self, grid: Grid, counts: Floats, shares: Floats, then: Floats) -> Floats:
        """Return bins by classes, against the mean of the classes that were fitted."""
        evidence = evidence_table(grid, counts.T, shares, then.T).T
        evidence -= (evidence @ self._shares)[:, None]
        evidence[:, shares == 0] = 0
        return evidence

    @cached_property
    def _regressions(self) -> dict[GridKey, _Regression]:
        """By term: the regression of its fitted table on its evidence, weighted by the counts."""
        regressions = {}
        for grid in self.layout.grids:
            span = self.layout.spans[grid.key]
            counts = self.counts[span] * self.unit
            evidence = self._evidence(grid, counts, self._shares, counts)
            covariance = _covariance(self.table[span], evidence, counts, self._shares)
            variance = _covariance(evidence, evidence, counts, self._shares)
            signal = _signal(evidence, counts, self._shares, counts.sum())
            regressions[grid.key] = _Regression(max(covariance, 0) / (variance + 1e-9), signal)
        return regressions

    @cached_property
    def _typical_slope(self) -> float:
        """The mean slope of the terms of one axis, by their signal. With no signal it is 1."""
        singles = [regression for key, regression in self._regressions.items() if len(key) == 1]
        prior = 1.0, constants().proof  # a slope of 1, and the signal that it counts as
        slopes, signals = zip(*singles, prior, strict=True)
        return float(np.average(slopes, weights=signals))

    def _slope(self, grid: Grid, news: float) -> float:
        """Return how far a term follows its counts, whose change has the signal `news`.

        A column that said little in training gave little chance to measure its slope. As far as
        its signal is new, as with a new and risky product, it is believed as the others are.
        """
        slope, signal = self._regressions[grid.key]
        if grid.is_interaction or not news:
            return slope
        return slope + max(self._typical_slope - slope, 0) * news / (news + signal)

    def constrained(self, layout: GridLayout, table: Floats, counts: Floats) -> Floats:
        """Give the table, in place, its monotone orders, its later dates and its bounds."""
        for feature, direction in self.monotone.items():
            if (feature,) in layout.spans and table.shape[1] == 2:
                start = layout.spans[feature,].start
                ranges = slice(start, start + layout.axes[feature].missing_bin)
                make_monotone(table[ranges], counts[ranges], direction)
        extend_horizons(layout, table, counts)
        # Beside text, the texts take the whole of what a class of one row may gain.
        if ceiling := Ceiling.of(class_totals(layout, counts), 0 if self.beside_text else 1):
            ceiling.scale(table, layout.starts)
        return table

    def after_forgetting(self, stats: BinCounts) -> Self:
        """Drop the values whose rows are all forgotten, so that no file names them."""
        layout = stats.layout.keeping(stats.layout.rows_in(self.layout) >= 0)
        return replace(
            self,
            layout=layout,
            table=layout.taken_from(self.layout, self.table),
            counts=layout.taken_from(self.layout, self.counts),
            mixture=self.mixture.keeping(stats.layout),
        )

    def notices(self, stats: BinCounts, classes: Sequence[Label]) -> list[str]:
        notices = pruning_notices(stats)
        if not self.counts.any() and can_be_fitted(stats):
            notices.append(
                "The model was trained on rows of one class, or on rows that were all alike, so "
                "its columns have no weights. To use them, it needs retraining."
            )
        return notices

    def take_classes(self, sources: Indices) -> Self:
        return replace(
            self,
            table=take_or_zero(self.table, sources, 1),
            base=take_or_zero(self.base, sources, 0),
            counts=take_or_zero(self.counts, sources, 1),
            mixture=self.mixture.take_classes(sources),
        )
