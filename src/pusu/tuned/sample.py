"""The sample that a model is tuned on, with all that the steps of a fit share."""

from __future__ import annotations

import numpy as np

from pusu.core.batch import LabelledBatch, Labels
from pusu.core.fingerprints import row_fingerprints
from pusu.core.fitted import ModelSpec
from pusu.core.grids import Axis, Grid
from pusu.core.learner import FullPass
from pusu.core.sampling import lowest_rows
from pusu.kernels.arrays import Codes, Floats, scramble, sums_at
from pusu.tuned.dependence import FoldRule, design_effect
from pusu.tuned.encoding import CountedGrid, EncodedSample
from pusu.tuned.examples import Examples, choose_examples
from pusu.tuned.text import (
    WeightedTokens,
    affordable_share,
    token_sources,
    tokenized,
)


class TuningSample:
    def __init__(self, spec: ModelSpec, rows: LabelledBatch, all_rows: FullPass) -> None:
        self.sources = token_sources(spec, rows)
        if (share := affordable_share(rows, self.sources)) < 1:
            rows = rows[lowest_rows(scramble(rows.keys), rows.labels, int(share * len(rows)) + 1)]
        self.rows = tokenized(rows, self.sources)
        self.encoded = EncodedSample(self.rows.batch)
        self.patterns = row_fingerprints(self.rows.batch)

        weights = rows.labels.row_weights
        sampled_share = float(weights.sum()) / all_rows.weight
        groups = np.arange(len(rows))
        if rows.groups is not None:
            groups = np.unique(rows.groups, return_inverse=True)[1]
        group_weights = sums_at(groups, weights, 0)

        # A group of equal rows that are all at hand is left out as one row is. Others need folds.
        has_repeats = len(group_weights) < len(rows)
        by_group = has_repeats and (spec.settings.group is not None or sampled_share < 0.999)
        self.fold_rule = FoldRule.of(rows, by_group)
        self.folds: Codes | None = None if self.fold_rule is None else self.fold_rule(rows)

        self.unit = all_rows.unit  # how many observations a row of weight 1 is worth
        self.observation_weights = np.ones(len(rows))
        if by_group:
            self.unit /= design_effect(self.rows, sampled_share)
        elif rows.groups is not None:
            self.observation_weights = group_weights[groups]
            apparent_rows = weights.sum() if all_rows.unit == 1 else len(rows)
            self.unit *= len(group_weights) / float(apparent_rows)

    def examples(self, labels: Labels, totals: Floats, most: int) -> Examples:
        """Return about `most` examples, given the classes' `totals` among all rows."""
        return choose_examples(
            self.patterns, labels, self.observation_weights, self.folds, totals, self.unit, most
        )

    def count_grid(self, grid: Grid, labels: Labels) -> CountedGrid:
        return self.encoded.count(grid, labels, self.folds)

    def count_new_axis(self, axis: Axis, labels: Labels) -> CountedGrid:
        """Bin a variable for the first time, and count it."""
        self.encoded.add(axis)
        return self.count_grid(Grid((axis,)), labels)

    def text_families(self) -> list[WeightedTokens]:
        """Return a family for each text, as yet without weights."""
        classes = self.rows.labels.classes
        texts = len(self.sources)
        return [WeightedTokens.unweighted(s, self.unit, classes, texts) for s in self.sources]
