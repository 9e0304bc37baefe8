"""Judging a model on labelled rows that are given apart from its training."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pusu.core.batch import Batch, Coded, LabelledBatch
from pusu.core.fitted import Fitted
from pusu.core.fitted.assessment import Assessment, Caveat, Scores
from pusu.core.schema import NO_TARGET, Label
from pusu.core.spelling import spell
from pusu.core.wording import counted, shown
from pusu.errors import DataError, quietly
from pusu.evaluation.caveats import find_leaks_in, name_of_groups
from pusu.evaluation.findings import EXAMPLE_ROWS, Findings, position_of
from pusu.evaluation.splits import MOST_FORECASTS, dependent_rows, with_copies_joined
from pusu.io import Table
from pusu.io.cells import recode
from pusu.io.names import match_names
from pusu.io.source import FileSource
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Floats, Indices
from pusu.metrics.evaluation import Evaluator
from pusu.preprocessing import raw_labels, read_batch, settle_labels
from pusu.preprocessing.heuristics import is_named_like_id
from pusu.training.counting import Count
from pusu.training.data import Labelled, LocalData, positions_of
from pusu.training.fitting import checked_event, count_all
from pusu.training.parsing import RowParser
from pusu.training.reading import PredictionReader
from pusu.training.sample import LabelCounts, Sample

_MOST_SEGMENTS = 100
_CHECKED_ROWS = 10_000
_MOST_IDS = 5  # columns that are read only to look for a customer's ID
_BLANK = "(blank)"
_TRAINING_ROWS = Caveat(
    "leak",
    None,
    "These are the rows that the model was trained on, so the figures flatter it. Evaluate on "
    "other rows, or go by the validation that `pusu train` prints.",
)


def evaluate(
    fitted: Fitted,
    data: LocalData,
    costs: Floats | None = None,
    event: Label | None = None,
    by: str | None = None,
) -> Findings:
    """Score every row in one pass. `by` names the column of segments."""
    if fitted.schema.target.name == NO_TARGET:
        raise DataError("the model was trained with no target, so there is nothing to judge.")
    classes, group = fitted.classes, fitted.settings.group
    position = position_of(
        fitted.event if event is None else checked_event(event, classes), classes
    )
    if group is not None and not (data.source.named and match_names([group], data.source.names)):
        group = None
    whole, segments = Evaluator(classes, costs, position), dict[str, Evaluator]()
    reader, sample, settled = PredictionReader(fitted), Sample(size=_CHECKED_ROWS), dict[Any, Any]()
    has_copies: bool | None = None
    ids = _possible_ids(fitted, data) if group is None else [group]
    for rows in data.chunks(fitted.schema, "Scoring", ids if by is None else [by, *ids]):
        _settle_labels(fitted, rows, settled, whole)
        labels = rows.coded(positions_of(classes, settled), len(classes))
        batch, sample = reader.read(rows.table), sample.add(rows)
        labelled, groups = LabelledBatch(batch, labels, rows.keys), None
        # The first rows decide, so that a table of independent rows is not searched throughout.
        if group is None and has_copies is None and not rows.table.sparse:
            first = slice(_CHECKED_ROWS)
            group = name_of_groups(fitted.schema, labelled[first], rows.table[first], ids)
        if group is not None:
            names = _spelled(rows.table, batch, group)
            groups = np.where(names.codes < 0, rows.keys, names.hashes())
        elif has_copies is not False:
            has_copies = has_copies or dependent_rows(labelled[:_CHECKED_ROWS]) is not None
            groups = dependent_rows(labelled) if has_copies else None
        segment_names = None if by is None else _spelled(rows.table, batch, by)
        for chunk in row_chunks(batch.rows, MOST_FORECASTS // len(classes) + 1):
            found, part = fitted.probabilities(batch[chunk]), labels[chunk]
            arrays = part.codes, found, part.weights, None if groups is None else groups[chunk]
            whole.add(*arrays)
            for name, within in _members(segment_names, chunk):
                if name not in segments:
                    _check_room(len(segments), by)
                    segments[name] = Evaluator(classes, costs, position, _MOST_SEGMENTS // 4)
                segments[name].add(*(None if a is None else a[within] for a in arrays))  # type: ignore[arg-type]
    reader.report()
    scores, checked = whole.result(), sample.settled().rows
    checked = checked[np.argsort(checked.keys)]
    with quietly():
        caveats = _caveats(fitted, data, checked, scores, positions_of(classes, settled))
    method = counted(scores.rows, "labelled row")
    method += "" if group is None else f", grouped by {shown(group)}"
    method += ", with the model's priors" if isinstance(fitted.settings.priors, tuple) else ""
    return Findings(
        Assessment(scores, method, caveats=caveats),
        by,
        _results_of(segments),
        checked.table[:EXAMPLE_ROWS],
    )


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


def _settle_labels(
    fitted: Fitted, rows: Labelled, settled: dict[Any, Any], evaluator: Evaluator
) -> None:
    """Find the class of each new raw label, and count the rows that have none of the model's."""
    counts = LabelCounts.of(rows)
    fresh = {raw: count for raw, count in counts.rows.items() if raw not in settled}
    settled |= settle_labels(fresh, fitted.schema, from_text=counts.from_text, known=fitted.classes)
    positions = positions_of(fitted.classes, settled)
    evaluator.unlabelled += counts.unlabelled
    for raw, count in counts.rows.items():
        if settled[raw] is None:
            evaluator.unlabelled += count
        elif raw not in positions:
            evaluator.unknown[settled[raw]] += count


