"""Choosing the terms on the sample: each column's bins, the columns, and what joins them."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pusu.core.batch import Labels
from pusu.core.fitted import ModelSpec
from pusu.core.grids import Axis, Grid
from pusu.core.grids.grid import GridKey
from pusu.tuned.binning import bin_count, choose_axes, choose_bins
from pusu.tuned.constants import constants
from pusu.tuned.constraints import constrained_axis, directions_of
from pusu.tuned.contrasts import find_contrasts
from pusu.tuned.design import Design, weighing
from pusu.tuned.encoding import CountedGrid
from pusu.tuned.horizon import with_horizon
from pusu.tuned.interactions import CrossSearch, GridSearch
from pusu.tuned.sample import TuningSample
from pusu.tuned.screening import Screen
from pusu.tuned.selection import strongest_columns
from pusu.tuned.text import WeightedTokens

_SCREENING_WORK = 150_000_000  # pairs times rows times classes, in one round


class Plan(NamedTuple):
    grids: Sequence[Grid]
    texts: Sequence[WeightedTokens]
    directions: Mapping[str, int]  # of the monotone numbers
    weights: Mapping[GridKey, float]  # as they were on the sample: a start for the fit


def plan_terms(spec: ModelSpec, sample: TuningSample, rows: float) -> Plan:
    """Choose the terms. `rows` is the number of observations in the whole table."""
    is_present = sample.rows.labels.totals > 0
    labels = sample.rows.labels.among(is_present)
    axes = choose_axes(spec, sample.rows, bin_count(rows), sample.unit)
    fine_terms = [sample.count_new_axis(axis, labels) for axis in axes]
    planner = _Planner(spec, sample, labels, rows, directions_of(spec, fine_terms, sample.unit))
    terms = [planner.constrained(term) for term in fine_terms]
    texts = sample.text_families()
    if labels.classes > 1 and spec.settings.max_columns is not None and (terms or texts):
        terms, texts = strongest_columns(spec, sample, is_present, terms, texts)
    grids = {term.grid.key: term.grid for term in terms}
    weights = {}
    if labels.classes > 1 and terms and spec.settings.pairs:
        design = planner.with_interactions(terms)
        grids |= {key: term.grid for key, term in design.terms.items()}
        weights = {key: design.fit.weights[at] for key, at in design.column_of.items()}
    return Plan(list(grids.values()), texts, planner.directions, weights)


class _Planner(NamedTuple):
    spec: ModelSpec
    sample: TuningSample
    labels: Labels
    rows: float
    directions: Mapping[str, int]

    def constrained(self, term: CountedGrid) -> CountedGrid:
        """Return the term with its order, its limit on bins and, for a time, its horizon."""
        (fine,) = term.grid.axes
        settings = self.spec.settings
        direction = self.directions.get(fine.feature, 0)
        rule = self.spec.schema.rules.get(fine.feature)
        is_time = fine.key == settings.time or (fine.is_column and rule and rule.kind == "date")
        if is_time and not direction:
            most = settings.max_bins and settings.max_bins - 1  # the horizon takes one
            axis = constrained_axis(term, self.sample.unit, 0, most)
            axis = with_horizon(axis, self.sample.rows.batch)
        else:
            axis = constrained_axis(term, self.sample.unit, direction, settings.max_bins)
        if axis is fine:
            return term
        return self.sample.count_new_axis(axis, self.labels)

    def _most_interactions(self, columns: int) -> int:
        """Return the user's limit on terms of several columns, or one that grows with the rows."""
        most = self.spec.settings.pairs
        if most == "auto":
            c = constants()
            by_rows = int(self.rows / (self.labels.classes - 1) / c.rows_per_interaction)
            most = min(max(by_rows, c.fewest_interactions), c.most_interactions)
        return min(most, columns**3)

    def _joinable(self, design: Design) -> list[Axis]:
        """Return the variables to combine: in a wide table, as many as there is time to screen."""
        cost = (len(design.examples.rows) + 3000) * design.examples.width  # of one candidate
        affordable = max(math.isqrt(2 * _SCREENING_WORK // cost), 16)
        axes = [term.grid.axes[0] for term in design.terms.values()]
        # A monotone column would lose its order in a combination.
        columns = [a for a in axes if a.is_column and a.feature not in self.directions]
        contrasts = [axis for axis in axes if not axis.is_column]
        return [*contrasts, *columns[: constants().own_weights]][:affordable]

    def with_interactions(self, terms: Sequence[CountedGrid]) -> Design:
        """Return a design with the terms that explain the errors, found a round at a time."""
        sample = self.sample
        labels = self.labels
        room = self._most_interactions(len(terms))
        design = weighing(sample, labels, labels.totals, terms, spare_columns=room)

        def screen_after(added: Sequence[CountedGrid]) -> Screen:
            design.add_terms(added)
            design.refit(constants().tolerance)
            return Screen(design.scores, design.examples)

        screen = screen_after([])
        if contrasts := find_contrasts(design, screen, self._joinable(design), room):
            batch = sample.rows.batch
            bins = bin_count(self.rows)
            axes = [choose_bins(c, c.values(batch), labels, sample.unit, bins) for c in contrasts]
            screen = screen_after(
                [self.constrained(sample.count_new_axis(a, labels)) for a in axes]
            )
            room -= len(axes)

        variables = self._joinable(design)
        grid_search = GridSearch(design, variables)
        # A cross has more bins than `max_bins` could allow.
        cross_search = CrossSearch(
            design, [] if self.spec.settings.max_bins else variables, grid_search
        )
        for rounds_left in range(constants().rounds, 0, -1):
            share = math.ceil(room / rounds_left)
            grids = grid_search.find(screen, share)
            most_crosses = math.ceil(share * constants().cross_share)
            crosses = cross_search.find(screen, grid_search.strongest, most_crosses)
            added = [sample.count_new_axis(cross, labels) for cross in crosses]
            added += [sample.count_grid(grid, labels) for grid in grids[: room - len(crosses)]]
            if not added:
                break
            screen = screen_after(added)
            room -= len(added)
        return design
