"""Fitting a slope and the classes' offsets on recent rows. See docs/details/recalibration.md."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.batch import LabelledBatch, Labels
from pusu.core.fitted import Fitted
from pusu.core.fitted.assessment import Assessment
from pusu.core.fitted.priors import log_prior
from pusu.core.fitted.recalibration import Recalibration
from pusu.core.sampling import lowest_rows, row_unit
from pusu.core.wording import listed
from pusu.errors import DataError, quietly
from pusu.kernels import one_blas_thread
from pusu.kernels.arrays import Codes, Flags, Floats, divide_or_zero, log_sum_exp, softmax
from pusu.metrics.abstention import Coverage
from pusu.preprocessing import ParseDiagnostics
from pusu.training.data import Data
from pusu.training.fitting import Trained
from pusu.training.groups import with_groups
from pusu.training.parsing import RowParser
from pusu.training.updating import Change
from pusu.tuned.dependence import design_effect

_USUAL_CHANGE = 0.1  # the scale of the Cauchy prior on each offset and on the log of the slope
_LOG_SLOPE_BOUNDS = (-7.0, 3.0)
_PRIOR_ROWS = 200  # what the model's own shares of the classes count as, beside the recent rows'
_ROWS_FOR_A_CURVE = 500  # fewer say too little of how often the surest answers are wrong
_MOST_SCORES = 1 << 22  # rows times classes
_COMPARED_ROWS = 300


def recalibrate(state: Trained, data: Data) -> Trained:
    """Return the corrected model. It holds no sample, as retraining would undo the correction."""
    before = state.fitted
    if before.tuning is None:
        raise DataError(
            "a classic model cannot be recalibrated: its probabilities are the textbook's, by "
            "definition. Train the default model, without classic, which calibrates itself."
        )
    change = Change.of(before, replace(data, seed=before.settings.seed))
    possible = np.isfinite(before.baseline)
    _check_classes(before, change, possible)
    rows = _observations(before, change)
    _check_rows_are_new(before, change, rows)

    with one_blas_thread():
        fitted = before.estimated(recalibration=_fit(before, rows, possible))
    if before.validation is not None:
        fitted = replace(fitted, validation=_with_new_coverage(before.validation, fitted, rows))
    return Trained(fitted)


def _check_classes(fitted: Fitted, change: Change, possible: Flags) -> None:
    """Refuse rows that do not have exactly the classes which the model can predict."""
    known = [label for label, can in zip(fitted.classes, possible, strict=True) if can]
    labels = change.sample.rows.labels
    given = [label for label, rows in zip(labels.values, labels.counts(), strict=True) if rows]
    if unknown := [label for label in given if label not in known]:
        raise DataError(
            f"cannot recalibrate on rows of {listed(unknown)}: the model predicts only "
            f"{listed(known)}. Leave those rows out, or teach it the class with update."
        )
    if absent := [label for label in known if label not in given]:
        raise DataError(
            f"cannot recalibrate: no row has the class {listed(absent)}. Give recent rows of every "
            "class, in the shares in which they occur."
        )
    if len(known) < 2:
        raise DataError("cannot recalibrate a model of one class: it has no odds to correct.")


def _observations(fitted: Fitted, change: Change) -> LabelledBatch:
    """Return a sample of the rows, each weighted by the independent observations it is worth."""
    sample = change.sample
    group = fitted.settings.group
    settings = replace(fitted.settings, time=None)  # the rows need no time
    spec = fitted.spec._replace(schema=fitted.schema, settings=settings)
    diagnostics = ParseDiagnostics()
    rows = RowParser.of(spec, sample.rows.table)(sample.rows, diagnostics)
    diagnostics.report_prediction(fitted.schema)
    chosen = lowest_rows(rows.keys, rows.labels, _MOST_SCORES // len(spec.classes))
    rows = with_groups(rows[chosen])

    labels = rows.labels
    weights = labels.row_weights
    if group is not None:
        weights = weights * row_unit(labels) / design_effect(rows, 1.0)
    elif rows.groups is not None:  # Kish's effective size, of copies or of a survey's weights
        group_weights = np.bincount(np.unique(rows.groups, return_inverse=True)[1], weights)
        weights = weights * weights.sum() / (group_weights @ group_weights)

    # A sample holds extra rows of each rare class, which must not raise its odds.
    all_rows = sample.label_counts.rows_of(fitted.classes)
    sampled_rows = np.bincount(labels.codes, minlength=labels.classes)
    factors = divide_or_zero(all_rows / all_rows.sum(), sampled_rows / len(rows))
    weights = weights * factors[labels.codes]
    return replace(rows, labels=Labels(labels.codes, labels.classes, weights))


def _check_rows_are_new(fitted: Fitted, change: Change, rows: LabelledBatch) -> None:
    """Refuse the training rows, on which the model seems better than it is."""
    if change.sample.label_counts.rows.total() != fitted.summary.rows:
        return
    batch = rows.batch[:_COMPARED_ROWS]
    with quietly():
        recounted = fitted.estimated(summary=change.summarize(fitted))
        is_same = np.allclose(recounted.log_probabilities(batch), fitted.log_probabilities(batch))
    if is_same:
        raise DataError(
            "these are the rows that the model was trained on, and would make it too sure of "
            "itself. Recalibrate it on recent rows that it has not learned."
        )


def _fit(fitted: Fitted, rows: LabelledBatch, possible: Flags) -> Recalibration:
    """Return the model's recalibration so far, followed by the one that these rows ask for."""
    so_far = fitted.correction
    class_weights = fitted.summary.weights
    weights = rows.labels.row_weights
    codes = (np.cumsum(possible) - 1)[rows.labels.codes]
    prior = log_prior(fitted.settings, fitted.classes, class_weights) + so_far.prior_shift
    prior = prior[possible] - log_sum_exp(prior[possible])
    evidence = fitted.log_probabilities(rows.batch)[:, possible] - prior

    slope, offsets = _slope_and_offsets(prior, evidence, codes, weights)
    before = softmax(prior + evidence)
    after = softmax(prior + offsets + slope * evidence)

    # A row of which nothing is known should get the recent rows' shares of the classes.
    # Those are what the model expected of them, drawn towards its prior, times the change.
    expected = (weights @ before + _PRIOR_ROWS * np.exp(prior)) / (weights.sum() + _PRIOR_ROWS)
    shares = expected * (weights @ after + 1e-12) / (weights @ before + 1e-12)
    shift = np.log(shares / shares.sum()) - prior

    # An offset and the slope each add 1 / information to a class's variance. But a change that the
    # prior held near 0 cannot be wrong by much more than its size.
    information = weights @ (after * (1 - after))
    moved = weights @ (after - before) ** 2 / (weights @ (after * (1 - after)) ** 2 + 1e-12)
    variances = moved / (1 + moved * information / 2)

    def of_all_classes(values: Floats) -> Floats:
        spread = np.zeros(len(possible))
        spread[possible] = values
        return spread

    return Recalibration(
        slope=slope * so_far.slope,
        offsets=slope * so_far.offsets + of_all_classes(offsets - shift),
        prior_shift=so_far.prior_shift + of_all_classes(shift),
        variances=np.maximum(so_far.variances, of_all_classes(variances)),
        weights=class_weights,
    )


