"""Judging a model on rows that played no part in it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.fitted import Fitted, ModelSpec
from pusu.core.sampling import are_repeats
from pusu.errors import quietly
from pusu.kernels.arrays import Floats, Indices
from pusu.metrics.evaluation import Evaluation, Evaluator
from pusu.preprocessing import ParseDiagnostics, settle_labels
from pusu.training.data import LocalData, Progress, positions_of
from pusu.training.fitting import Trained, fit_rows
from pusu.training.reading import read_for_prediction
from pusu.training.sample import LabelCounts, held_out
from pusu.tuned.copies import find_copies

FOLDS = 5


class Assessment(NamedTuple):
    evaluation: Evaluation
    method: str  # where the rows came from, in words


def with_copies_joined(rows: LabelledBatch) -> LabelledBatch:
    """Give the copies of a row one key, and so one fold."""
    shared = find_copies(rows.batch, rows.labels).keys
    return replace(rows, keys=np.where(shared > 0, shared, rows.keys))


def fold_of_each(rows: LabelledBatch, folds: int = FOLDS) -> Indices:
    """Return random folds, with each class shared evenly."""
    order, fold = np.lexsort((rows.keys, rows.labels.codes)), np.empty(len(rows), np.int64)
    fold[order] = np.cumsum(np.append(False, np.diff(rows.keys[order]) != 0)) % folds
    return fold


def _in_folds(given: LabelledBatch, seed: int) -> tuple[LabelledBatch, Indices]:
    """Return rows and their folds. One that stands for many is shared among the folds."""
    rows = with_copies_joined(given)
    fold, weights = fold_of_each(rows), rows.labels.weights
    if weights is None or not are_repeats(weights):
        return rows, fold
    shares = np.eye(FOLDS)[fold]
    shares[(weights > 1) & (rows.keys == given.keys)] = 1 / FOLDS
    counts = np.random.default_rng(seed).multinomial(weights.astype(np.int64), shares)
    places, fold = np.nonzero(counts)
    labels = replace(rows.labels[places], weights=counts[places, fold].astype(np.float64))
    return replace(rows[places], labels=labels), fold


def cross_validate(
    spec: ModelSpec, rows: LabelledBatch, fold: Indices
) -> Iterator[tuple[Indices, Floats]]:
    """Yield each fold's rows and their probabilities, from a model trained on the others."""
    for number in np.unique(fold):
        learned, judged = rows[np.flatnonzero(fold != number)], np.flatnonzero(fold == number)
        with quietly():
            found = fit_rows(spec, learned).probabilities(rows.batch[judged])
        yield judged, found


def assess(
    trained: Trained, costs: Floats | None = None, progress: Progress | None = None
) -> Assessment | None:
    """By cross-validation where the sample holds every row. None if there is but one row.

    Priors that were given are for other rows than these, so the figures are without them.
    """
    fitted, sample, holdout_model, rows = trained
    assert rows is not None
    card = Evaluator(fitted.classes, costs)
    card.unlabelled = sample.label_counts.unlabelled
    spec = fitted.spec._replace(settings=replace(fitted.settings, priors="counted"))
    if holdout_model is not None:
        rows = rows[np.flatnonzero(held_out(rows.keys, sample.bound))]
        batch, labels = rows.batch, rows.labels
        if isinstance(fitted.settings.priors, tuple):
            holdout_model = holdout_model.estimated(settings=spec.settings)
        with quietly():
            card.add(labels.codes, holdout_model.probabilities(batch), labels.weights)
        return Assessment(card.result(), f"{batch.rows:,} held-out rows")
    rows, fold = _in_folds(rows, spec.settings.seed)
    if (folds := len(np.unique(fold))) < 2:
        return None
    report = progress and progress("Cross-validating")
    labels = rows.labels
    for done, (judged, found) in enumerate(cross_validate(spec, rows, fold), 1):
        card.add(labels[judged].codes, found, labels[judged].weights)
        if report:
            report(done / folds)
    return Assessment(card.result(), f"{folds}-fold cross-validation")


def evaluate(fitted: Fitted, data: LocalData, costs: Floats | None = None) -> Evaluation:
    card, diagnostics, classes = (
        Evaluator(fitted.classes, costs),
        ParseDiagnostics(),
        fitted.classes,
    )
    settled: dict[Any, Any] = {}
    for rows in data.chunks(fitted.schema, "Scoring"):
        label_counts = LabelCounts.of(rows)
        fresh = {raw: count for raw, count in label_counts.rows.items() if raw not in settled}
        settled |= settle_labels(
            fresh, fitted.schema, from_text=label_counts.from_text, known=classes
        )
        positions = positions_of(classes, settled)
        card.unlabelled += label_counts.unlabelled
        for raw, count in label_counts.rows.items():
            if settled[raw] is None:
                card.unlabelled += count
            elif raw not in positions:
                card.unknown[settled[raw]] += count
        found = fitted.probabilities(read_for_prediction(fitted, rows.table, diagnostics))
        card.add(rows.coded(positions, len(classes)).codes, found, rows.weights)
    diagnostics.report_prediction(fitted.schema)
    return card.result()
