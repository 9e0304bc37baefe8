"""Rows that are not independent: those of one group, and those of one stretch of time.

Leaving one such row out would let the others vouch for it, so whole folds are left out.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pusu.core.batch import Batch, Coded, LabelledBatch
from pusu.core.learner import LEFT_OUT_FOLDS
from pusu.core.sampling import are_repeats
from pusu.kernels import Strings
from pusu.kernels.arrays import Array, Codes, Floats, is_sparse, sums_at

_MOST_FEATURES = 30  # whose design effects are averaged
_DIGITS = 16  # of a 64-bit hash


@dataclass(frozen=True)
class FoldRule:
    """Gives any row its fold, in the sample or not: by its group, or else by its time."""

    time_edges: Floats | None = None
    digit: int = 0  # of a group's hash, in the base of the folds, that is its fold

    @classmethod
    def of(cls, rows: LabelledBatch, by_group: bool) -> FoldRule | None:
        """Return the rule for grouped or dated rows, or None if the rows are independent.

        Where it can, it gives two folds or more: without the only one, no counts would be left.
        """
        if by_group:
            rules = [cls(digit=digit) for digit in range(_DIGITS)]
            return next((rule for rule in rules if np.ptp(rule(rows))), rules[0])
        if rows.times is None:
            return None
        times = rows.times[~np.isnan(rows.times)]
        distinct = np.unique(times)
        # The first fold of a validation may hold one time, which cannot be left out.
        if len(distinct) < 2:
            return None
        edges = np.quantile(times, np.arange(1, LEFT_OUT_FOLDS) / LEFT_OUT_FOLDS)
        edges[0] = min(edges[0], distinct[-2])  # nearly all rows may be of the last time
        return cls(edges)

    def __call__(self, rows: LabelledBatch) -> Codes:
        if self.time_edges is None:
            assert rows.groups is not None
            shifted = rows.groups // np.uint64(LEFT_OUT_FOLDS**self.digit)
            return (shifted % np.uint64(LEFT_OUT_FOLDS)).astype(np.int32)
        assert rows.times is not None
        return np.searchsorted(self.time_edges, rows.times).astype(np.int32)


def design_effect(rows: LabelledBatch, sampled_share: float) -> float:
    """Return how many grouped rows tell as much as one independent row.

    It is the variance of a feature's covariance with the label when groups are the units, over
    that when rows are, averaged over features. So it is large only where a group's rows are alike
    both in their features and in their labels.
    """
    assert rows.groups is not None
    labels = rows.labels
    weights = labels.row_weights
    groups = np.unique(rows.groups, return_inverse=True)[1]
    class_ranks = np.argsort(np.argsort(-labels.totals))
    label_halves = _above_median(class_ranks[labels.codes], weights)
    repeats = weights if are_repeats(weights) else 1
    effects = []
    for values in _orderings(rows.batch) or [label_halves]:
        products = label_halves * _above_median(values, weights)
        scores = (products - np.average(products, weights=weights)) * weights
        if variance := scores @ (scores / repeats):
            by_group = sums_at(groups, scores, 0)
            effects.append(by_group @ by_group / variance)
    excess = max(float(np.mean(effects)) - 1, 0) if effects else 0
    # Of a row's companions, only the sampled share has been seen.
    return 1 + excess / sampled_share


def _above_median(values: Array, weights: Floats) -> Floats:
    """Return a centred indicator that splits the rows as near the middle as ties allow."""
    median = np.median(values)
    above = values > median if (values > median).any() else values >= median
    return above - np.average(above, weights=weights)


def _orderings(batch: Batch) -> list[Array]:
    """Return some of the features as numbers, in whatever order they come."""
    names = [*batch.features, *([] if is_sparse(batch.block) else batch.block_names)]
    orderings: list[Array] = []
    for name in names[:: len(names) // _MOST_FEATURES + 1]:
        values = batch.features.get(name)
        if isinstance(values, Coded):
            orderings.append(values.among(sorted(values.values)))
        elif not isinstance(values, Strings):
            orderings.append(np.nan_to_num(batch.number(name)))
    return orderings
