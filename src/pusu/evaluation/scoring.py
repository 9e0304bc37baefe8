"""Judging a model on labelled rows that are given apart from its training."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pusu.core.batch import Batch, LabelledBatch, Labels
from pusu.core.fitted import Fitted
from pusu.core.fitted.assessment import Against, Assessment, Caveat
from pusu.core.schema import NO_TARGET, Label
from pusu.core.wording import counted, listed, shown
from pusu.errors import DataError, quietly
from pusu.evaluation.caveats import find_leaks_in, name_of_groups
from pusu.evaluation.segments import MOST_SEGMENTS, Segment, Segmenter, spelled_column
from pusu.evaluation.splits import MOST_FORECASTS, with_copies_joined
from pusu.evaluation.validation import EXAMPLE_ROWS
from pusu.io import Table
from pusu.io.names import match_names
from pusu.io.source import FileSource
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Array, Keys
from pusu.metrics.evaluation import Evaluator, Pricing
from pusu.preprocessing import read_batch, settle_labels
from pusu.preprocessing.costs import Costs, GivenCosts
from pusu.preprocessing.heuristics import is_named_like_id
from pusu.training.counting import Count
from pusu.training.data import Labelled, LocalData, positions_of
from pusu.training.fitting import count_all
from pusu.training.groups import with_groups
from pusu.training.parsing import RowParser
from pusu.training.preparing import checked_event
from pusu.training.reading import PredictionReader
from pusu.training.sample import LabelCounts, Sample

_CHECKED_ROWS = 10_000
_MOST_IDS = 5  # columns that are read only to look for a customer's ID
_TRAINING_ROWS = Caveat(
    "leak",
    None,
    "These are the rows that the model was trained on, so the figures flatter it. Evaluate on "
    "other rows, or go by the validation that `pusu train` prints.",
)
_OTHERS_TRAINING_ROWS = Caveat(
    "leak",
    None,
    "These are the rows that the other model was trained on, so the comparison flatters it. "
    "Compare the two on rows that neither has learned.",
)


def evaluate(
    fitted: Fitted,
    data: LocalData,
    costs: GivenCosts = None,
    event: Label | None = None,
    by: Sequence[str] = (),
    against: Fitted | None = None,
) -> tuple[Assessment, Table]:
    """Score every row. Return the figures, and a few of the rows for a report to explain."""
    if fitted.schema.target.name == NO_TARGET:
        raise DataError("the model was trained with no target, so there is nothing to judge.")
    if against is not None and against.classes != fitted.classes:
        raise DataError(
            f"the two models cannot be compared: this one has the classes "
            f"{listed(fitted.classes)}, and the other {listed(against.classes)}."
        )
    scorer = _Scorer(fitted, data, costs, event)
    groups = _Groups(fitted, data, against)
    segmenter = Segmenter(by, fitted.schema, data.source)
    whole = scorer.evaluator()
    segments: dict[Segment, Evaluator] = {}
    sample = Sample(size=_CHECKED_ROWS)
    for rows, batch in scorer.read(fitted, [*by, *groups.columns]):
        sample = sample.add(rows)
        keys = groups.keys_of(LabelledBatch(batch, scorer.labels_of(rows), rows.keys), rows.table)
        segment_columns = segmenter.columns(rows.table, batch)
        scorer.count_unscored(rows, whole)
        for chunk, arrays in scorer.forecasts(fitted, rows, batch, keys):
            whole.add(*arrays)
            for segment, within in segmenter.members(segment_columns, chunk):
                if segment not in segments:
                    segments[segment] = scorer.evaluator(parts=MOST_SEGMENTS // 4)
                own: list[Any] = [None if array is None else array[within] for array in arrays]
                segments[segment].add(*own)

    assessment = whole.result()
    checked = sample.settled().rows
    checked = checked[np.argsort(checked.keys)]
    caveats = scorer.leaks(checked)
    if scorer.was_trained_on(fitted, assessment, checked):
        caveats = (_TRAINING_ROWS, *caveats)
    method = counted(assessment.rows, "labelled row")
    if groups.name is not None:
        method += f", grouped by {shown(groups.name)}"
    if isinstance(fitted.settings.priors, tuple):
        method += ", with the model's priors"
    assessment = replace(
        assessment,
        method=method,
        caveats=caveats,
        by=segmenter.names,
        segments=_results_of(segments, segmenter, caveats),
        against=None if against is None else scorer.compare(whole, against),
    )
    return assessment, checked.table[:EXAMPLE_ROWS]


def _results_of(
    segments: dict[Segment, Evaluator], segmenter: Segmenter, caveats: tuple[Caveat, ...]
) -> tuple[Assessment, ...]:
    """Return the figures of each segment that has scored rows: bands in order, else by size."""
    scored = [segment for segment, evaluator in segments.items() if evaluator.rows]
    scored.sort(key=lambda segment: (segmenter.rank(segment), -segments[segment].rows, segment))
    return tuple(
        replace(segments[segment].result(len(scored)), method=", ".join(segment), caveats=caveats)
        for segment in scored
    )


class _Scorer:
    """Reads labelled rows with one model's classes, and scores them with it or with a rival."""

    def __init__(
        self, fitted: Fitted, data: LocalData, costs: GivenCosts, event: Label | None
    ) -> None:
        self._fitted = fitted
        self._data = data
        self._costs = Costs.of(costs, fitted)
        self._event = fitted.event_position
        if event is not None:
            self._event = fitted.classes.index(checked_event(event, fitted.classes))
        self._settled: dict[Any, Label | None] = {}  # the class of each raw label

    def evaluator(self, parts: int = 1) -> Evaluator:
        pricing = None
        if self._costs is not None:
            pricing = Pricing(self._costs.as_given, self._costs.acted_on(self._event))
        return Evaluator(self._fitted.classes, self._event, pricing, parts)

    def read(self, model: Fitted, keep: Sequence[str]) -> Iterator[tuple[Labelled, Batch]]:
        """Yield the rows in parts: raw, with the columns to `keep`, and as a model reads them."""
        amounts = [] if self._costs is None else self._costs.names
        reader = PredictionReader(model)
        for rows in self._data.chunks(model.schema, "Scoring", [*keep, *amounts]):
            counts = LabelCounts.of(rows)
            fresh = {raw: count for raw, count in counts.rows.items() if raw not in self._settled}
            self._settled |= settle_labels(
                fresh, self._fitted.schema, from_text=counts.from_text, known=self._fitted.classes
            )
            yield rows, reader.read(rows.table)
        reader.report()

    @property
    def _positions(self) -> dict[Any, int]:
        return positions_of(self._fitted.classes, self._settled)

    def labels_of(self, rows: Labelled) -> Labels:
        return rows.coded(self._positions, len(self._fitted.classes))

    def count_unscored(self, rows: Labelled, evaluator: Evaluator) -> None:
        counts = LabelCounts.of(rows)
        positions = self._positions
        evaluator.unlabelled += counts.unlabelled
        for raw, count in counts.rows.items():
            if self._settled[raw] is None:
                evaluator.unlabelled += count
            elif raw not in positions:
                evaluator.unknown[self._settled[raw]] += count

    def forecasts(
        self, model: Fitted, rows: Labelled, batch: Batch, groups: Keys | None
    ) -> Iterator[tuple[slice, list[Any]]]:
        """Yield the arguments of `Evaluator.add`, for fewer rows where there are many classes."""
        width = len(model.classes)
        unknown = {raw: width for raw, label in self._settled.items() if label is not None}
        codes = rows.coded(unknown | self._positions, width + 1).codes
        costs = None if self._costs is None else self._costs.read(rows.table)
        optional: list[Array | None] = [rows.weights, groups, costs]
        for chunk in row_chunks(batch.rows, MOST_FORECASTS // width + 1):
            given = [None if array is None else array[chunk] for array in optional]
            yield chunk, [codes[chunk], model.probabilities(batch[chunk]), *given]

    def compare(self, evaluator: Evaluator, other: Fitted) -> Against:
        """Score the rows again with another model, which reads them in its own way."""
        roles = [name for name in (self._data.target, self._data.weight) if name is not None]
        rival = self.evaluator()
        sample = Sample(size=EXAMPLE_ROWS)
        for rows, batch in self.read(other, roles):
            sample = sample.add(rows)
            for _, arrays in self.forecasts(other, rows, batch, None):
                rival.add(*arrays)
        against = evaluator.against(rival)
        same_target = other.schema.target.name == self._fitted.schema.target.name
        if same_target and self.was_trained_on(other, against.other, sample.settled().rows):
            return against._replace(other=replace(against.other, caveats=(_OTHERS_TRAINING_ROWS,)))
        return against

    def leaks(self, sample: Labelled) -> tuple[Caveat, ...]:
        schema = self._fitted.schema  # without what `max_columns` left out
        labels = self.labels_of(sample)
        if sample.table.sparse or labels.codes.max(initial=-1) < 0:
            return ()
        with quietly():
            rows = LabelledBatch(read_batch(sample.table, schema), labels, sample.keys)
            rows = with_groups(rows[np.flatnonzero(labels.codes >= 0)])
            rows = with_copies_joined(rows)
            return find_leaks_in(self._fitted.spec._replace(schema=schema), rows)

    def was_trained_on(self, model: Fitted, assessment: Assessment, sample: Labelled) -> bool:
        summary = model.summary
        same_totals = np.allclose(assessment.class_weights, summary.weights)
        if assessment.rows != summary.rows or not same_totals:
            return False
        # The classes' totals can match by design, but only the training rows give the same model.
        spec = model.spec._replace(schema=model.schema)
        parser = RowParser(spec, model.schema, self._positions).without_roles()
        with quietly():
            counts = count_all(self._data, Count(parser, model.families))
            recounted = model.estimated(summary=counts.summaries[0])
            batch = read_batch(sample.table[:EXAMPLE_ROWS], model.schema)
            return np.allclose(recounted.log_probabilities(batch), model.log_probabilities(batch))


class _Groups:
    """Tells which rows belong together: by a model's group column, a repeating ID, or as copies.

    The first rows decide, so that a table of independent rows is not searched throughout.
    """

    def __init__(self, fitted: Fitted, data: LocalData, other: Fitted | None) -> None:
        source = data.source
        named = [model.settings.group for model in (fitted, other) if model is not None]
        present = [n for n in named if n and source.named and match_names([n], source.names)]
        self.name = present[0] if present else None
        self.columns = present[:1] or _possible_ids(fitted, data)  # to read beside the model's
        self._schema = fitted.schema
        self._has_copies: bool | None = None

    def keys_of(self, rows: LabelledBatch, table: Table) -> Keys | None:
        if self.name is None and self._has_copies is None:
            first = slice(_CHECKED_ROWS)
            if not table.sparse:
                self.name = name_of_groups(self._schema, rows[first], table[first], self.columns)
            self._has_copies = self.name is None and with_groups(rows[first]).groups is not None
        if self.name is not None:
            names = spelled_column(table, rows.batch, self.name)
            return np.where(names.codes < 0, rows.keys, names.hashes())
        return with_groups(rows).groups if self._has_copies else None


def _possible_ids(fitted: Fitted, data: LocalData) -> list[str]:
    """Return the table's columns that the model does not read, and that may name a customer."""
    source = data.source
    if not source.named or (isinstance(source, FileSource) and len(source.parts) > 1):
        return []  # a later file may lack them
    kinds = {column.name: column.kind for column in fitted.schema.columns}
    known = match_names([*kinds, fitted.schema.target.name], source.names)
    ignored = [known[name] for name, kind in kinds.items() if kind == "ignore" and name in known]
    taken = {*known.values(), data.weight}
    others = [name for name in source.names if name not in taken]
    return sorted(ignored + others, key=lambda name: not is_named_like_id(name))[:_MOST_IDS]