def _spelled(table: Table, batch: Batch, name: str) -> Coded:
    """Return a column as strings: as the model reads it, if that is as a category."""
    if isinstance(read := batch.features.get(name), Coded):
        return read
    raw = raw_labels(table, name)
    return recode(raw, [spell(value) for value in raw.values])


def _members(names: Coded | None, chunk: slice) -> Iterator[tuple[str, Indices]]:
    if names is not None:
        codes = names.codes[chunk]
        for code in np.unique(codes).tolist():
            yield _BLANK if code < 0 else names.values[code], np.flatnonzero(codes == code)


def _check_room(segments: int, by: str | None) -> None:
    if segments >= _MOST_SEGMENTS:
        raise DataError(
            f"column {shown(by)} has over {_MOST_SEGMENTS} values, too many to judge apart. Add a "
            "column that puts them in a few ranges or groups, and name that."
        )


def _results_of(segments: Mapping[str, Evaluator]) -> dict[str, Scores]:
    """Return the figures of each segment that has scored rows, the largest first."""
    names = sorted(segments, key=lambda name: (-segments[name].rows, name))
    return {name: segments[name].result(len(names)) for name in names if segments[name].rows}


def _caveats(
    fitted: Fitted, data: LocalData, sample: Labelled, scores: Scores, positions: Mapping[Any, int]
) -> tuple[Caveat, ...]:
    labels = sample.coded(positions, len(fitted.classes))
    rows = LabelledBatch(read_batch(sample.table, fitted.schema), labels, sample.keys)
    rows = rows[np.flatnonzero(labels.codes >= 0)]
    caveats: tuple[Caveat, ...] = ()
    spec = fitted.spec._replace(schema=fitted.schema)  # without what `max_columns` left out
    if len(rows) and not sample.table.sparse:
        caveats = find_leaks_in(spec, with_copies_joined(rows))
    summary = fitted.summary
    if scores.rows != summary.rows or not np.allclose(scores.class_weights, summary.weights):
        return caveats
    # The classes' totals can match by design, but only the training rows give the same model.
    count = Count(RowParser(spec, fitted.schema, positions).without_roles(), fitted.families)
    recounted = fitted.estimated(summary=count_all(data, count).summaries[0])
    batch = rows.batch[:EXAMPLE_ROWS]
    same = np.allclose(recounted.log_probabilities(batch), fitted.log_probabilities(batch))
    return (_TRAINING_ROWS, *caveats) if same else caveats
