"""Judging a model on rows that played no part in it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.sampling import are_repeats
from pusu.errors import quietly
from pusu.kernels.arrays import Floats, Indices
from pusu.metrics.evaluation import Evaluation, Evaluator
from pusu.preprocessing import ParseDiagnostics, settle_labels
from pusu.training.data import Labelled, LocalData, Progress, positions_of
from pusu.training.fitting import ModelSpec, Trained, fit_sample, read_labelled
from pusu.training.reading import read_for_prediction
from pusu.training.sample import LabelCounts, Sample, held_out
from pusu.tuned.copies import find_copies

FOLDS = 5


class Assessment(NamedTuple):
    evaluation: Evaluation
    method: str  # where the rows came from, in words


def with_copies_joined(rows: Labelled, spec: ModelSpec) -> Labelled:
    """Copies of a row get one key, and so one fold."""
    shared, _ = find_copies(*read_labelled(rows, spec))
    return replace(rows, keys=np.where(shared > 0, shared, rows.keys))


def fold_of_each(rows: Labelled, folds: int = FOLDS) -> Indices:
    """Random, with each class shared evenly."""
    order, fold = np.lexsort((rows.keys, rows.labels.codes)), np.empty(len(rows), np.int64)
    fold[order] = np.cumsum(np.append(False, np.diff(rows.keys[order]) != 0)) % folds
    return fold


def _in_folds(given: Labelled, spec: ModelSpec) -> tuple[Labelled, Indices]:
    """A row of a table of counts stands for many, which are shared among the folds."""
    rows = with_copies_joined(given, spec)
    fold = fold_of_each(rows)
    if rows.weights is None or not are_repeats(rows.weights):
        return rows, fold
    shares = np.eye(FOLDS)[fold]
    shares[(rows.weights > 1) & (rows.keys == given.keys)] = 1 / FOLDS
    random = np.random.default_rng(spec.settings.seed)
    counts = random.multinomial(rows.weights.astype(np.int64), shares)
    places, fold = np.nonzero(counts)
    return replace(rows[places], weights=counts[places, fold].astype(np.float64)), fold


def cross_validate(
    spec: ModelSpec, rows: Labelled, fold: Indices
) -> Iterator[tuple[Indices, Floats]]:
    """Each fold's rows and their probabilities, from a model that is trained on the others."""
    for number in np.unique(fold):
        learned, judged = rows[np.flatnonzero(fold != number)], np.flatnonzero(fold == number)
        with quietly():
            fitted = fit_sample(spec, Sample(LabelCounts.of(learned), (learned,)))[0].fitted
            found = fitted.probabilities(read_labelled(rows[judged], spec)[0])
        yield judged, found


def assess(
    trained: Trained, costs: Floats | None = None, progress: Progress | None = None
) -> Assessment | None:
    """By cross-validation where the sample holds every row. None if there is but one row.

    Priors that were given are for other rows than these, so the figures are without them.
    """
    fitted, sample, holdout_model = trained
    rows, card = sample.rows, Evaluator(fitted.classes, costs)
    card.unlabelled = sample.label_counts.unlabelled
    spec = ModelSpec.of(fitted)._replace(settings=replace(fitted.settings, priors="counted"))
    if holdout_model is not None:
        batch, labels = read_labelled(rows[np.flatnonzero(held_out(rows.keys, sample.bound))], spec)
        if isinstance(fitted.settings.priors, tuple):
            holdout_model = holdout_model.estimated(settings=spec.settings)
        with quietly():
            card.add(labels.codes, holdout_model.probabilities(batch), labels.weights)
        return Assessment(card.result(), f"{batch.rows:,} held-out rows")
    rows, fold = _in_folds(rows, spec)
    if (folds := len(np.unique(fold))) < 2:
        return None
    report = progress and progress("Cross-validating")
    labels = rows.coded(positions_of(fitted.classes, {}), len(fitted.classes))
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
