"""Total probability over the columns of a row that are not known.

A tuned model's weights assume that every column is there, so an unknown one cannot just drop out:

    P(class | known) = sum over z of P(z | known) softmax((known + mean_z) / sqrt(1 + π v_z / 8))

Here z is a component of the `Mixture`, `known` is the baseline plus the terms that read known
columns alone, and mean_z and v_z are the summed means and variances of the other terms in z.
The user's priors are taken out of the baseline first, and put back afterwards.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pusu.core.batch import Batch, Row
from pusu.core.grids import GridLayout
from pusu.core.schema import Schema
from pusu.core.stats import BinCounts
from pusu.core.terms import Lookup
from pusu.core.unknowns.components import Components, components_of
from pusu.core.unknowns.mixture import Mixture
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
    chance = freedom + mixture.gap_deviations * np.sqrt(2 * freedom) + mixture.gap_margin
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
    unlearned: Sequence[str]  # the features whose blanks have no evidence of their own
    class_weights: Floats
    prior_shift: Floats  # by class: the log of the user's prior over its share of the rows
    baseline: Floats | None  # None where the model has other terms, which are part of it
    additive: bool = False  # the user asked for one term to a column, as on a scorecard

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
    def gaps(self) -> Sequence[str]:
        """The features whose blanks are averaged over.

        In an additive model a blank keeps its fixed points wherever those answer nearly as well.
        """
        if not (self.additive and self.unlearned and self.baseline is not None):
            return self.unlearned
        layout, baseline = self.layout, self.baseline - self.prior_shift
        blanks = [layout.spans[key,].start + a.missing_bin for key, a in layout.axes.items()]
        costs = self.components.costs_of_fixing(baseline, self.lookup.table[blanks])
        by_feature = dict(zip(layout.axes, costs, strict=True))
        return [name for name in self.unlearned if by_feature[name] > self.mixture.cost_of_points]

    @cached_property
    def gap_bins(self) -> Codes:
        """Each variable's bin for a gap. One that has none gets -2, which no row has."""
        gaps, axes = set(self.gaps), self.layout.axes.items()
        return np.array([axis.missing_bin if key in gaps else -2 for key, axis in axes], np.int32)

    @cached_property
    def dependencies(self) -> tuple[Indices, Indices]:
        """The variables that each variable reads, and those that each term reads, in columns.

        A ratio reads two. A short column is filled up by repeating it.
        """
        places = {key: at for at, key in enumerate(self.layout.axes)}
        of_variables = [
            np.resize([places.get(name, at) for name in axis.features], 2)
            for at, axis in enumerate(self.layout.axes.values())
        ]
        depth = max(len(grid.axes) for grid in self.layout.grids)
        of_terms = [np.resize([places[key] for key in g.key], depth) for g in self.layout.grids]
        return np.transpose(of_variables), np.transpose(of_terms)

    def add_scores(self, batch: Batch, scores: Floats) -> None:
        self._add(self.layout.fine_bins(batch), batch.unknown, scores)

    def add_row(self, row: Row, scores: Floats, unknown: frozenset[str]) -> None:
        bins = [[axis.bin_of_row(row)] for axis in self.layout.axes.values()]
        self._add(np.array(bins, np.int32), unknown, scores)

    def evidence_after(self, batch: Batch, before: Floats) -> Floats:
        """Return evidence that adds up: the unknown columns share what averaging adds to it.

        `before` is, for each row, the sum of the baseline and of the model's other terms.
        """
        evidence, found = self.lookup.evidence(batch), before.copy()
        if (terms := self._add(self.layout.fine_bins(batch), batch.unknown, found)) is not None:
            evidence[terms.T] = 0
            rows = np.flatnonzero(terms.any(axis=0))
            known, found = before[rows] + evidence[rows].sum(axis=1), found[rows]
            rest = np.subtract(found, known, out=np.zeros(known.shape), where=np.isfinite(known))
            shares = terms.T[rows] * self._strengths
            evidence[rows] += (shares / shares.sum(axis=1)[:, None])[..., None] * rest[:, None]
        return evidence

    @cached_property
    def _strengths(self) -> Floats:
        """Each single column's variance of evidence. Other terms get next to nothing."""
        layout, totals = self.layout, self.stats.counts.sum(axis=1)
        spreads = self.lookup.table.var(axis=1) * divide_or_zero(totals, totals.sum())
        by_term = sums_at(layout.part_of_each, spreads[:-1], len(layout.grids)) + 1e-12
        return by_term * [len(grid.features) == 1 for grid in layout.grids] + 1e-300

    def _add(self, bins: Codes, unknown: frozenset[str], scores: Floats) -> Flags | None:
        """Add the lookup to the scores, given `bins` as variables by rows, which are overwritten.

        Returns, as terms by rows, where a term is unknown; or None if none is.
        """
        layout, gaps, terms = self.layout, bins == self.gap_bins[:, None], None
        if unknown:
            gaps[[not unknown.isdisjoint(axis.features) for axis in layout.axes.values()]] = True
        if gaps.any():
            of_variables, of_terms = self.dependencies
            gaps = gaps[of_variables].any(axis=0)
            terms = gaps[of_terms].any(axis=0)
            bins |= -gaps.view(np.int8)  # -1 is no bin, so that the known terms alone are added
        loops.add_crossed(bins, layout.crossing, layout.starts, self.lookup.table, scores)
        if terms is not None:
            rows = np.flatnonzero(gaps.any(axis=0))
            scores[rows] = self._averaged(bins.take(rows, 1), terms.take(rows, 1), scores[rows])
        return terms

    def _averaged(self, bins: Codes, terms: Flags, known: Floats) -> Floats:
        """Return the log of P(class | known), by the formula at the top of this module."""
        informants, logs, moments = self.components
        chosen = np.zeros((len(informants) + 1, len(known)), np.int32)
        for row, (variable, rows_by_bin) in zip(chosen, informants.items(), strict=False):
            loops.map_codes(bins[variable], rows_by_bin, row)
        found = known - self.prior_shift
        loops.average_softmax(chosen.T, terms.T, logs, moments, found)
        found = np.log(np.maximum(found, LEAST_PROBABILITY)) + self.prior_shift
        return np.where(np.isfinite(known), found, known)
