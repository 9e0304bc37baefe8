"""The average over a row's gaps, described to exporters."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from pusu.core.formula import Average, Formula, any_of, apply, average_softmax, where
from pusu.core.grids import GridLayout
from pusu.kernels.arrays import Floats
from pusu.tuned.unknowns.components import Components


class GapFormulas:
    """For a lookup with this layout, in which a blank among the features `gaps` is unknown."""

    def __init__(self, layout: GridLayout, gaps: Sequence[str]) -> None:
        self._layout = layout
        self._is_blank = {
            name: layout.bin_formulas[name].equals(layout.axes[name].missing_bin) for name in gaps
        }

    def known_bins(self) -> list[Formula]:
        """Describe each term's bin. A term that reads a gap has none."""
        grids = zip(self._layout.grids, self._layout.formulas(), strict=True)
        return [self._if_known(bins, grid.features, grid.size) for grid, bins in grids]

    def averaged(
        self, scores: Formula, components: Components, prior_shift: Floats, class_weights: Floats
    ) -> Formula:
        """Replace the scores of a row with a gap, which hold its known terms, by the average."""
        axes = list(self._layout.axes.values())
        positions = []
        log_lifts = []
        for variable, rows_by_bin in components.informants.items():
            axis = axes[variable]
            bins = self._if_known(self._layout.bin_formulas[axis.key], axis.features, axis.size)
            rows, position_by_bin = np.unique(rows_by_bin, return_inverse=True)
            positions.append(bins.pick(position_by_bin).named("informant", axis.name))
            log_lifts.append(components.logs[rows])

        # Terms that read the same gaps are unknown together, so one sum serves for them all.
        by_gaps: dict[frozenset[str], Floats] = {}
        for grid, of_term in zip(self._layout.grids, components.moments, strict=True):
            if gaps := self._gaps_among(grid.features):
                by_gaps[gaps] = by_gaps.get(gaps, 0) + of_term
        moments = np.array(list(by_gaps.values()))
        means = moments[:, :-1] - moments[:, :1]  # against the first class, which needs no table
        average = Average(components.logs[0], log_lifts, means, variances=moments[:, -1])

        has_gap = self._any_blank(self._is_blank).named("has_gap")
        unknown = list(map(self._any_blank, by_gaps))
        odds = average_softmax(average, has_gap, scores - prior_shift, positions, unknown)
        log_odds = apply("ln", odds) + np.where(class_weights > 0, prior_shift, -np.inf)
        return where(has_gap, log_odds, scores).named("averaged")

    def _gaps_among(self, features: Sequence[str]) -> frozenset[str]:
        return frozenset(name for name in features if name in self._is_blank)

    def _any_blank(self, gaps: Iterable[str]) -> Formula:
        return any_of([self._is_blank[name] for name in sorted(gaps)])

    def _if_known(self, bins: Formula, features: Sequence[str], no_bin: int) -> Formula:
        if gaps := self._gaps_among(features):
            return where(self._any_blank(gaps), no_bin, bins)
        return bins
