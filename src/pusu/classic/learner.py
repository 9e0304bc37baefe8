"""The classic model learns by counting alone."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from pusu.classic.merging import merge_summaries
from pusu.classic.planning import plan_classic
from pusu.core.batch import LabelledBatch
from pusu.core.family import Summary
from pusu.core.fitted import Fitted, ModelSpec
from pusu.core.learner import FullPass, InMemoryPass, Learner
from pusu.core.schema import Schema
from pusu.kernels.arrays import is_sparse

_GROWTH = 1.25  # at each such step, a model that holds all its rows infers its kinds anew
_FEW_ROWS = 200  # any one of which may change what kind a column is taken for
_SETTLED_KINDS = 5000  # rows, after which none is kept


class ClassicLearner(Learner):
    def fit(
        self, spec: ModelSpec, rows: LabelledBatch, full_pass: FullPass | None = None
    ) -> Fitted:
        families = plan_classic(spec.schema, spec.settings, is_sparse(rows.batch.block))
        summary, _ = (full_pass or InMemoryPass(rows)).count(families)
        return Fitted(*spec, families, summary)

    def retraining_schema(
        self, fitted: Fitted, added: Summary, infer: Callable[[], Schema]
    ) -> Schema | None:
        before = fitted.summary.rows
        steps = np.floor(np.log([before, before + added.rows]) / np.log(_GROWTH))
        due = before < _FEW_ROWS or np.ptp(steps) > 0
        if not (due and fitted.schema.rules and self.keeps_sample(fitted)):
            return None
        schema = infer()
        return None if _readings(schema) == _readings(fitted.schema) else schema

    def counted_in(
        self, fitted: Fitted, schema: Schema, count: Callable[[Fitted], Summary]
    ) -> Fitted:
        if schema is fitted.schema:
            return super().counted_in(fitted, schema, count)
        wider = replace(fitted, schema=schema, families=plan_classic(schema, fitted.settings))
        parts = [fitted, replace(wider, summary=count(wider))]
        return replace(wider, summary=merge_summaries(parts, wider.families))

    def updated(self, fitted: Fitted, read: Callable[[], LabelledBatch] | None = None) -> Fitted:
        return fitted.estimated()

    def keeps_sample(self, fitted: Fitted) -> bool:
        return fitted.summary.rows < _SETTLED_KINDS


def _readings(schema: Schema) -> list[Any]:
    return [replace(rule, note="", missing_share=0.0) for rule in schema.rules.values()]
