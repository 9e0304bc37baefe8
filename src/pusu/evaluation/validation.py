"""Judging a model that was just trained, on rows that played no part in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.fitted import Fitted, ModelSpec
from pusu.core.fitted.assessment import Assessment
from pusu.core.fitted.priors import prior_shares
from pusu.errors import quietly
from pusu.evaluation.caveats import find_caveats
from pusu.evaluation.splits import (
    MOST_FORECASTS,
    Fold,
    fit_fold,
    in_folds,
    method_of,
    score_rows,
    split_of,
    stretch_of_each,
)
from pusu.io import Table
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Array, Codes, Floats, Indices, Keys, divide_or_zero, is_sparse
from pusu.kernels.progress import report
from pusu.metrics.abstention import Coverage
from pusu.metrics.evaluation import Evaluator
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.scores import squared_errors
from pusu.training.data import Labelled, row_keys
from pusu.training.fitting import Trained
from pusu.training.sample import held_out

EXAMPLE_ROWS = 300  # from which a report picks a few to explain
_STRETCHES = 10
_MOST_COLUMN_FITS = 30_000  # columns times folds: each takes a millisecond or two


class OutOfFold(NamedTuple):
    """The answer for each validated row. It holds rows, and so is never saved."""

    sample: Labelled
    rows: Indices  # positions in the sample
    codes: Codes
    predicted: Indices
    confidence: Floats  # the probability of the predicted class
    label_probability: Floats
    probabilities: Floats  # with no columns where rows by classes would be too large

    @property
    def examples(self) -> Table:
        return self.sample.table[np.argsort(self.sample.keys)[:EXAMPLE_ROWS]]

    def columns(self, fitted: Fitted, read: int) -> dict[str, Array]:
        """Return the answers in the order of the `read` rows of the table, which count from 1."""
        columns = {
            "row": self._row_numbers(fitted.settings.seed, read),
            "label": fitted.labels[self.codes],
            "prediction": fitted.labels[self.predicted],
            "confidence": self.confidence,
        }
        columns |= {f"p_{c}": p for c, p in zip(fitted.classes, self.probabilities.T, strict=False)}
        order = np.argsort(columns["row"], kind="stable")
        return {name: values[order] for name, values in columns.items()}

    def _row_numbers(self, seed: int, read: int) -> Indices:
        """Find each row's number from its key, which was made from it."""
        keys, places = np.unique(self.sample.keys[self.rows], return_inverse=True)
        numbers = np.empty(len(keys), np.int64)
        for chunk in row_chunks(read, 1 << 20):
            candidates = row_keys(seed, chunk.start, chunk.stop)
            nearest = np.searchsorted(keys, candidates) % len(keys)
            matches = np.flatnonzero(keys[nearest] == candidates)
            numbers[nearest[matches]] = chunk.start + matches + 1
        return numbers[places]


class _RowScores(NamedTuple):
    """Each tested row's position and Brier score, and its answer as `OutOfFold` has it."""

    rows: Indices
    losses: Floats
    predicted: Indices
    confidence: Floats
    label_probability: Floats
    probabilities: Floats


