"""One pass over the new rows, which keeps a few totals and a bounded sample."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Batch
from pusu.core.family import Family
from pusu.core.fitted import Fitted
from pusu.core.fitted.reference import ColumnReference, Fences, Reference, marginals_of
from pusu.core.marginals import Categories
from pusu.core.schema import Schema
from pusu.core.stats import Stats
from pusu.errors import DataError
from pusu.evaluation.drift.columns import ColumnTally
from pusu.evaluation.drift.watches import WATCHES, years_as_ranges
from pusu.io import Source, Table
from pusu.io.names import match_names
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Floats, Keys
from pusu.metrics.sample import Reservoir
from pusu.preprocessing import ParseDiagnostics, read_batch, read_weights
from pusu.training.data import row_keys

_MOST_CELLS = 1 << 22  # of the sample: its rows times its columns and classes
_MOST_ROWS = 1 << 16  # which show any change that is large enough to be named
_FEWEST_ROWS = 1000


class RowSample(NamedTuple):
    values: Floats  # rows by the tallies, the weighted and then the unweighted
    probabilities: Floats  # rows by the classes that had rows in training
    weights: Floats
    groups: Keys


class NewRows:
    """What is kept of the rows as they stream by."""

    def __init__(self, fitted: Fitted, source: Source, stage: str) -> None:
        schema = fitted.schema
        source.expect(schema)
        self.fitted = fitted
        self._as_trained = fitted.as_trained()  # whose scores are held against those of training
        self._group = self._find(fitted.settings.group, source)
        self._weight = self._find(schema.weight, source)

        reference = fitted.reference or Reference()
        self.tallies = _tallies(fitted, fitted.parts, fitted.summary.weights)
        # Rows without weights may be like those of training as they were, or as they were counted.
        self.unweighted_tallies: list[ColumnTally] = []
        if reference.unweighted_classes is not None:
            classes = reference.unweighted_classes
            self.unweighted_tallies = _tallies(fitted, reference.unweighted, classes)

        self.count = 0
        self.weight = 0.0
        self.present = np.flatnonzero(fitted.summary.weights)
        self.probability_sums = np.zeros(len(self.present))
        width = len(self.tallies) + len(self.unweighted_tallies) + len(self.present)
        self._chunk_rows = min(max(_MOST_CELLS // width, _FEWEST_ROWS), _MOST_ROWS)
        self._reservoir = Reservoir(self._chunk_rows)

        diagnostics = ParseDiagnostics()
        for table in source.tables(schema, filter(None, [self._group]), stage):
            self._add_table(table, read_batch(table, schema, diagnostics, learning=False))
        if not self.weight:
            raise DataError("there are no rows to monitor.")
        diagnostics.missing.clear()  # the findings tell of those
        diagnostics.report_prediction(schema)

    @property
    def has_groups(self) -> bool:
        return self._group is not None

    @property
    def has_weights(self) -> bool:
        return self._weight is not None

    @cached_property
    def sample(self) -> RowSample:
        return RowSample(*self._reservoir.result())

    def _find(self, name: str | None, source: Source) -> str | None:
        """Return the rows' spelling of a column that prediction does not need, if they have it."""
        if name is None or not (source.named or name in source.names):
            return None
        return match_names([name], source.names, self.fitted.schema.target.keep_case).get(name)

    def _add_table(self, table: Table, batch: Batch) -> None:
        weights = self._weights_of(table)
        groups = self._groups_of(table)
        self.count += batch.rows
        if not weights.all():
            counted = np.flatnonzero(weights)
            batch = batch[counted]
            weights = weights[counted]
            groups = groups[counted]
        if batch.rows:
            for rows in row_chunks(batch.rows, self._chunk_rows):
                self._add(batch[rows], weights[rows], groups[rows])

    def _add(self, batch: Batch, weights: Floats, groups: Keys) -> None:
        probabilities = self.fitted.probabilities(batch)[:, self.present]
        self.weight += weights.sum()
        self.probability_sums += weights @ probabilities
        if self._as_trained is not self.fitted:
            probabilities = self._as_trained.probabilities(batch)[:, self.present]
        tallies = [*self.tallies, *self.unweighted_tallies]
        values = np.empty((batch.rows, len(tallies)))
        for at, tally in enumerate(tallies):
            values[:, at] = tally.add(batch, weights)
        self._reservoir.add(values, probabilities, weights, groups)

    def _weights_of(self, table: Table) -> Floats:
        if self._weight is not None:
            try:
                return read_weights(table, self._weight)
            except DataError:
                if self.count:
                    raise
                self._weight = None  # such as blanks, where the weight follows from the label
        return np.ones(table.rows)

    def _groups_of(self, table: Table) -> Keys:
        """Return a key for each row's group. A row with none is a group of its own."""
        own_keys = row_keys(0, self.count, self.count + table.rows)
        if self._group is None:
            return own_keys
        rule = replace(self.fitted.schema.column(self._group), kind="category")
        schema = Schema((self._group,), {self._group: rule})
        coded = read_batch(table.select([self._group]), schema).category(self._group)
        return np.where(coded.codes < 0, own_keys, coded.hashes())


def _tallies(
    fitted: Fitted, parts: Iterable[tuple[Family, Stats]], classes: Floats
) -> list[ColumnTally]:
    """Return an empty tally for each column that has a marginal, in the order of the columns."""
    schema = fitted.schema
    references = fitted.reference.columns if fitted.reference else {}
    fences = dict(zip(*fitted.fences, strict=True))
    tallies = {}
    for marginal in marginals_of(parts):
        feature = schema.features[marginal.feature]
        name = feature.column
        if feature.part == "year" and isinstance(marginal, Categories):
            marginal = years_as_ranges(marginal, name)
        elif feature.part:
            continue
        reference = references.get(name, ColumnReference())
        watch = WATCHES[type(marginal)](marginal, schema.column(name), reference, classes)
        own_fences = Fences([name], [fences[name]]) if name in fences else Fences([], [])
        tallies[name] = ColumnTally(watch, own_fences, is_time=name == fitted.settings.time)
    if not tallies:
        return []
    return [tallies[name] for name in schema.names if name in tallies]
