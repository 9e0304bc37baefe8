"""The columns of left-out evidence that get a weight, and the way back from weights to families."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pusu.core.batch import Batch, Labels
from pusu.core.family import Family
from pusu.core.grids import Grid, Levels
from pusu.core.stats import CellCounts
from pusu.core.terms.weighted_words import GROUPS
from pusu.core.text import Bag
from pusu.kernels import map_threads
from pusu.kernels.arrays import Array, Codes, Floats, Indices
from pusu.tuned.examples import Examples, choose_examples
from pusu.tuned.families import WeightedCells, WeightedTokens
from pusu.tuned.left_out import cell_evidence, token_evidence
from pusu.tuned.newton import ALONE, PAIRED, Fit, fit_weights
from pusu.tuned.views import VIEWS, view_of, views_of

MOST_FEATURES = 150  # that get weights of their own
_CATEGORY = len(VIEWS)  # the group of categories; a number's groups are its views

Table = tuple[int, int]  # a part of the grid, and a view of it


@dataclass(frozen=True)
class Evidence:
    """The families, cells first, with what they have counted and the rows to fit them on."""

    families: Sequence[Any]
    stats: Sequence[Any]
    examples: Examples

    @classmethod
    def of(
        cls,
        families: Sequence[Any],
        stats: Sequence[Any],
        totals: Floats,
        batch: Batch,
        labels: Labels,
        pairs: int,
    ) -> Evidence:
        """On as many of the rows as keep a design with so many pairs within 200 MB."""
        grid, unit = stats[0].grid, families[0].unit
        pairs = min(pairs, len(grid.axes) ** 2 // 2)
        columns = 3 * min(len(grid.axes), MOST_FEATURES) + 2 * pairs + GROUPS * len(families)
        most = min(50_000_000 // columns, 1_000_000) // labels.classes + 1
        sources = [family.source for family in families[1:]]
        examples = choose_examples(batch, labels, totals * unit, unit, grid, sources, most)
        return cls(families, stats, examples)

    @property
    def counted(self) -> CellCounts:
        return self.stats[0]

    @property
    def grid(self) -> Grid:
        return self.counted.grid

    @cached_property
    def cells(self) -> Codes:
        """Parts by rows."""
        return self.grid.cells(self.examples.batch).T

    @cached_property
    def bags(self) -> list[Bag]:
        return [family.source.bag(self.examples.batch) for family in self.families[1:]]

    @cached_property
    def _counts(self) -> Array:
        return self.counted.counts * self.families[0].unit

    def tables_of(self, parts: Sequence[int]) -> list[Table]:
        rows = self.families[0].rows
        return [(part, view) for part in parts for view in views_of(self.grid, part, rows)]

    def group_of(self, table: Table) -> int:
        part, view = table
        if part >= len(self.grid.axes):
            return PAIRED
        return _CATEGORY if isinstance(self.grid.axes[part], Levels) else view

    def of_table(self, table: Table) -> Array:
        view = view_of(self.grid, self._counts, *table, self.families[0].rows)
        return cell_evidence(view, self.cells[table[0]], self.examples)

    def of_tokens(self) -> list[Array]:
        texts = zip(self.families[1:], self.stats[1:], self.bags, strict=True)
        return [
            column
            for family, stats, bag in texts
            for column in token_evidence(stats, family.unit, bag, self.examples)
        ]

    def strength(self, part: int) -> float:
        """How many standard errors the feature's evidence is from telling nothing."""
        examples = self.examples
        errors = (examples.outcomes - np.exp(examples.log_shares)[:, None])[1:]
        gains = (self.of_table(self.tables_of([part])[0]) * errors).sum(axis=0)
        spread = np.sqrt(2 * examples.influence @ gains**2)  # two rows each lend to the other
        return float(examples.influence @ gains / spread) if spread else 0.0


class Design:
    """Columns of shape (classes - 1, rows): those of the texts, and then those of the tables."""

    def __init__(self, evidence: Evidence, spare: int = 0) -> None:
        self.evidence = evidence
        self.tables: list[list[Table]] = []  # those that share each column's weight
        tokens, singles = evidence.of_tokens(), self._singles()
        pairs = evidence.tables_of(range(len(evidence.grid.axes), len(evidence.grid.parts)))
        examples = evidence.examples
        size = len(tokens) + len(singles) + len(pairs) + spare
        self._columns = np.empty((size, examples.classes - 1, len(examples.codes)), np.float32)
        self._groups: list[int] = []
        self.fit = Fit(np.zeros(0), np.zeros(examples.classes))
        for column in tokens:
            self.add_column(column)
        self._add_tables([*singles, *([table] for table in pairs)])

    def _singles(self) -> list[list[Table]]:
        """In a wide table only clearly useful features get their own weights. Picking more would
        pick those whose noise happens to look useful."""
        evidence, parts = self.evidence, range(len(self.evidence.grid.axes))
        self.features = list(parts)
        if len(parts) <= MOST_FEATURES:
            return [[table] for table in evidence.tables_of(parts)]
        strengths = np.array(map_threads(evidence.strength, parts))
        self.features = np.argsort(-strengths, kind="stable")[:MOST_FEATURES].tolist()
        bar = np.sqrt(2 * np.log(len(parts)))
        clear = {part for part in self.features if strengths[part] > bar}
        shared: dict[int, list[Table]] = {}
        for table in evidence.tables_of([part for part in parts if part not in clear]):
            shared.setdefault(evidence.group_of(table), []).append(table)
        return [*([table] for table in evidence.tables_of(sorted(clear))), *shared.values()]

    def _add_tables(self, columns: list[list[Table]]) -> None:
        first, evidence = len(self._groups), self.evidence

        def fill(at: int) -> None:
            self._columns[first + at] = evidence.of_table(columns[at][0])
            for table in columns[at][1:]:
                self._columns[first + at] += evidence.of_table(table)

        _ = evidence.cells, evidence.examples.outcomes  # made once, before the threads start
        map_threads(fill, range(len(columns)))
        self._groups += [evidence.group_of(own[0]) if len(own) == 1 else ALONE for own in columns]
        self.tables += columns
        self.fit = self.fit.extended(len(columns))

    def add_pairs(self, evidence: Evidence) -> None:
        """Take up the pairs that this evidence has beyond the earlier."""
        known, self.evidence = len(self.evidence.grid.parts), evidence
        tables = evidence.tables_of(range(known, len(evidence.grid.parts)))
        self._add_tables([[table] for table in tables])

    def add_column(self, column: Array) -> None:
        self._columns[len(self._groups)] = column
        self._groups.append(ALONE)
        self.fit = self.fit.extended(1)

    @property
    def columns(self) -> Array:
        return self._columns[: len(self._groups)]

    def refit(self) -> Fit:
        groups: Indices = np.array(self._groups, np.int64)
        self.fit = fit_weights(self.columns, groups, self.evidence.examples, self.fit)
        return self.fit

    def families(self, fit: Fit) -> list[Family]:
        """With these weights, and no correction."""
        cells: WeightedCells = self.evidence.families[0]
        texts: Sequence[WeightedTokens] = self.evidence.families[1:]
        weights = np.zeros((len(self.evidence.grid.parts), len(VIEWS)))
        for tables, weight in zip(self.tables, fit.weights[GROUPS * len(texts) :], strict=False):
            weights[tuple(np.transpose(tables))] = weight
        return [
            replace(cells, weights=weights, offsets=fit.offsets, correction=None),
            *(
                text.weighted(fit.weights[GROUPS * at :][:GROUPS], self.evidence.stats[1 + at])
                for at, text in enumerate(texts)
            ),
        ]
