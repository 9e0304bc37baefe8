"""When a tuned model is trained anew, and when it asks to be."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.family import Summary
from pusu.core.fitted import Fitted, ModelSpec
from pusu.core.learner import FullPass, Learner
from pusu.core.sampling import MOST_ROWS
from pusu.core.schema import Schema
from pusu.errors import notify, quietly
from pusu.tuned.constants import constants
from pusu.tuned.constraints import check_two_classes
from pusu.tuned.fitting import fit_tuned
from pusu.tuned.text import encode_texts


class TunedLearner(Learner):
    def encoded(self, spec: ModelSpec, rows: LabelledBatch) -> LabelledBatch:
        return encode_texts(spec, rows)

    def fit(
        self, spec: ModelSpec, rows: LabelledBatch, full_pass: FullPass | None = None
    ) -> Fitted:
        fitted = fit_tuned(spec, rows, full_pass)
        return fitted if spec.settings.max_columns is None else _without_unused_columns(fitted)

    def retraining_schema(
        self, fitted: Fitted, added: Summary, infer: Callable[[], Schema]
    ) -> Schema | None:
        """Ask to retrain after growth or a new class, so that a tiny first batch leaves no mark."""
        assert fitted.tuning is not None
        weights = fitted.summary.weights
        has_grown = (weights + added.weights).sum() >= constants().growth * fitted.tuning.weight
        has_new_class = added.weights[weights == 0].any()
        return infer() if has_grown or has_new_class else None

    def updated(self, fitted: Fitted, read: Callable[[], LabelledBatch] | None = None) -> Fitted:
        """Estimate the model, and give notice if retraining would gain something."""
        check_two_classes(fitted.spec)
        fitted = fitted.estimated()
        if read is None:
            return fitted
        _notify_if_outgrown(fitted)
        bins, *_ = fitted.families
        # A text that has been learned is recognised, and so is never a surprise.
        return _with_surprise(fitted, read()) if bins.names else fitted


def _without_unused_columns(fitted: Fitted) -> Fitted:
    """Ignore the columns that were not selected, so that prediction does not need them."""
    assert fitted.tuning is not None
    schema = fitted.schema
    used = {schema.features[name].column for family in fitted.families for name in family.names}
    unused = tuple(rule for rule in schema.columns if rule.features and rule.name not in used)
    note = f"not among the {fitted.settings.max_columns} strongest"
    schema = schema.with_rules([replace(column, kind="ignore", note=note) for column in unused])
    return replace(fitted, schema=schema, tuning=replace(fitted.tuning, unused=unused))


def _notify_if_outgrown(fitted: Fitted) -> None:
    """Give notice where the fit had few rows for its size, and there are far more by now."""
    assert fitted.tuning is not None
    tuned_rows = fitted.tuning.sample_rows
    features = len(fitted.schema.features) or len(fitted.schema.names)
    enough = min(constants().enough_rows * features * (len(fitted.classes) - 1), MOST_ROWS // 4)
    growth = fitted.summary.weights.sum() / fitted.tuning.weight
    if tuned_rows < enough and growth >= constants().outgrown:
        notify(
            f"The model was tuned on {tuned_rows:,} rows, and has counted {growth:.0f} times as "
            "many by now. It needs retraining to make full use of them."
        )


def _with_surprise(fitted: Fitted, rows: LabelledBatch) -> Fitted:
    """Add up by how much the rows' log loss passes what the model expects, having learned them.

    What counting could not take in, only a new fit can. This is Page's cumulative sum.
    """
    assert fitted.tuning is not None
    with quietly():
        stated = fitted.without_priors().probabilities(rows.batch)
    stated = stated.clip(1e-4)  # so that no one row is much of a surprise
    logs = np.log(stated)
    expected = -(stated * logs).sum(axis=1)
    observed = -logs[np.arange(len(rows)), rows.labels.codes]
    excess = observed - expected - constants().surprise_allowance * (1 + expected)
    added = len(rows) * np.average(excess, weights=rows.labels.row_weights)
    surprise = max(float(fitted.tuning.surprise + added), 0)
    if surprise > max(constants().surprise_limit, 0.005 * fitted.summary.rows):
        notify(
            "The rows that were learned since tuning are far harder than the model expects. "
            "If they are only its mistakes, or the data has drifted, the counts are skewed: "
            "the model needs retraining, on all rows, to stay calibrated."
        )
    return replace(fitted, tuning=replace(fitted.tuning, surprise=surprise))
