"""Judging a model that was just trained, on rows that played no part in it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.fitted import Fitted, ModelSpec
from pusu.core.fitted.assessment import Assessment, Scores
from pusu.errors import quietly
from pusu.evaluation.caveats import find_caveats
from pusu.evaluation.findings import EXAMPLE_ROWS, Findings, OutOfFold, position_of
from pusu.evaluation.splits import (
    MOST_FORECASTS,
    Fold,
    dependent_rows,
    fit_fold,
    in_folds,
    method_of,
    score_rows,
    split_of,
    stretch_of_each,
)
from pusu.kernels.arrays import Array, Floats, Indices, Keys, is_sparse
from pusu.kernels.progress import report
from pusu.metrics.evaluation import Evaluator
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.scores import squared_errors
from pusu.training.fitting import Trained
from pusu.training.sample import held_out

_STRETCHES = 10
_MOST_COLUMN_FITS = 30_000  # columns times folds: each takes a millisecond or two


def validate(trained: Trained) -> tuple[Fitted, Findings | None]:
    """Return the model with its validation, and all that was found, unless rows are too few."""
    findings = _judge(trained)
    return replace(trained.fitted, validation=findings.assessment if findings else None), findings


def _judge(trained: Trained) -> Findings | None:
    """Score held-out rows of a large table, and else cross-validate.

    Priors that were given are for other rows than these, so the figures are without them.
    """
    fitted, sample, holdout_model, rows = trained
    assert rows is not None
    has_priors = isinstance(fitted.settings.priors, tuple)
    spec = fitted.spec._replace(settings=replace(fitted.settings, priors="counted"))
    # Past the bound lie extra rows of rare classes, which would skew the base rate.
    places = np.flatnonzero(rows.keys <= np.uint64(sample.bound))
    rows = rows[places]
    units = dependent_rows(rows)
    models: Iterable[tuple[Fitted, Indices]]
    if holdout_model is not None:
        holdout_model = holdout_model.estimated(settings=spec.settings)
        test = np.flatnonzero(held_out(rows.keys, sample.bound))
        models, method = [(holdout_model, test)], f"{len(test):,} held-out rows"
    else:
        rows, sources, folds = in_folds(rows, spec.settings)
        if not folds:
            return None
        columns = 1 if is_sparse(rows.batch.block) else len(spec.schema.names)
        scored = folds[-max(_MOST_COLUMN_FITS // columns, 1) :]
        places, models = places[sources], _fit_folds(spec, rows, scored)
        method = method_of(spec.settings, len(folds))
        method += f", of which {len(scored)} scored" if len(scored) < len(folds) else ""
        method += "" if sample.complete else f" on a sample of {len(rows):,} rows"
        units = None if units is None else units[sources]
    evaluator = Evaluator(fitted.classes, event=position_of(fitted.event, fitted.classes))
    evaluator.unlabelled = sample.label_counts.unlabelled
    judged, losses, *answers = _score(models, rows, units, evaluator)
    out_of_fold = losses[np.argsort(judged)] if len(judged) == len(rows) else None
    table, scores = sample.rows.table, evaluator.result()
    holdout = None if holdout_model is None else (holdout_model, rows[judged])
    assessment = Assessment(
        scores if rows.times is None else _allowing_for_time(scores, rows[judged], losses),
        method + (", without the priors" if has_priors else ""),
        split_of(spec.settings),
        find_caveats(spec, rows, table[places], out_of_fold, holdout),
    )
    return Findings(
        assessment,
        examples=table[np.argsort(sample.rows.keys)[:EXAMPLE_ROWS]],
        answers=OutOfFold(sample.rows, places[judged], rows.labels.codes[judged], *answers),
    )


def _allowing_for_time(scores: Scores, rows: LabelledBatch, losses: Floats) -> Scores:
    """Widen the Brier score's interval to its variation between stretches of time."""
    assert rows.times is not None
    stretches = stretch_of_each(rows.times, np.arange(1, _STRETCHES) / _STRETCHES)
    if len(np.unique(stretches)) < _STRETCHES / 2:
        return scores
    labels, groups = rows.labels, stretches.astype(np.uint64) + np.uint64(1)
    margin = Forecasts(labels.codes, losses, labels.weights, groups=groups).margin(losses)
    return replace(scores, brier_margin=max(scores.brier_margin, margin))


def _fit_folds(
    spec: ModelSpec, rows: LabelledBatch, folds: list[Fold]
) -> Iterator[tuple[Fitted, Indices]]:
    for done, fold in enumerate(folds, 1):
        yield fit_fold(spec, rows[fold.train]), fold.test
        report("Cross-validating", done / len(folds))


def _score(
    models: Iterable[tuple[Fitted, Indices]],
    rows: LabelledBatch,
    units: Keys | None,
    evaluator: Evaluator,
) -> list[Array]:
    """Score each model's test rows. Return those, their losses, and the rest of `OutOfFold`."""
    kept = slice(None if len(rows) * rows.labels.classes <= 4 * MOST_FORECASTS else 0)
    parts: list[tuple[Array, ...]] = []
    with quietly():
        for model, test in models:
            for judged, forecasts in score_rows(model, rows, test):
                codes, found = forecasts.codes, forecasts.probabilities
                evaluator.add(
                    codes, found, forecasts.weights, None if units is None else units[judged]
                )
                of_label: Floats = found[np.arange(len(codes)), codes]
                answers = found.argmax(axis=1), found.max(axis=1), of_label, found[:, kept].copy()
                parts.append((judged, squared_errors(forecasts), *answers))
    return [np.concatenate(arrays) for arrays in zip(*parts, strict=True)]
