"""Total probability over the columns of a row that are not known.

A tuned model's weights assume that every column is there, so an unknown one cannot just drop out:

    P(class | known) = sum over z of P(z | known) softmax((known + mean_z) / sqrt(1 + π v_z / 8))

Here z is a component of the `Mixture`, `known` is the baseline plus the terms that read known
columns alone, and mean_z and v_z are the summed means and variances of the other terms in z.
The user's priors are taken out of the baseline first, and put back afterwards.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pusu.core.batch import Batch, Coded, Row
from pusu.core.components import Components, components_of
from pusu.core.grids import GridLayout, Levels
from pusu.core.mixture import Mixture
from pusu.core.schema import Schema
from pusu.core.stats import BinCounts
from pusu.core.terms import Lookup
from pusu.kernels import loops, one_blas_thread
from pusu.kernels.arrays import Codes, Flags, Floats, Indices, divide_or_zero, sums_at

LEAST_PROBABILITY = 1e-300  # keeps its log finite


def g_statistic(counts: Floats, shares: Floats) -> float:
    """Return the G statistic of counts by class (the last axis), against the classes' shares."""
    ratios = divide_or_zero(counts, counts.sum(axis=-1, keepdims=True) * shares)
    return float(2 * (counts * np.log(np.where(ratios > 0, ratios, 1))).sum())


def unlearned_gaps(mixture: Mixture, stats: BinCounts, schema: Schema) -> list[str]:
    """Return the features with too few blanks to learn from, unless those clearly tell a class."""
    freedom = stats.counts.shape[1] - 1
    chance = freedom + 4 * np.sqrt(2 * freedom) + 5  # exceeded about once in 1,000 times
    features = []
    for key, axis in stats.layout.axes.items():
        if len(axis.features) == 1 and schema.features[axis.feature].part != "length":
            counts = stats.counts[stats.layout.spans[key,]]
            gaps = counts[axis.missing_bin] * mixture.unit
            if not gaps.any() or (
                gaps.sum() < mixture.enough_gaps
                and g_statistic(gaps, counts.sum(axis=0) / counts.sum()) <= chance
            ):
                features.append(axis.feature)
    return features


