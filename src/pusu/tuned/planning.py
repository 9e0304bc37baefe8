"""Choosing the terms on the sample: each column's bins, the columns, and what joins them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Labels
from pusu.core.fitted import ModelSpec
from pusu.core.grids import Grid
from pusu.tuned.binning import bin_count, choose_axes, choose_bins
from pusu.tuned.constraints import constrained_axis, directions_of
from pusu.tuned.contrasts import find_contrasts
from pusu.tuned.design import MOST_FEATURES, Design
from pusu.tuned.encoding import CountedGrid
from pusu.tuned.families import WeightedBins, WeightedGrid
from pusu.tuned.horizon import with_horizon
from pusu.tuned.interactions import InteractionSearch, ResidualTest
from pusu.tuned.sample import TuningSample
from pusu.tuned.selection import select_columns
from pusu.tuned.text import CountedText

_ROUNDS, _TERMS_A_ROUND = 3, 20
_ROUGH = 2e-3  # the tolerance of weights that serve only to find residuals


class Plan(NamedTuple):
    """The terms, counted on the sample. There is no design where there is nothing to weigh."""

    bins: WeightedBins  # without weights
    terms: Sequence[CountedGrid]
    texts: Sequence[CountedText]
    design: Design | None = None


def plan_terms(
    spec: ModelSpec, sample: TuningSample, labels: Labels, total: float, unit: float
) -> Plan:
    """Choose the terms, in the order of docs/method.md.

    `total` is the weight of all rows, and `unit` what a row of weight 1 counts as.
    """
    settings, axes = spec.settings, choose_axes(spec, sample.rows, total, unit)
    terms = [sample.count_new_axis(axis, labels) for axis in axes]
    directions = directions_of(spec, terms, unit)
    times = {settings.time, *(n for n, rule in spec.schema.rules.items() if rule.kind == "date")}

    def constrained(term: CountedGrid) -> CountedGrid:
        """Return the term with its order, its limit on bins and, for a time, its horizon."""
        (fine,) = term.grid.axes
        direction, most = directions.get(fine.feature, 0), settings.max_bins
        if fine.key in times and not direction:
            axis = constrained_axis(term, unit, 0, most and most - 1)
            axis = with_horizon(axis, sample.rows.batch)
        else:
            axis = constrained_axis(term, unit, direction, most)
        return term if axis is fine else sample.count_grid(Grid((axis,)), labels)

    terms = list(map(constrained, terms))
    texts = [sample.count_text(source, labels, unit) for source in sample.sources]
    bins = WeightedBins((), (), unit, np.zeros(labels.classes), bool(texts), monotone=directions)
    varies = any(np.count_nonzero(term.counts.any(axis=0)) > 1 for term in terms)
    if labels.classes < 2 or not (varies or texts):
        return Plan(bins.with_terms([WeightedGrid(term.grid) for term in terms]), terms, texts)
    if settings.max_columns is not None:
        terms, texts = _strongest_columns(spec, sample, labels, Plan(bins, terms, texts))
        bins = replace(bins, beside_text=bool(texts))
    most = min(settings.pairs, len(terms) ** 3) if len(terms) > 1 else 0
    design = sample.design(labels, labels.totals, bins, terms, texts, most)
    if most:
        contrasts = find_contrasts(design, ResidualTest(design, _ROUGH), most)
        batch, size = sample.rows.batch, bin_count(total * unit)
        axes = [choose_bins(axis, axis.values(batch), labels, unit, size) for axis in contrasts]
        design.add_terms([constrained(sample.count_new_axis(axis, labels)) for axis in axes])
        _add_interactions(design, sample, labels, most - len(axes))
    terms = list(design.terms.values())
    return Plan(bins.with_terms([WeightedGrid(term.grid) for term in terms]), terms, texts, design)


def _strongest_columns(
    spec: ModelSpec, sample: TuningSample, labels: Labels, plan: Plan
) -> tuple[list[CountedGrid], list[CountedText]]:
    """Return the terms and texts of at most `max_columns` columns."""
    bins, terms, texts, _ = plan
    features, most = spec.schema.features, spec.settings.max_columns or 0
    design = sample.design(labels, labels.totals, bins, terms, texts)
    if len(terms) > MOST_FEATURES:  # so that each has weights of its own
        terms = design.strongest
        design = sample.design(labels, labels.totals, bins, terms, texts)
    kept = select_columns(design, spec.schema, most)
    return (
        [term for term in terms if features[term.grid.features[0]].column in kept],
        [text for text in texts if text.family.source.name in kept],
    )


def _add_interactions(design: Design, sample: TuningSample, labels: Labels, most: int) -> None:
    """Add the pairs and triples that explain the residuals, with the weights refitted between."""
    search, a_round = InteractionSearch(design), max(_TERMS_A_ROUND, -(-most // _ROUNDS))
    for _ in range(_ROUNDS):
        found = search.find(ResidualTest(design, _ROUGH), min(a_round, most)) if most else []
        if not found:
            break
        design.add_terms([sample.count_grid(grid, labels) for grid in found])
        most -= len(found)
