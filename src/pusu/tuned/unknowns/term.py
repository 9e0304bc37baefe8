"""Total probability over the columns of a row that are not known.

A tuned model's weights assume that every column is there, so an unknown one cannot just drop out:

    P(class | known) = sum over z of P(z | known) softmax((known + mean_z) / sqrt(1 + π v_z / 8))

Here z is a component of the `Mixture`, `known` is the baseline plus the terms that read known
columns alone, and mean_z and v_z are the summed means and variances of the other terms in z.
The user's priors are taken out of the baseline first, and put back afterwards.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from pusu.core.batch import Batch, Row
from pusu.core.fitted import Fitted
from pusu.core.fitted.priors import log_prior
from pusu.core.formula import Formula
from pusu.core.grids import GridLayout
from pusu.core.records import record
from pusu.core.stats import BinCounts, g_statistic
from pusu.core.terms import Lookup, Term
from pusu.kernels import Averaging, loops, one_blas_thread
from pusu.kernels.arrays import Codes, Flags, Floats, divide_or_zero, sums_at
from pusu.tuned.unknowns.components import Components, components_of, is_column
from pusu.tuned.unknowns.formulas import GapFormulas
from pusu.tuned.unknowns.mixture import Mixture

_LEAST_PROBABILITY = 1e-300  # keeps its log finite


@record("model_context")
class ModelContext:
    """What the average needs to know of the rest of the model."""

    class_weights: Floats  # 0 for a class that cannot be predicted
    prior_shift: Floats  # by class: the log of its given or recent share over its counted one
    baseline: Floats | None  # without that shift; None if other terms add to it
    additive: bool  # the user asked for one term to a column, as on a scorecard
    lengths: tuple[str, ...]  # the features that are a text's length, which a blank has too

    @classmethod
    def of(cls, model: Fitted) -> ModelContext:
        weights = model.summary.weights
        prior = log_prior(model.settings, model.classes, weights)
        possible = np.isfinite(prior)
        prior_shift = np.zeros(len(weights))
        prior_shift[possible] = prior[possible] - np.log(weights[possible] / weights.sum())
        prior_shift += model.correction.prior_shift
        features = model.schema.features
        return cls(
            class_weights=weights * possible,
            prior_shift=prior_shift,
            baseline=model.baseline - prior_shift if len(model.terms) == 1 else None,
            additive=not model.settings.pairs,
            lengths=tuple(name for name in features if features[name].part == "length"),
        )


@record("averaging_lookup")
class AveragingLookup(Lookup):
    """A lookup that averages over the unknown features of a row, by the formula above.

    A row's unknown features are those of `batch.unknown`, and its blanks among `gaps`. Every
    variable that a term reads must also have a term to itself.
    """

    scored_last: ClassVar[bool] = True

    layout: GridLayout
    stats: BinCounts = field(kw_only=True)  # the training rows, on the same layout
    mixture: Mixture = field(kw_only=True)
    context: ModelContext = field(kw_only=True, default=None)  # type: ignore[assignment]

    def in_model(self, model: Fitted) -> Term:
        if not self.parts:
            return Lookup(self.layout, self.table, self.base)
        return replace(self, context=ModelContext.of(model))

    @cached_property
    def components(self) -> Components:
        context = self.context
        with one_blas_thread():
            return components_of(
                self.mixture, self.stats, self.table, context.class_weights, context.baseline
            )

    @cached_property
    def gaps(self) -> Sequence[str]:
        """The features whose blanks are averaged over.

        In an additive model a blank keeps its fixed points wherever those answer nearly as well.
        """
        unlearned = self._unlearned_blanks()
        baseline = self.context.baseline
        if not (self.context.additive and unlearned and baseline is not None):
            return unlearned
        layout = self.layout
        blanks = [layout.spans[key,].start + axis.missing_bin for key, axis in layout.axes.items()]
        costs = self.components.costs_of_fixing(baseline, self.table[blanks])
        by_feature = dict(zip(layout.axes, costs, strict=True))
        return [name for name in unlearned if by_feature[name] > self.mixture.cost_of_points]

    def _unlearned_blanks(self) -> list[str]:
        """Return the features with too few blanks to learn from, unless those tell a class."""
        mixture = self.mixture
        freedom = self.table.shape[1] - 1
        chance = freedom + mixture.gap_deviations * np.sqrt(2 * freedom) + mixture.gap_margin
        features = []
        for key, axis in self.layout.axes.items():
            if not axis.is_column or key in self.context.lengths:
                continue
            counts = self.stats.counts[self.stats.layout.spans[key,]]
            blanks = counts[axis.missing_bin] * mixture.unit
            shares = divide_or_zero(counts.sum(axis=0), counts.sum())
            if blanks.sum() < mixture.enough_gaps and g_statistic(blanks, shares) <= chance:
                features.append(axis.feature)
        return features

    @cached_property
    def _gap_bins(self) -> Codes:
        """Each variable's bin for a gap. One that has none gets -2, which no row has."""
        gaps = set(self.gaps)
        axes = self.layout.axes.items()
        return np.array([axis.missing_bin if key in gaps else -2 for key, axis in axes], np.int32)

    @cached_property
    def _sources(self) -> tuple[Codes, Codes]:
        """The variables that each variable reads, as a ratio does two, and those of each term."""
        places = {key: at for at, key in enumerate(self.layout.axes)}
        of_variables = [
            [places.get(name, at) for name in axis.features]
            for at, axis in enumerate(self.layout.axes.values())
        ]
        of_terms = [[places[key] for key in grid.key] for grid in self.layout.grids]
        return _filled_with_repeats(of_variables), _filled_with_repeats(of_terms)

    def averaging(self) -> Averaging | None:
        if not self.gaps:
            return None
        informants, logs, moments = self.components
        width = max(map(len, informants.values()), default=1)
        log_rows = np.empty((len(informants), width), np.int32)
        for padded, rows_by_bin in zip(log_rows, informants.values(), strict=True):
            padded[:] = rows_by_bin[-1]
            padded[: len(rows_by_bin)] = rows_by_bin
        return Averaging(
            self._gap_bins,
            *self._sources,
            np.array(list(informants), np.int32),
            log_rows,
            logs,
            moments,
            self.context.prior_shift,
        )

    def add_scores(self, batch: Batch, scores: Floats, exact: bool = False) -> None:
        self._add(self.layout.fine_bins(batch), batch.unknown, scores)

    def add_row(self, row: Row, scores: Floats, unknown: frozenset[str]) -> None:
        if not self.layout.axes:  # in a model of text alone, which this would slow by a third
            return
        bins = [[axis.bin_of_row(row)] for axis in self.layout.axes.values()]
        self._add(np.array(bins, np.int32), unknown, scores)

    def _add(self, bins: Codes, unknown: frozenset[str], scores: Floats) -> Flags | None:
        """Add the lookup to the scores, given `bins` as variables by rows, which are overwritten.

        Returns, as terms by rows, where a term is unknown; or None if none is.
        """
        layout = self.layout
        unknown_terms = self.hide_unknown(bins, unknown)
        loops.add_crossed(bins, layout.crossing, layout.starts, self.table, scores)
        if unknown_terms is None:
            return None
        rows = np.flatnonzero(unknown_terms.any(axis=0))
        scores[rows] = self._averaged(bins.take(rows, 1), unknown_terms.take(rows, 1), scores[rows])
        return unknown_terms

    def hide_unknown(self, bins: Codes, unknown: frozenset[str]) -> Flags | None:
        """Set each unknown variable's bin to -1, and flag the unknown terms as `_add` does."""
        is_gap = bins == self._gap_bins[:, None]
        if unknown:
            axes = self.layout.axes.values()
            is_gap[[not unknown.isdisjoint(axis.features) for axis in axes]] = True
        if not is_gap.any():
            return None
        of_variables, of_terms = self._sources
        unknown_variables = is_gap[of_variables.T].any(axis=0)
        bins |= -unknown_variables.view(np.int8)
        return unknown_variables[of_terms.T].any(axis=0)

    def _averaged(self, bins: Codes, unknown_terms: Flags, known: Floats) -> Floats:
        """Return the log of P(class | known), by the formula at the top of this module."""
        informants, logs, moments = self.components
        # The last row stays 0, and so chooses the components' log shares.
        log_rows = np.zeros((len(informants) + 1, len(known)), np.int32)
        for at, (variable, rows_by_bin) in enumerate(informants.items()):
            loops.map_codes(bins[variable], rows_by_bin, log_rows[at])
        prior_shift = self.context.prior_shift
        probabilities = known - prior_shift  # scores, until the kernel replaces them
        loops.average_softmax(log_rows.T, unknown_terms.T, logs, moments, probabilities)
        scores = np.log(np.maximum(probabilities, _LEAST_PROBABILITY)) + prior_shift
        return np.where(np.isfinite(known), scores, known)

    def evidence_after(self, batch: Batch, before: Floats) -> Floats:
        """Return evidence that adds up: the unknown columns share what averaging adds to it."""
        evidence = self.evidence(batch)
        scores = before.copy()
        unknown_terms = self._add(self.layout.fine_bins(batch), batch.unknown, scores)
        if unknown_terms is None:
            return evidence
        evidence[unknown_terms.T] = 0
        rows = np.flatnonzero(unknown_terms.any(axis=0))
        known = before[rows] + evidence[rows].sum(axis=1)
        added = np.zeros(known.shape)
        np.subtract(scores[rows], known, out=added, where=np.isfinite(known))
        shares = unknown_terms.T[rows] * self._strengths
        shares /= shares.sum(axis=1, keepdims=True)
        evidence[rows] += shares[:, :, None] * added[:, None]
        return evidence

    @cached_property
    def _strengths(self) -> Floats:
        """Each column's variance of evidence. Other terms get next to nothing."""
        layout = self.layout
        totals = self.stats.counts.sum(axis=1)
        spreads = self.table.var(axis=1) * divide_or_zero(totals, totals.sum())
        by_term = sums_at(layout.part_of_each, spreads[:-1], len(layout.grids)) + 1e-12
        return by_term * list(map(is_column, layout.grids)) + 1e-300

    def bin_formulas(self) -> list[Formula]:
        return GapFormulas(self.layout, self.gaps).known_bins()

    def final_formula(self, scores: Formula) -> Formula:
        if not self.gaps:
            return scores
        context = self.context
        formulas = GapFormulas(self.layout, self.gaps)
        return formulas.averaged(
            scores, self.components, context.prior_shift, context.class_weights
        )


def _filled_with_repeats(lists: Sequence[Sequence[int]]) -> Codes:
    width = max(map(len, lists))
    return np.array([np.resize(places, width) for places in lists], np.int32)
