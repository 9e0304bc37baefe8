"""Judging a model on rows that played no part in it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from pusu.arrays import Floats, Indices
from pusu.errors import quietly
from pusu.fitted import Fitted
from pusu.metrics.evaluation import Evaluation, Scorecard
from pusu.sampling import are_repeats
from pusu.tables import Tally, settle_labels
from pusu.training.data import Labelled, LocalData, Progress, positions_of
from pusu.training.fitting import Outline, Trained, fit_sample, read_labelled
from pusu.training.reading import read_for_prediction
from pusu.training.sample import Census, Sample, held_out
from pusu.tuning.copies import find_copies

FOLDS = 5


class Assessment(NamedTuple):
    evaluation: Evaluation
    method: str  # where the rows came from, in words


def with_copies_joined(rows: Labelled, outline: Outline) -> Labelled:
    """Copies of a row get one key, and so one fold."""
    shared, _ = find_copies(*read_labelled(rows, outline))
    return replace(rows, keys=np.where(shared > 0, shared, rows.keys))


def fold_of_each(rows: Labelled, folds: int = FOLDS) -> Indices:
    """Random, with each class shared evenly."""
    order, fold = np.lexsort((rows.keys, rows.labels.codes)), np.empty(len(rows), np.int64)
    fold[order] = np.cumsum(np.append(False, np.diff(rows.keys[order]) != 0)) % folds
    return fold


def _in_folds(given: Labelled, outline: Outline) -> tuple[Labelled, Indices]:
    """A row of a table of counts stands for many, which are shared among the folds."""
    rows = with_copies_joined(given, outline)
    fold = fold_of_each(rows)
    if rows.weights is None or not are_repeats(rows.weights):
        return rows, fold
    shares = np.eye(FOLDS)[fold]
    shares[(rows.weights > 1) & (rows.keys == given.keys)] = 1 / FOLDS
    random = np.random.default_rng(outline.settings.seed)
    counts = random.multinomial(rows.weights.astype(np.int64), shares)
    places, fold = np.nonzero(counts)
    return replace(rows[places], weights=counts[places, fold].astype(np.float64)), fold


def cross_validate(
    outline: Outline, rows: Labelled, fold: Indices
) -> Iterator[tuple[Indices, Floats]]:
    """Each fold's rows and their probabilities, from a model that is trained on the others."""
    for number in np.unique(fold):
        learned, judged = rows[np.flatnonzero(fold != number)], np.flatnonzero(fold == number)
        with quietly():
            fitted = fit_sample(outline, Sample(Census.of(learned), (learned,)))[0].fitted
            found = fitted.probabilities(read_labelled(rows[judged], outline)[0])
        yield judged, found


def assess(
    trained: Trained, costs: Floats | None = None, progress: Progress | None = None
) -> Assessment | None:
    """By cross-validation where the sample holds every row. None if there is but one row.

    Priors that were given are for other rows than these, so the figures are without them.
    """
    fitted, sample, unaware = trained
    rows, card = sample.rows, Scorecard(fitted.classes, costs)
    card.unlabelled = sample.census.unlabelled
    outline = Outline.of(fitted)._replace(settings=replace(fitted.settings, priors="counted"))
    if unaware is not None:
        batch, labels = read_labelled(
            rows[np.flatnonzero(held_out(rows.keys, sample.bound))], outline
        )
        if isinstance(fitted.settings.priors, tuple):
            unaware = unaware.estimated(settings=outline.settings)
        with quietly():
            card.add(labels.codes, unaware.probabilities(batch), labels.weights)
        return Assessment(card.result(), f"{batch.rows:,} held-out rows")
    rows, fold = _in_folds(rows, outline)
    if (folds := len(np.unique(fold))) < 2:
        return None
    report = progress and progress("Cross-validating")
    labels = rows.coded(positions_of(fitted.classes, {}), len(fitted.classes))
    for done, (judged, found) in enumerate(cross_validate(outline, rows, fold), 1):
        card.add(labels[judged].codes, found, labels[judged].weights)
        if report:
            report(done / folds)
    return Assessment(card.result(), f"{folds}-fold cross-validation")


def evaluate(fitted: Fitted, data: LocalData, costs: Floats | None = None) -> Evaluation:
    card, tally, classes = Scorecard(fitted.classes, costs), Tally(), fitted.classes
    settled: dict[Any, Any] = {}
    for rows in data.chunks(fitted.schema, "Scoring"):
        census = Census.of(rows)
        fresh = {raw: count for raw, count in census.rows.items() if raw not in settled}
        settled |= settle_labels(fresh, fitted.schema, from_text=census.from_text, known=classes)
        positions = positions_of(classes, settled)
        card.unlabelled += census.unlabelled
        for raw, count in census.rows.items():
            if settled[raw] is None:
                card.unlabelled += count
            elif raw not in positions:
                card.unknown[settled[raw]] += count
        found = fitted.probabilities(read_for_prediction(fitted, rows.table, tally))
        card.add(rows.coded(positions, len(classes)).codes, found, rows.weights)
    tally.report_prediction(fitted.schema)
    return card.result()