def _slope_and_offsets(
    prior: Floats, evidence: Floats, codes: Codes, weights: Floats
) -> tuple[float, Floats]:
    """Minimise the log loss of softmax(prior + offsets + slope × evidence) + Σ log(1 + (δ / s)²).

    The changes δ are the log of the slope and the offsets, and s is `_USUAL_CHANGE`. The penalty
    holds a change near 0 until the rows prove it, and then hardly shrinks it.
    """
    from scipy.optimize import minimize

    outcomes = np.arange(len(codes)), codes

    def objective(changes: Floats) -> tuple[float, Floats]:
        slope = np.exp(changes[0])
        scores = prior + changes[1:] + slope * evidence
        logs = scores - log_sum_exp(scores)
        loss = -weights @ logs[outcomes] + np.log1p((changes / _USUAL_CHANGE) ** 2).sum()

        errors = np.exp(logs)
        errors[outcomes] -= 1
        errors *= weights[:, None]
        gradient = np.append(slope * np.vdot(errors, evidence), errors.sum(axis=0))
        return loss, gradient + 2 * changes / (_USUAL_CHANGE**2 + changes**2)

    bounds = [_LOG_SLOPE_BOUNDS, *[(None, None)] * len(prior)]
    start = np.zeros(len(bounds))
    changes = minimize(objective, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return float(np.exp(changes[0])), changes[1:]


def _with_new_coverage(validation: Assessment, fitted: Fitted, rows: LabelledBatch) -> Assessment:
    """Mark the validation as outdated, and measure anew the errors that `max_error` goes by."""
    validation = validation.after_learning()
    weights = rows.labels.row_weights
    if weights.sum() < _ROWS_FOR_A_CURVE:
        return validation
    coverage = Coverage()
    coverage.add(rows.labels.codes, fitted.probabilities(rows.batch), weights)
    return replace(validation, coverage=coverage.cautious_steps(1.0), coverage_holds=True)
