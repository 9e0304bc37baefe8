"""Training: plan on a prepared sample, count every row, and fit the weights."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pusu.classic.learner import ClassicLearner
from pusu.core.batch import LabelledBatch
from pusu.core.fitted import Fitted, ModelSpec
from pusu.core.learner import InMemoryPass, Learner
from pusu.core.settings import Settings
from pusu.errors import DataError, notify
from pusu.preprocessing import (
    Inferred,
    ParseDiagnostics,
    read_batch,
)
from pusu.training.counting import Count, StreamedPass
from pusu.training.data import Data
from pusu.training.groups import (
    later_rows_of_groups,
    notify_if_counts_are_doubted,
    with_copies_of_all_rows,
    with_groups,
)
from pusu.training.parsing import RowParser, check_roles
from pusu.training.preparing import Request, prepare
from pusu.training.reference import with_reference
from pusu.training.sample import Sample, held_out
from pusu.tuned.learner import TunedLearner


class Trained(NamedTuple):
    """A fitted model, with what training knew besides. Only `fitted` is ever saved."""

    fitted: Fitted
    sample: Sample = Sample()  # to tune again as more rows come
    holdout_model: Fitted | None = None  # not yet `estimated`, and without the held-out rows
    rows: LabelledBatch | None = None  # the sample, parsed


def learner_of(settings: Settings) -> Learner:
    return ClassicLearner() if settings.classic else TunedLearner()


def train_on(data: Data, request: Request) -> Trained:
    """Train a model on all the rows, and give its notices."""
    parser, sample, inferred = prepare(data, request)
    trained = fit_sample(parser, sample, partial(count_all, data), inferred)
    for notice in _notices(trained):
        notify(notice)
    return trained


def count_all(data: Data, count: Count) -> Count:
    return data.gather(count, count.parser.schema, "Counting")


def _notices(trained: Trained) -> list[str]:
    fitted = trained.fitted
    counts = trained.sample.label_counts
    notices = fitted.notices
    if not any(family.names for family in fitted.families):
        notices.append("No column is usable, so every row gets the base rate.")
    numbered = counts.from_text and all(type(label) in (int, float) for label in fitted.classes)
    if numbered and len(fitted.classes) > max(30, fitted.summary.rows / 10):
        notices.append(
            f"The target has {len(fitted.classes):,} different numbers, each taken for a class. "
            "If it is an amount, cut it into ranges."
        )
    return notices


def fit_rows(spec: ModelSpec, rows: LabelledBatch) -> Fitted:
    """Train on exactly these rows, such as a fold of `Trained.rows`."""
    return learner_of(spec.settings).fit(spec, rows).estimated()


def fit_sample(
    parser: RowParser,
    sample: Sample,
    gather: Callable[[Count], Count],
    inferred: Inferred | None = None,
) -> Trained:
    """Train on a `prepared` sample. `gather` passes over all rows, if it does not hold them."""
    if not len(sample.rows):
        raise DataError("every row that has a label has a weight of zero.")
    if inferred is None:
        diagnostics = ParseDiagnostics()
        batch = read_batch(sample.rows.table, parser.schema, diagnostics)
    else:
        diagnostics = inferred.diagnostics
        batch = inferred.batch

    spec = parser.spec
    learner = learner_of(spec.settings)
    rows = learner.encoded(spec, parser.labelled(sample.rows, batch))
    check_roles(spec, rows)
    if not spec.settings.classic:
        notify_if_counts_are_doubted(rows)
    rows = with_groups(rows)

    holdout_model = None
    if sample.complete:
        fitted = learner.fit(spec, rows)
    else:
        diagnostics = ParseDiagnostics()  # the pass meets the sample's rows again
        if spec.settings.group is None:
            parser, rows = with_copies_of_all_rows(parser, rows)
        fitted, holdout_model = _fit_with_full_pass(parser, sample, rows, gather, diagnostics)
    diagnostics.report_training(spec.schema, strict=False)
    return Trained(with_reference(fitted.estimated(), rows), sample, holdout_model, rows)


def _fit_with_full_pass(
    parser: RowParser,
    sample: Sample,
    rows: LabelledBatch,
    gather: Callable[[Count], Count],
    diagnostics: ParseDiagnostics,
) -> tuple[Fitted, Fitted | None]:
    """Return the model of all rows, and the one without the held-out rows, if there are any."""
    # A held-out row would be no test where its group, or its future, has been counted.
    can_hold_out = not later_rows_of_groups(rows) and rows.times is None
    is_held_out = held_out(rows.keys, sample.bound) & can_hold_out
    full_pass = StreamedPass(
        parser=parser,
        gather=gather,
        bound=sample.bound if can_hold_out else None,
        weight=sample.label_counts.weight,
        unit=sample.label_counts.unit,
        diagnostics=diagnostics,
    )
    learner = learner_of(parser.spec.settings)
    fitted = learner.fit(parser.spec, rows[np.flatnonzero(~is_held_out)], full_pass)
    if not is_held_out.any():
        return fitted, None

    held_out_summary, _ = InMemoryPass(rows[np.flatnonzero(is_held_out)]).count(fitted.families)
    return replace(fitted, summary=fitted.summary.merge(held_out_summary)), fitted
