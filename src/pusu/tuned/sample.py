"""The sample that a model is tuned on."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from functools import partial

import numpy as np

from pusu.core.batch import LabelledBatch, Labels
from pusu.core.grids import Axis, Grid
from pusu.core.learner import LEFT_OUT_FOLDS
from pusu.core.sampling import lowest_rows
from pusu.core.text import TokenSource
from pusu.kernels.arrays import Array, Codes, Floats, scramble
from pusu.tuned.contrasts import MOST_CONTRASTS
from pusu.tuned.copies import Copies, bag_fingerprints, find_copies
from pusu.tuned.dependence import FoldRule, design_effect
from pusu.tuned.design import MOST_FEATURES, Design
from pusu.tuned.encoding import CountedGrid, EncodedSample
from pusu.tuned.examples import choose_examples
from pusu.tuned.families import WeightedBins
from pusu.tuned.text import (
    TEXT_COLUMNS,
    CountedText,
    TextFit,
    WeightedTokens,
    affordable_share,
    tokenized,
)

_DESIGN_SIZE = 75_000_000  # in 32-bit numbers


class TuningSample:
    """The sample with all that the steps of a fit share, each found once."""

    def __init__(self, rows: LabelledBatch, sources: Sequence[TokenSource]) -> None:
        if (share := affordable_share(rows, sources)) < 1:
            rows = rows[lowest_rows(scramble(rows.keys), rows.labels, int(share * len(rows)) + 1)]
        self.rows, self.sources = tokenized(rows, sources), sources
        batch = self.rows.batch
        self.fold_rule = FoldRule.of(rows)
        self.folds: Codes | None = None if self.fold_rule is None else self.fold_rule(rows)
        grouped = rows.groups is not None
        self.copies = Copies.none(rows.labels) if grouped else find_copies(batch, rows.labels)
        self.encoded = EncodedSample(batch)

    def independent_share(self, total: float) -> float:
        """Return the effective sample size per row, given that copies and groups repeat rows."""
        labels = self.rows.labels
        if self.rows.groups is None:
            return self.copies.share_of_originals(labels)
        return 1 / design_effect(self.rows, float(labels.totals.sum()) / total)

    def count_grid(self, grid: Grid, labels: Labels) -> CountedGrid:
        return self.encoded.count(grid, labels, self.folds)

    def count_new_axis(self, axis: Axis, labels: Labels) -> CountedGrid:
        """Bin a variable for the first time, and count it."""
        self.encoded.add(axis)
        return self.count_grid(Grid((axis,)), labels)

    def count_text(self, source: TokenSource, labels: Labels, unit: float) -> CountedText:
        """Count a text's tokens by class, and in each fold where whole folds are left out."""
        family = WeightedTokens.unweighted(source, unit, labels.classes, len(self.sources))
        batch, folds = self.rows.batch, range(0 if self.folds is None else LEFT_OUT_FOLDS)
        by_fold = (np.flatnonzero(self.folds == fold) for fold in folds)
        fold_counts = [family.summarize(batch[rows], labels[rows]) for rows in by_fold]
        return CountedText(family, family.summarize(batch, labels), fold_counts)

    def design(
        self,
        labels: Labels,
        totals: Floats,
        bins: WeightedBins,
        terms: Sequence[CountedGrid],
        texts: Sequence[CountedText],
        spare_terms: int = 0,
    ) -> Design:
        """Return the design on as many examples as keep it within 300 MB."""
        singles = [term.grid for term in terms if not term.grid.is_interaction]
        # A variable has up to three views, and an interaction two. Two corrections come last.
        variables = min(len(singles), MOST_FEATURES + 2) + min(spare_terms, MOST_CONTRASTS)
        interactions = len(terms) - len(singles) + max(spare_terms - MOST_CONTRASTS, 0)
        columns = 3 * variables + 2 * interactions + TEXT_COLUMNS * len(texts) + 2
        most = min(_DESIGN_SIZE // columns, 1_000_000) // labels.classes + 1
        encoded: list[Array] = [self.encoded.bins(grid) for grid in singles]
        encoded += [bag_fingerprints(source.bag(self.rows.batch)) for source in self.sources]
        choose = partial(
            choose_examples, encoded, labels, self.copies, self.folds, totals, bins.unit
        )
        examples = choose(most)
        text_fits = []
        if texts:
            everyone = choose(sys.maxsize)
            bags = (text.family.source.bag(self.rows.batch) for text in texts)
            text_fits = [
                TextFit(*pair, everyone, examples) for pair in zip(texts, bags, strict=True)
            ]
        return Design(self.encoded, examples, bins, terms, text_fits, columns)
