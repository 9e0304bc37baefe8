"""The design matrix of left-out evidence, and the way back from its weights to families."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from pusu.core.grids import Axis, Contrast, Grid
from pusu.core.grids.grid import GridKey
from pusu.kernels import map_threads
from pusu.kernels.arrays import Array, Floats
from pusu.tuned.encoding import CountedGrid, EncodedSample
from pusu.tuned.examples import Examples
from pusu.tuned.families import WeightedBins, WeightedGrid
from pusu.tuned.left_out import bin_evidence
from pusu.tuned.text import TEXT_COLUMNS, TextFit, WeightedTokens
from pusu.tuned.views import View, views_of
from pusu.tuned.weights import ALONE, WeightFit, class_scores, fit_weights

MOST_FEATURES = 150  # that get weights of their own

TermView: TypeAlias = tuple[CountedGrid, View]


class Design:
    """The design matrix. Each column is evidence of shape (classes - 1, rows), with one weight."""

    def __init__(
        self,
        sample: EncodedSample,
        examples: Examples,
        family: WeightedBins,
        terms: Sequence[CountedGrid],
        texts: Sequence[TextFit],
        capacity: int,
    ) -> None:
        self.sample, self.examples, self.family, self.texts = sample, examples, family, texts
        self.terms: dict[GridKey, CountedGrid] = {}
        self.fit = WeightFit(np.zeros(0), np.zeros(examples.classes))
        self._columns = np.empty((capacity, examples.classes - 1, len(examples.rows)), np.float32)
        self._groups: list[str] = []
        self._fitted = 0, 0.0  # the columns and the tolerance of the last fit
        self._column_of: dict[Hashable, int] = {}  # by a term's key and view, or a text's name
        self._views: dict[GridKey, list[View]] = {}
        for text in texts:
            for group, evidence in enumerate(text.evidence):
                self._column_of[text.name, group] = self.add_column(evidence)
        singles = [term for term in terms if not term.grid.is_interaction]
        # In a wide table, only the strongest, and those first.
        self.strongest = [term for term in singles if len(term.grid.features) == 1]
        if len(singles) > MOST_FEATURES:
            self._add_wide(singles)
        else:
            self.add_terms(singles)
        self.add_terms([term for term in terms if term.grid.is_interaction])

    def bins(self, grid: Grid) -> Array:
        return self.sample.bins(grid).take(self.examples.rows)

    def add_column(self, evidence: Array | float, group: str = ALONE) -> int:
        """Add a column with a weight of 0, and return its position."""
        self._columns[len(self._groups)] = evidence
        self._groups.append(group)
        self.fit = replace(self.fit, weights=np.append(self.fit.weights, 0.0))
        return len(self._groups) - 1

    def add_terms(self, terms: Sequence[CountedGrid]) -> None:
        """Give each view of these terms a column."""
        self._add_columns([[view] for view in self._register(terms)])

    def _register(self, terms: Sequence[CountedGrid]) -> list[TermView]:
        """Record the terms and their views, and return each pair of a term and a view."""
        for term in terms:
            self.terms[term.grid.key] = term
            self._views[term.grid.key] = views_of(term.grid, float(self.examples.totals.sum()))
        # An adaptive kernel has seen the left-out row's label, and so makes noise look useful.
        adaptive = [term for term in terms if self._views[term.grid.key][-1].kind == "adaptive"]
        for term, z_score in zip(adaptive, map_threads(self._z_score, adaptive), strict=True):
            if z_score <= self._highest_by_chance:
                self._views[term.grid.key].pop()
        return [(term, view) for term in terms for view in self._views[term.grid.key]]

    def _evidence(self, term: CountedGrid, view: View) -> Array:
        return bin_evidence(term, view, self.family.unit, self.bins(term.grid), self.examples)

    def _add_columns(self, columns: Sequence[Sequence[TermView]]) -> None:
        """Add a column for each list of views: the sum of their evidence."""
        positions = []
        for views in columns:
            positions.append(self.add_column(0.0, views[0][1].kind if len(views) == 1 else ALONE))
            self._column_of |= {(term.grid.key, view): positions[-1] for term, view in views}

        def fill(at: int) -> None:
            for term, view in columns[at]:
                self._columns[positions[at]] += self._evidence(term, view)

        map_threads(fill, range(len(columns)), "Weighing evidence")

    def _add_wide(self, terms: Sequence[CountedGrid]) -> None:
        """Add a column for each view of a clearly useful term, and one by kind for the rest.

        Picking more terms would pick those whose noise happens to look useful.
        """
        views = self._register(terms)
        z_scores = np.array(map_threads(self._z_score, terms, "Ranking columns"))
        order = np.argsort(-z_scores, kind="stable")[:MOST_FEATURES]
        self.strongest = [terms[at] for at in order]
        clear = {terms[at].grid.key for at in order if z_scores[at] > self._highest_by_chance}
        columns: dict[Hashable, list[TermView]] = {}
        for term, view in views:
            key = (term.grid.key, view) if term.grid.key in clear else view.kind
            columns.setdefault(key, []).append((term, view))
        self._add_columns(list(columns.values()))

    def _z_score(self, term: CountedGrid) -> float:
        """Return how many standard errors a term's evidence is from telling nothing."""
        examples = self.examples
        residuals = (examples.outcomes - np.exp(examples.log_shares)[:, None])[1:]
        gains = (self._evidence(term, self._views[term.grid.key][0]) * residuals).sum(axis=0)
        error = np.sqrt(2 * examples.balanced_weights @ gains**2)  # two rows each lend to the other
        return float(examples.balanced_weights @ gains / error) if error else 0.0

    @property
    def _highest_by_chance(self) -> float:
        """The z-score that the luckiest of so many terms would reach, were they all noise."""
        return float(np.sqrt(2 * np.log(len(self.terms))))

    def refit(self, tolerance: float = 2e-4) -> WeightFit:
        """Fit the weights, until a step gains less than this share of the loss."""
        if self._fitted == (len(self._groups), tolerance):
            return self.fit
        self._fitted = len(self._groups), tolerance
        columns = self._columns[: len(self._groups)]
        self.fit = fit_weights(columns, np.array(self._groups), self.examples, self.fit, tolerance)
        return self.fit

    @property
    def joinable(self) -> list[Axis]:
        """The variables that may enter an interaction. A monotone one would lose its order."""
        contrasts = [t for t in self.terms.values() if isinstance(t.grid.axes[0], Contrast)]
        axes = (t.grid.axes[0] for t in (*contrasts, *self.strongest) if not t.grid.is_interaction)
        return [axis for axis in axes if axis.feature not in self.family.monotone]

    def columns_by_feature(self) -> dict[str, list[int]]:
        """Return the positions of the weights of each single feature and text."""
        names = [text.name for text in self.texts]
        found = {
            name: [self._column_of[name, group] for group in range(TEXT_COLUMNS)] for name in names
        }
        for key, views in self._views.items():
            found[self.terms[key].grid.features[0]] = [self._column_of[key, view] for view in views]
        return found

    @property
    def scores(self) -> Floats:
        """The examples' scores under the present weights, as classes by rows."""
        return class_scores(self._columns[: len(self._groups)], self.fit, self.examples)

    def families(self, fit: WeightFit) -> tuple[WeightedBins, list[WeightedTokens]]:
        """Return the families with the fitted weights applied. The correction is added later."""

        def weighted(key: GridKey) -> tuple[View, ...]:
            weights = {view: fit.weights[self._column_of[key, view]] for view in self._views[key]}
            return tuple(replace(view, weight=float(w)) for view, w in weights.items() if w)

        def text_family(text: TextFit) -> WeightedTokens:
            groups = [self._column_of[text.name, group] for group in range(TEXT_COLUMNS)]
            rest = sorted({*self._column_of.values()} - {*groups})
            others = replace(fit, weights=fit.weights[rest])
            scores = class_scores(self._columns[rest], others, self.examples)
            return text.family(fit.weights[groups], scores)

        terms = [WeightedGrid(term.grid, weighted(key)) for key, term in self.terms.items()]
        bins = replace(self.family.with_terms(terms), offsets=fit.offsets, correction=None)
        return bins, list(map(text_family, self.texts))
