"""The tuned model's numbers, categories and pairs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from pusu.core.batch import Batch, Labels
from pusu.core.family import Family, Tokens, pruning_notices
from pusu.core.grids import Grid
from pusu.core.records import record
from pusu.core.schema import Label
from pusu.core.stats import CellCounts, TokenCounts
from pusu.core.terms import Lookup, WeightedWords, WordCorrection, Words
from pusu.core.terms.weighted_words import pseudo_counts
from pusu.kernels import one_blas_thread
from pusu.kernels.arrays import Floats, Indices, divide_or_zero, take_or_zero
from pusu.tuned.centring import centre
from pusu.tuned.views import view_of


def class_shares(stats: CellCounts) -> Floats:
    """Every row has a cell in each single feature, unless its category was pruned."""
    grid: Grid = stats.grid
    totals = np.add.reduceat(stats.counts, grid.starts[: len(grid.axes) + 1])[:-1].max(0, initial=0)
    return divide_or_zero(totals, totals.sum())


@record
class WeightedCells(Family):
    grid: Grid  # its categories are only those that the pairs use
    weights: Floats  # parts by views
    rows: float  # that the bandwidths are for
    unit: float  # what a row of weight 1 counts as
    offsets: Floats  # by class, to its log prior
    beside_text: bool  # then the offsets are the text's too
    correction: Lookup | None = None

    def summarize(self, batch: Batch, labels: Labels) -> CellCounts:
        return CellCounts.of(self.grid, batch, labels)

    def estimate(self, stats: CellCounts) -> Lookup:
        grid, counts, shares = stats.grid, stats.counts * self.unit, class_shares(stats)[:, None]
        table = np.zeros(counts.shape)
        with one_blas_thread():
            for part, view in np.argwhere(self.weights).tolist():
                evidence, views = view_of(grid, counts, part, view, self.rows)
                table[grid.span(part)] += self.weights[part, view] * evidence(shares, *views).T
            if self.correction is not None:
                table += grid.taken_from(self.correction.grid, self.correction.table)
            base = centre(grid, table, counts, self.offsets, absorb=not self.beside_text)
        return Lookup(grid, table, base)

    def notices(self, stats: CellCounts, classes: Sequence[Label]) -> list[str]:
        return pruning_notices(stats)

    def take_classes(self, sources: Indices) -> Self:
        correction = self.correction
        if correction is not None:
            correction = replace(correction, table=take_or_zero(correction.table, sources, 1))
        return replace(self, offsets=take_or_zero(self.offsets, sources, 0), correction=correction)


@record
class WeightedTokens(Tokens):
    """The tuned model's words and phrases."""

    weights: Floats
    unit: float
    correction: WordCorrection | None = None
    # Of each class's average text when the weights were fitted, or 0. It stays fixed, or one huge
    # message would shift the evidence of every word.
    lengths: Floats | None = None

    def weighted(self, weights: Floats, stats: TokenCounts) -> Self:
        lengths = divide_or_zero(stats.totals, stats.documents)
        return replace(self, weights=weights, correction=None, lengths=lengths)

    def expected_totals(self, stats: TokenCounts) -> Floats:
        if self.lengths is None:
            return stats.totals
        return np.where(self.lengths > 0, self.lengths * stats.documents, stats.totals)

    def estimate(self, stats: TokenCounts) -> Words:
        pseudo = pseudo_counts(self.expected_totals(stats))
        return WeightedWords(self.source, stats, self.weights, self.unit, pseudo, self.correction)

    def take_classes(self, sources: Indices) -> Self:
        return replace(
            self,
            correction=self.correction and self.correction.take_classes(sources),
            lengths=None if self.lengths is None else take_or_zero(self.lengths, sources, 0),
        )
