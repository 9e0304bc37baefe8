"""The columns of left-out evidence that get weights, and the weights as they stand."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pusu.core.batch import Labels
from pusu.core.family import Family, Summary
from pusu.core.grids import Cross, Grid
from pusu.core.grids.grid import GridKey
from pusu.kernels import map_threads
from pusu.kernels.arrays import Array, Codes, Floats
from pusu.tuned.constants import constants
from pusu.tuned.encoding import CountedGrid
from pusu.tuned.evidence import left_out_evidence
from pusu.tuned.examples import Examples
from pusu.tuned.sample import TuningSample
from pusu.tuned.text import TEXT_COLUMNS, CountedText, TextFit, WeightedTokens
from pusu.tuned.weights import WeightFit, class_scores, fit_weights

_MOST_EVIDENCE = 75_000_000  # 32-bit numbers in a design, which is 300 MB
_MOST_SCORES = 1_000_000  # examples times classes


class Design:
    """Each column is evidence of shape (classes - 1, examples), and has one weight."""

    def __init__(self, sample: TuningSample, examples: Examples, capacity: int) -> None:
        self.sample = sample
        self.examples = examples
        self.fit = WeightFit(np.zeros(0), np.zeros(examples.classes))
        self.terms: dict[GridKey, CountedGrid] = {}  # in a wide table, the strongest first
        self.column_of: dict[GridKey, int] = {}
        self.texts: dict[TextFit, list[int]] = {}  # the columns of each
        self._kinds: list[str] = []
        self._room = np.empty((capacity, examples.classes - 1, len(examples.rows)), np.float32)

    @property
    def columns(self) -> Array:
        return self._room[: len(self._kinds)]

    @property
    def scores(self) -> Floats:
        """The examples' scores under the present weights, as classes by rows."""
        return class_scores(self.columns, self.fit, self.examples)

    def refit(self, tolerance: float) -> None:
        self.fit = fit_weights(self.columns, self._kinds, self.examples, self.fit, tolerance)

    def bins(self, grid: Grid) -> Codes:
        """Return the examples' bins, with one past the last for none."""
        return self.sample.encoded.bins(grid).take(self.examples.rows)

    def add_column(self, evidence: Array | float, kind: str) -> int:
        """Add a column with a weight of 0, and return its position.

        The weights of one `kind` are drawn towards their mean.
        """
        position = len(self._kinds)
        self._room[position] = evidence
        self._kinds.append(kind)
        self.fit = replace(self.fit, weights=np.append(self.fit.weights, 0.0))
        return position

    def add_text(self, text: TextFit) -> None:
        # Its columns repeat each other, and a ridge for each alone would switch most of them off.
        kind = f"text {text.name}"
        self.texts[text] = [self.add_column(evidence, kind) for evidence in text.evidence]

    def add_terms(self, terms: Sequence[CountedGrid]) -> None:
        """Give each term a column. Of very many columns of a table, the weak ones share one."""
        of_table = [term for term in terms if _kind(term.grid) == "column"]
        strong, weak = self._strong_and_weak(of_table)
        others = [term for term in terms if _kind(term.grid) != "column"]
        members = {self.add_column(0.0, _kind(term.grid)): [term] for term in strong + others}
        if weak:
            members[self.add_column(0.0, "weak columns")] = weak

        def fill(position: int) -> None:
            for term in members[position]:
                self._room[position] += self._evidence(term)

        map_threads(fill, members, "Weighing evidence")
        for position, of_column in members.items():
            for term in of_column:
                self.terms[term.grid.key] = term
                self.column_of[term.grid.key] = position

    def _evidence(self, term: CountedGrid) -> Array:
        return left_out_evidence(term, self.sample.unit, self.bins(term.grid), self.examples)

    def _strong_and_weak(
        self, terms: list[CountedGrid]
    ) -> tuple[list[CountedGrid], list[CountedGrid]]:
        """Split off the terms that beat the luckiest of as many terms of noise.

        To pick more would be to pick those whose noise happens to look useful.
        """
        most = constants().own_weights
        if len(terms) <= most:
            return terms, []
        z_scores = np.array(map_threads(self._z_score, terms, "Ranking columns"))
        ranked = [terms[at] for at in np.argsort(-z_scores, kind="stable")]
        clear = min(int((z_scores > np.sqrt(2 * np.log(len(terms)))).sum()), most)
        return ranked[:clear], ranked[clear:]

    def _z_score(self, term: CountedGrid) -> float:
        """Return how many standard errors a term's evidence is from telling nothing."""
        examples = self.examples
        errors = (examples.outcomes - np.exp(examples.log_shares)[:, None])[1:]
        gains = (self._evidence(term) * errors).sum(axis=0)
        # Left-out gains are correlated in pairs of rows, which doubles the variance.
        variance = 2 * examples.balanced_weights @ gains**2
        return float(examples.balanced_weights @ gains / np.sqrt(variance)) if variance else 0.0


def is_joint(grid: Grid) -> bool:
    """Return whether a term is a pair, a triple or a cross, and not a column or a ratio."""
    return grid.is_interaction or isinstance(grid.axes[0], Cross)


def _kind(grid: Grid) -> str:
    if is_joint(grid):
        return "interaction" if grid.is_interaction else "cross"
    return "column" if grid.axes[0].is_column else "ratio"


def weighing(
    sample: TuningSample,
    labels: Labels,
    totals: Floats,
    terms: Sequence[CountedGrid],
    texts: Sequence[CountedText] = (),
    spare_columns: int = 0,
) -> Design:
    """Return the design of these terms and texts, which were counted on rows with these totals."""
    of_table = sum(_kind(term.grid) == "column" for term in terms)
    sharing = max(of_table - constants().own_weights - 1, 0)
    capacity = len(terms) - sharing + TEXT_COLUMNS * len(texts) + spare_columns
    most_scores = min(_MOST_EVIDENCE // max(capacity, 1), _MOST_SCORES)
    examples = sample.examples(labels, totals, most_scores // labels.classes + 1)
    design = Design(sample, examples, capacity)
    if texts:
        everyone = sample.examples(labels, totals, len(sample.rows))
        for text in texts:
            bag = text.family.source.bag(sample.rows.batch)
            design.add_text(TextFit(text, bag, everyone, examples))
    design.add_terms(terms)
    return design


def counted_texts(
    families: Sequence[Family], summary: Summary, by_fold: Sequence[Summary]
) -> list[CountedText]:
    """Return the texts among some families, with their counts in all rows and in each fold."""
    return [
        CountedText(family, *_counts_of_family(at, summary, by_fold))
        for at, family in enumerate(families)
        if isinstance(family, WeightedTokens)
    ]


def counted_grids(summary: Summary, by_fold: Sequence[Summary]) -> list[CountedGrid]:
    """Return the binned terms, which are the first family, with their counts likewise."""
    stats, fold_stats = _counts_of_family(0, summary, by_fold)
    layout = stats.layout
    terms = [
        CountedGrid(grid, stats.counts[layout.spans[grid.key]].T, None) for grid in layout.grids
    ]
    if not fold_stats:
        return terms
    folds = np.empty((len(summary.weights), len(fold_stats), layout.table_size), np.float32)
    for at, of_fold in enumerate(fold_stats):
        folds[:, at] = of_fold.on(layout).T
    return [term._replace(fold_counts=folds[..., layout.spans[term.grid.key]]) for term in terms]


def _counts_of_family(at: int, summary: Summary, by_fold: Sequence[Summary]) -> tuple[Any, Any]:
    return summary.stats[at], [of_fold.stats[at] for of_fold in by_fold]
