"""When a tuned model is trained anew, and when its weights are refitted."""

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
from pusu.kernels.arrays import Indices
from pusu.tuned.constraints import check_two_classes
from pusu.tuned.fitting import fit_tuned, refit_weights
from pusu.tuned.text import WeightedTokens, encode_texts

_GROWTH = 1.25  # at which a model that still holds all its rows is planned anew
_LARGE_BATCH = 0.015  # or at once, for so large a share: single rows must stay cheap to learn
_SURPRISE, _LEAST_SURPRISE = 0.005, 30.0  # in log loss: for each of the model's rows, and in all
_ALLOWANCE = 0.15  # a cumulative sum forgives each row this much, so that chance does not add up
_SUREST = 1e-4  # no one row is more of a surprise than this
_FEW_OF_A_CLASS, _ENOUGH_OF_A_CLASS = 20, 100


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
        """Ask to retrain after growth, a large batch or a new class, to replace early bins."""
        assert fitted.tuning is not None
        summary = fitted.summary
        grown = (summary.weights + added.weights).sum() >= _GROWTH * fitted.tuning.planned_weight
        large = added.rows >= max(_LARGE_BATCH * summary.rows, _FEW_OF_A_CLASS)
        new_class = added.weights[summary.weights == 0].any()
        return infer() if grown or large or new_class else None

    def observed(self, fitted: Fitted, read: Callable[[], LabelledBatch], weight: float) -> Fitted:
        """Add up the new rows' excess log loss, and give notice once it is far too high."""
        assert fitted.tuning is not None
        rows = read()
        with quietly():
            stated = fitted.without_priors().probabilities(rows.batch).clip(_SUREST)
        logs, codes, weights = np.log(stated), rows.labels.codes, rows.labels.row_weights
        expected, summary = -(stated * logs).sum(axis=1), fitted.summary
        excess = -logs[np.arange(len(rows)), codes] - expected - _ALLOWANCE * (1 + expected)
        known = (codes >= 0) & (summary.weights[codes] > 0)
        added = weight * summary.rows / summary.weights.sum()  # in rows
        surprise = fitted.tuning.surprise + added * np.average(excess * known, weights=weights)
        if surprise > max(_SURPRISE * summary.rows, _LEAST_SURPRISE):
            notify(
                "The rows that were learned since tuning are far harder than the model expected. "
                "If they are only its mistakes, or the data has drifted, the counts are skewed: "
                "the model needs retraining, on all rows, to stay calibrated."
            )
        return replace(fitted, tuning=replace(fitted.tuning, surprise=max(float(surprise), 0)))

    def updated(
        self, fitted: Fitted, at_hand: Indices, read: Callable[[], LabelledBatch]
    ) -> Fitted:
        """Refit stale weights if there are as many rows at hand as they were fitted on."""
        tuning, summary = fitted.tuning, fitted.summary
        assert tuning is not None
        check_two_classes(fitted.spec)
        rows_per_weight = summary.rows / summary.weights.sum()
        planned = tuning.planned_weight * rows_per_weight
        if not _are_stale(fitted):
            if _GROWTH * planned <= min(summary.rows, MOST_ROWS):
                notify(
                    f"The data has outgrown the model's bins and pairs, which were chosen on "
                    f"{planned:,.0f} rows. It needs retraining to make full use of them all."
                )
            return fitted.estimated()
        # A batch that is nearly all of one class says little of how the others are told from it.
        needed = np.minimum(0.9 * summary.weights * rows_per_weight, _ENOUGH_OF_A_CLASS)
        if (at_hand < needed).any() or at_hand.sum() < min(tuning.sample_rows, MOST_ROWS // 4):
            notify(
                f"The data has outgrown the weights, which were fitted on {tuning.sample_rows:,} "
                "rows. The counts are exact, but the model needs retraining to stay calibrated."
            )
            return fitted.estimated()
        if _GROWTH * planned <= min(summary.rows, MOST_ROWS):
            notify(
                f"The weights were refitted, but bins and pairs were chosen on {planned:,.0f} "
                "rows. The model needs retraining to make full use of the data."
            )
        with quietly():
            return refit_weights(fitted, read())


def _without_unused_columns(fitted: Fitted) -> Fitted:
    """Ignore the columns that were not selected, so that prediction does not need them."""
    assert fitted.tuning is not None
    schema, note = fitted.schema, f"not among the {fitted.settings.max_columns} strongest"
    used = {schema.features[name].column for family in fitted.families for name in family.names}
    unused = tuple(
        column for column in schema.columns if column.features and column.name not in used
    )
    schema = schema.with_rules([replace(column, kind="ignore", note=note) for column in unused])
    return replace(fitted, schema=schema, tuning=replace(fitted.tuning, unused=unused))


def _are_stale(fitted: Fitted) -> bool:
    """Return whether a class has doubled or halved, in rows or in words, since the last fit."""
    assert fitted.tuning is not None
    weights = fitted.summary.weights
    few = _FEW_OF_A_CLASS * weights.sum() / fitted.summary.rows
    sizes = [(weights, fitted.tuning.weights)] + [
        (stats.totals, family.expected_totals(stats))
        for family, stats in fitted.parts
        if isinstance(family, WeightedTokens)
    ]
    return any((np.maximum(*pair) >= 2 * np.minimum(*pair) + few).any() for pair in sizes)