def validate(trained: Trained) -> tuple[Fitted, OutOfFold | None]:
    """Return the model with its validation, and its answers. Too few rows get neither.

    A large table is judged on held-out rows, and any other is cross-validated. Priors that were
    given are for other rows than these, so only the coverage allows for them.
    """
    fitted, sample, holdout_model, rows = trained
    assert rows is not None
    spec = fitted.spec._replace(settings=replace(fitted.settings, priors="counted"))
    # Past the bound lie extra rows of rare classes, which would skew the base rate.
    places = np.flatnonzero(rows.keys <= np.uint64(sample.bound))
    rows = rows[places]
    sampled_share = len(rows) / sample.label_counts.rows.total()
    units = rows.groups
    models: Iterable[tuple[Fitted, Indices]]
    if holdout_model is not None:
        holdout_model = holdout_model.estimated(settings=spec.settings)
        test = np.flatnonzero(held_out(rows.keys, sample.bound))
        models = [(holdout_model, test)]
        method = f"{len(test):,} held-out rows"
    else:
        rows, sources, folds = in_folds(rows, spec.settings)
        if not folds:
            return replace(fitted, validation=None), None
        places = places[sources]
        units = None if units is None else units[sources]
        columns = 1 if is_sparse(rows.batch.block) else len(spec.schema.names)
        scored = folds[-max(_MOST_COLUMN_FITS // columns, 1) :]
        models = _fit_folds(spec, rows, scored)
        method = method_of(spec.settings, len(folds))
        if len(scored) < len(folds):
            method += f", of which {len(scored)} scored"
        if not sample.complete:
            method += f" on a sample of {len(rows):,} rows"
    if isinstance(fitted.settings.priors, tuple):
        method += ", without the priors"

    assessment, scores = _score(fitted, models, rows, units)
    judged = scores.rows
    losses = scores.losses
    out_of_fold = losses[np.argsort(judged)] if len(judged) == len(rows) else None
    holdout = None if holdout_model is None else (holdout_model, rows[judged])
    table = sample.rows.table[places]
    assessment = replace(
        assessment,
        unlabelled=sample.label_counts.unlabelled,
        brier_margin=max(assessment.brier_margin, _margin_over_time(rows[judged], losses)),
        method=method,
        split=split_of(spec.settings),
        caveats=find_caveats(spec, rows, table, out_of_fold, holdout, sampled_share),
    )
    answered = OutOfFold(
        sample.rows,
        places[judged],
        rows.labels.codes[judged],
        scores.predicted,
        scores.confidence,
        scores.label_probability,
        scores.probabilities,
    )
    return replace(fitted, validation=assessment), answered


def _margin_over_time(rows: LabelledBatch, losses: Floats) -> float:
    """Return the Brier score's margin by its variation between stretches of time, if it has any."""
    if rows.times is None:
        return 0.0
    stretches = stretch_of_each(rows.times, np.arange(1, _STRETCHES) / _STRETCHES)
    if len(np.unique(stretches)) < _STRETCHES / 2:
        return 0.0
    groups = stretches.astype(np.uint64) + np.uint64(1)
    return Forecasts(rows.labels.codes, losses, rows.labels.weights, groups=groups).margin(losses)


def _fit_folds(
    spec: ModelSpec, rows: LabelledBatch, folds: list[Fold]
) -> Iterator[tuple[Fitted, Indices]]:
    for done, fold in enumerate(folds, 1):
        yield fit_fold(spec, rows[fold.train]), fold.test
        report("Cross-validating", done / len(folds))


def _score(
    fitted: Fitted,
    models: Iterable[tuple[Fitted, Indices]],
    rows: LabelledBatch,
    units: Keys | None,
) -> tuple[Assessment, _RowScores]:
    """Score each model's test rows."""
    evaluator = Evaluator(fitted.classes, fitted.event_position)
    under_priors = _CoverageUnderPriors(fitted) if fitted.settings.priors != "counted" else None
    kept_classes = slice(None if len(rows) * rows.labels.classes <= 4 * MOST_FORECASTS else 0)
    parts = []
    with quietly():
        for model, test in models:
            for judged, forecasts in score_rows(model, rows, test):
                codes = forecasts.codes
                probabilities = forecasts.probabilities
                groups = None if units is None else units[judged]
                evaluator.add(codes, probabilities, forecasts.weights, groups)
                if under_priors is not None:
                    under_priors.add(forecasts)
                part = _RowScores(
                    rows=judged,
                    losses=squared_errors(forecasts),
                    predicted=probabilities.argmax(axis=1),
                    confidence=probabilities.max(axis=1),
                    label_probability=probabilities[np.arange(len(codes)), codes],
                    probabilities=probabilities[:, kept_classes].copy(),
                )
                parts.append(part)
    assessment = evaluator.result()
    if under_priors is not None:
        assessment = replace(assessment, coverage=under_priors.steps(assessment))
    return assessment, _RowScores(*map(np.concatenate, zip(*parts, strict=True)))


class _CoverageUnderPriors:
    """Weighs the rows, and shifts their probabilities, to the classes' shares in the priors."""

    def __init__(self, fitted: Fitted) -> None:
        weights = fitted.summary.weights
        priors = prior_shares(fitted.settings, fitted.classes, weights)
        self._factors = divide_or_zero(priors, weights / weights.sum())
        self._coverage = Coverage()

    def add(self, forecasts: Forecasts) -> None:
        odds = forecasts.probabilities * self._factors
        weights = self._factors[forecasts.codes]
        if forecasts.weights is not None:
            weights = weights * forecasts.weights
        shifted = divide_or_zero(odds, odds.sum(axis=1, keepdims=True))
        self._coverage.add(forecasts.codes, shifted, weights)

    def steps(self, assessment: Assessment) -> Floats:
        # Weighted rows are worth (Σw)² / Σw², so each unit of weight is worth Σw / Σw².
        worth = (assessment.shares @ self._factors) / (assessment.shares @ self._factors**2)
        rows_per_weight = assessment.effective_rows / assessment.class_weights.sum()
        return self._coverage.cautious_steps(float(worth * rows_per_weight))
