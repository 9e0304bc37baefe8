"""What training looked like, for new rows to be held against."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from math import inf
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Batch
from pusu.core.family import Family
from pusu.core.limits import MAX_COLUMNS
from pusu.core.marginals import THIN_END, Fence, Marginal
from pusu.core.records import record
from pusu.core.schema import Label, Schema
from pusu.core.stats import Stats
from pusu.kernels.arrays import Flags, Floats, Keys, log_or_minus_infinity, sums_at

FEW_VALUES = 20  # a number with no more than these is like a category: a new value is news
ROWS_FOR_A_RANGE = 20  # fewer say too little of how far a number may reach
_SCORE_BINS = 82


@record("score_counts")
class ScoreCounts:
    """A histogram of the sample's left-out scores, under the counted priors.

    A score is the log odds of the second of two classes, or else of the likeliest class. The bins
    are of equal width from `-reach` to `reach`, with an open one at each end.
    """

    classes: tuple[Label, ...]
    counts: Floats
    reach: float = 5.0  # beyond these log odds, a change alters no decision

    @classmethod
    def of(cls, classes: Sequence[Label], probabilities: Floats, weights: Floats) -> ScoreCounts:
        empty = cls(tuple(classes), np.zeros(_SCORE_BINS))
        return replace(empty, counts=empty.count(probabilities, weights))

    @property
    def edges(self) -> Floats:
        return np.linspace(-self.reach, self.reach, len(self.counts) - 1)

    def count(self, probabilities: Floats, weights: Floats | None = None) -> Floats:
        """Count the scores of any rows in these bins."""
        chosen = probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities.max(axis=1)
        scores = log_or_minus_infinity(chosen) - log_or_minus_infinity(np.maximum(1 - chosen, 0))
        return sums_at(np.searchsorted(self.edges, scores), weights, len(self.counts))


@record("dependence")
class Dependence:
    """How much less some rows tell than their weight, because of weights and groups.

    A share p that is measured on a total weight W has the variance p (1 - p) d / W, where
    d = own + likeness * shared is the design effect, and likeness is the correlation between two
    rows of one group.
    """

    own: float = 1.0  # Σ w² / Σ w, or 1 where a weight is a count of rows
    shared: float = 0.0  # Σ w w' / Σ w, over the ordered pairs of rows of one group

    @classmethod
    def of(cls, weights: Floats, groups: Keys | None, are_counts: bool) -> Dependence:
        total = float(weights.sum())
        own = 1.0 if are_counts else float(weights @ weights) / total
        if groups is None:
            return cls(own)
        _, group_of_row = np.unique(groups, return_inverse=True)
        group_weights = np.bincount(group_of_row, weights)
        return cls(own, max(float(group_weights @ group_weights) / total - own, 0.0))

    def design_effect(self, likeness: float) -> float:
        return self.own + likeness * self.shared


@record("column_reference")
class ColumnReference:
    """What the sample showed of one column, beyond what its family keeps."""

    low: float = inf  # a number's least and greatest value, rounded outwards
    high: float = -inf
    values: tuple[float, ...] | None = None  # a number's distinct values, if they are few
    novelty: float | None = None  # the share of new values to expect, if counts cannot tell it
    likeness: float = 1.0  # the correlation between two rows of one group

    def merge(self, other: ColumnReference) -> ColumnReference:
        values = None
        if self.values is not None and other.values is not None:
            union = {*self.values, *other.values}
            if len(union) <= FEW_VALUES:
                values = tuple(sorted(union))
        low = min(self.low, other.low)
        high = max(self.high, other.high)
        return replace(self, low=low, high=high, values=values)


@record("reference")
class Reference:
    """What the sample showed of the training rows, beyond what the statistics keep."""

    columns: Mapping[str, ColumnReference] = field(default_factory=dict)
    dependence: Dependence = Dependence()
    # The scores of rows that were learned, with their weights and, if they had any, without.
    learned_scores: tuple[ScoreCounts, ...] = ()
    # Of weighted rows: the sample's weight by class and its statistics, each row counting once.
    unweighted_classes: Floats | None = None
    unweighted: tuple[tuple[Family, Stats], ...] = ()

    def widened(self, columns: Mapping[str, ColumnReference]) -> Reference:
        """Return the reference with the numbers of more rows taken in."""
        merged = {
            name: column.merge(columns[name]) if name in columns else column
            for name, column in self.columns.items()
        }
        return replace(self, columns=merged)

    def without_sample_counts(self) -> Reference:
        """Return the reference with no counts, which may spell values that are to be forgotten."""
        return replace(self, unweighted_classes=None, unweighted=())


def marginals_of(parts: Iterable[tuple[Family, Stats]]) -> Iterator[Marginal]:
    """Yield each feature's marginal. Past the limit of a table's columns there are none."""
    for family, stats in parts:
        if len(family.names) <= MAX_COLUMNS:
            yield from family.marginals(stats)


class Fences(NamedTuple):
    """For each number, the bounds beyond which a value lies far outside those of training."""

    names: list[str]
    fences: list[Fence]

    @classmethod
    def of(cls, parts: Iterable[tuple[Family, Stats]], schema: Schema, time: str | None) -> Fences:
        """Take the fences from the marginals. Dates get none: new rows must be later."""
        by_name = {
            marginal.feature: marginal.fence
            for marginal in marginals_of(parts)
            if marginal.fence and _is_plain_number(marginal.feature, schema, time)
        }
        return cls(list(by_name), list(by_name.values()))

    @property
    def most_outside(self) -> Floats:
        """The share of training's own rows that may have lain beyond, as numbers by sides."""
        return np.array([(fence.most_below, fence.most_above) for fence in self.fences])

    def outside(self, batch: Batch) -> Flags:
        """Flag the values below and above each fence, as rows by numbers by sides."""
        values = batch.dense(self.names)
        below = values < np.array([fence.low for fence in self.fences])
        above = values > np.array([fence.high for fence in self.fences])
        outside = np.stack([below, above], axis=2)
        for at, fence in enumerate(self.fences):
            if fence.exempt:
                outside[np.isin(values[:, at], fence.exempt), at] = False
        return outside

    def for_single_values(self, reference: Reference | None) -> dict[str, Fence]:
        """Return fences so wide that even one value beyond them is worth a notice.

        A long tail may reach past a fence, so each is moved out past the training rows' extremes
        by their span. Where those are not known, a side is fenced only if its tail is thin.
        """
        columns = reference.columns if reference else {}
        single = {}
        for name, fence in zip(self.names, self.fences, strict=True):
            if column := columns.get(name):
                span = column.high - column.low
                low = column.low - span
                high = column.high + span
            else:
                low = fence.low if fence.most_below < THIN_END else -inf
                high = fence.high if fence.most_above < THIN_END else inf
            single[name] = fence._replace(low=min(low, fence.low), high=max(high, fence.high))
        return single


def _is_plain_number(feature: str, schema: Schema, time: str | None) -> bool:
    """Return whether a feature is a whole column of numbers, and not the time."""
    if feature == time:
        return False
    if not schema.rules:
        return True
    return schema.column(schema.features[feature].column).kind == "number"