@dataclass(frozen=True, eq=False)
class TotalProbability:
    """Stands in for a tuned model's lookup, and is added after every other term.

    A row's unknown features are those of `batch.unknown`, and its blanks among `gaps`.
    """

    lookup: Lookup
    stats: BinCounts  # that the lookup was estimated from
    mixture: Mixture
    gaps: Sequence[str]
    class_weights: Floats
    prior_shift: Floats  # by class: the log of the user's prior over its share of the rows
    baseline: Floats | None  # None where the model has other terms, which are part of it

    @property
    def layout(self) -> GridLayout:
        assert isinstance(self.lookup.layout, GridLayout)
        return self.lookup.layout

    @cached_property
    def components(self) -> Components:
        baseline = None if self.baseline is None else self.baseline - self.prior_shift
        with one_blas_thread():
            return components_of(
                self.mixture, self.stats, self.lookup.table, self.class_weights, baseline
            )

    @cached_property
    def terms_by_feature(self) -> dict[str, list[int]]:
        """The positions of the terms that read each feature."""
        terms: dict[str, list[int]] = {}
        for at, grid in enumerate(self.layout.grids):
            for name in grid.features:
                terms.setdefault(name, []).append(at)
        return terms

    @cached_property
    def _marked(self) -> Lookup:
        """The lookup with NaN for each gap, which finds their rows at no cost to the others."""
        table, layout = self.lookup.table.copy(), self.layout
        for name in self.gaps:
            table[layout.spans[name,].start + layout.axes[name].missing_bin] = np.nan
        return replace(self.lookup, table=table)

    def add_scores(self, batch: Batch, scores: Floats) -> None:
        if not batch.unknown.isdisjoint(self.terms_by_feature):
            scores[:] = self.log_probabilities(batch, scores)
            return
        before = scores.copy()
        self._marked.add_scores(batch, scores)
        if len(rows := np.flatnonzero(np.isnan(scores[:, 0]))):
            scores[rows] = self.log_probabilities(batch[rows], before[rows])

    def add_row(self, row: Row, scores: Floats, unknown: frozenset[str]) -> None:
        before = scores.copy()
        self._marked.add_row(row, scores)
        if scores[0, 0] != scores[0, 0] or not unknown.isdisjoint(self.terms_by_feature):
            features = {name: _as_column(row[name]) for name in self.terms_by_feature}
            scores[:] = self.log_probabilities(Batch(1, features, unknown=unknown), before)

    def evidence_after(self, batch: Batch, before: Floats) -> Floats:
        """Return evidence that adds up: the unknown columns share what averaging adds to it.

        `before` is, for each row, the sum of the baseline and of the model's other terms.
        """
        evidence, unknown = self.lookup.evidence(batch), self.unknown_terms(batch).T
        if len(rows := np.flatnonzero(unknown.any(axis=1))):
            evidence[unknown] = 0
            known = before[rows] + evidence[rows].sum(axis=1)
            found = self.log_probabilities(batch[rows], before[rows])
            rest = np.subtract(found, known, out=np.zeros(known.shape), where=np.isfinite(known))
            shares = unknown[rows] * self._strengths
            evidence[rows] += (shares / shares.sum(axis=1)[:, None])[..., None] * rest[:, None]
        return evidence

    @cached_property
    def _strengths(self) -> Floats:
        """Each single column's variance of evidence. Other terms get next to nothing."""
        layout, totals = self.layout, self.stats.counts.sum(axis=1)
        spreads = self.lookup.table.var(axis=1) * divide_or_zero(totals, totals.sum())
        by_term = sums_at(layout.part_of_each, spreads[:-1], len(layout.grids)) + 1e-12
        return by_term * [len(grid.features) == 1 for grid in layout.grids] + 1e-300

    def unknown_terms(self, batch: Batch) -> Flags:
        """Return, as terms by rows, where a term reads an unknown feature."""
        unknown = np.zeros((len(self.layout.grids), batch.rows), bool)
        for name in self.gaps:
            if isinstance(self.layout.axes[name], Levels):
                blank = batch.category(name).codes < 0
            else:
                blank = np.isnan(batch.number(name))
            if blank.any():
                unknown[self.terms_by_feature[name]] |= blank
        for name in batch.unknown:
            unknown[self.terms_by_feature.get(name, [])] = True
        return unknown

    @cached_property
    def _tables(self) -> tuple[Indices, Floats, dict[int, Codes], Floats]:
        """The lookup's starts and table, with one more bin in each term for unknown; where each
        informant's bins lie in the log posterior's table; and that table, ending with the prior.
        """
        log_shares, informants, starts, log_lifts, _ = self.components
        ends = self.layout.starts
        to_logs = {
            term: np.insert(bins + np.int32(start), -1, stop - 1)
            for (term, bins), start, stop in zip(informants, starts, starts[1:], strict=False)
        }
        table = np.insert(self.lookup.table, ends[1:], 0, axis=0)
        return ends + np.arange(len(ends)), table, to_logs, np.vstack([log_lifts[:-1], log_shares])

    def log_probabilities(self, batch: Batch, before: Floats) -> Floats:
        """Work the formula out. `before` is the sum of the baseline and of the other terms."""
        starts, table, to_logs, logs = self._tables
        unknown, bins = self.unknown_terms(batch), self.layout.bins(batch).T
        np.maximum(bins, unknown * np.diff(starts).astype(np.int32)[:, None] - 1, out=bins)
        found = before - self.prior_shift
        loops.add_lookups(bins.T, starts, table, found)
        chosen = np.full((len(to_logs) + 1, batch.rows), len(logs) - 1, np.int32)
        for row, (term, rows) in zip(chosen, to_logs.items(), strict=False):
            rows.take(bins[term], out=row, mode="wrap")
        loops.average_softmax(chosen.T, unknown.T, logs, self.components.moments, found)
        logs = np.log(np.maximum(found, LEAST_PROBABILITY)) + self.prior_shift
        return np.where(np.isfinite(before), logs, before)


def _as_column(value: Any) -> Floats | Coded:
    if isinstance(value, float):
        return np.array([value])
    return Coded(np.array([-(value is None)], np.int32), [value or ""])
