"""Training: draw a sample, plan on it, count every row, and fit the weights."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from pusu.classic.learner import ClassicLearner
from pusu.classic.planning import kinds_of
from pusu.core.batch import LabelledBatch
from pusu.core.fitted import Fitted, ModelSpec
from pusu.core.fitted.priors import check_priors
from pusu.core.learner import InMemoryPass, Learner
from pusu.core.schema import Label, Schema
from pusu.core.settings import Settings
from pusu.core.spelling import Typed, match_labels, spell
from pusu.core.wording import counted
from pusu.errors import DataError, notify
from pusu.io import Table
from pusu.io.cells import encode
from pusu.io.names import match_names
from pusu.preprocessing import (
    Inferred,
    ParseDiagnostics,
    check_labels,
    infer,
    read_batch,
    settle_labels,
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
from pusu.training.reference import with_reference
from pusu.training.sample import Sample, held_out
from pusu.tuned.learner import TunedLearner


@dataclass(frozen=True)
class Request:
    settings: Settings
    priors: Any = None  # as the user gave them: they can be checked only against the classes
    classes: Sequence[Label] = ()  # that are declared, and need not occur
    label_name: str | None = None  # of labels that came apart from the table
    label_type: str | None = None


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


def draw_sample(data: Data) -> Sample:
    sample = data.gather(Sample(), None, "Sampling").settled()
    if not sample.label_counts.read:
        raise DataError("Found a table with 0 sample(s), while a minimum of 1 is required.")
    return sample


def settle_classes(
    sample: Sample, schema: Schema, known: Sequence[Label]
) -> tuple[tuple[Label, ...], Mapping[Any, Label | None]]:
    """Return all the classes, and the one that each raw label stands for."""
    counts = sample.label_counts
    target = schema.target
    missing = target.missing + sample.rows.table.origin.options.markers  # an update may add some
    schema = replace(schema, target=replace(target, missing=missing))
    settled = settle_labels(counts.rows, schema, from_text=counts.from_text, known=known)
    classes = dict.fromkeys([*known, *(label for label in settled.values() if label is not None)])
    words = [label for label in classes if isinstance(label, str)]
    if counts.from_text and known and words and not isinstance(known[0], str):
        raise DataError(
            f"{schema.target.name!r} holds {words[0]!r}, but the model's classes are not words. If "
            f"it means no label, give --missing {words[0]!r}. If it is a class, train anew."
        )
    check_labels(classes, schema.target.name)

    marked_missing = sum(rows for raw, rows in counts.rows.items() if settled[raw] is None)
    unlabelled = counts.unlabelled + marked_missing
    if unlabelled == counts.read:
        raise DataError(f"no row has a label: {schema.target.name!r} is empty or NaN throughout.")
    if unlabelled:
        notify(f"Left out {counted(unlabelled, 'row')} with no label in {schema.target.name!r}.")
    return tuple(sorted(classes)), settled


def prepare(data: Data, request: Request) -> tuple[RowParser, Sample, Inferred | None]:
    """Draw a sample, and settle on it the columns' kinds, the classes and the settings.

    The last result holds the sample as inference parsed it, unless it must be parsed again.
    """
    kinds_of(request.settings)  # refuses an unknown kind before any row is read
    sample = draw_sample(data)
    if not len(sample.rows) and sample.label_counts.rows:
        raise DataError("every weight is zero, but at least one must be above zero.")

    table = sample.rows.table
    settings = _with_role_columns(request.settings, data, table)
    kinds = kinds_of(settings)
    share = table.rows / max(sample.label_counts.rows.total(), 1)
    inferred = infer(table, target=data.target, weight=data.weight, kinds=kinds, share=share)
    schema = inferred.schema
    if request.label_name is not None:
        schema = replace(schema, target=replace(schema.target, name=request.label_name))

    classes, settled = settle_classes(sample, schema, request.classes)
    settings = _matched_to_data(settings, request.priors, schema, classes)
    spec = ModelSpec(schema, settings, classes, request.label_type or _type_of(classes))
    sample = sample.prepared(schema, settled)
    parser = RowParser.of(spec, sample.rows.table, settled)

    has_same_rows = len(sample.rows) == table.rows
    has_same_columns = parser.schema is schema and table.matrix is None
    if has_same_rows and has_same_columns:
        return parser, sample, inferred
    return parser, sample, None


def _matched_to_data(
    settings: Settings, priors: Any, schema: Schema, classes: Sequence[Label]
) -> Settings:
    """Return the settings with the user's columns, event and priors checked against the data."""
    if settings.columns:
        names = match_names(settings.columns, schema.names, schema.target.keep_case)
        kinds = {names[name]: kind for name, kind in settings.columns.items()}
        settings = replace(settings, columns=kinds)
    if settings.event is not None:
        settings = replace(settings, event=checked_event(settings.event, classes))
    if priors is not None:
        settings = replace(settings, priors=check_priors(priors, classes))
    return settings


def _with_role_columns(settings: Settings, data: Data, table: Table) -> Settings:
    """Return the settings with the group and the time spelled as the table spells them."""
    roles = {
        "target": data.target,
        "weight": data.weight,
        "group": settings.group,
        "time": settings.time or _usual_time(table),
    }
    columns = {role: table.find(name) for role, name in roles.items() if name is not None}
    for role, other in combinations(columns, 2):
        if columns[role] == columns[other]:
            raise DataError(f"column {columns[role]!r} cannot be both the {role} and the {other}.")
    return replace(settings, group=columns.get("group"), time=columns.get("time"))


def _usual_time(table: Table) -> str | None:
    """Return the column that orders rows of this format, such as mail's date, if it varies."""
    name = table.origin.time
    if name is None or name not in table.names or len(encode(table.cells(name)).values) < 2:
        return None
    return name


def checked_event(event: Label, classes: Sequence[Label]) -> Label:
    if len(classes) != 2:
        raise DataError(f"an event is one of two classes, but there are {len(classes):,}.")
    return next(iter(match_labels(Typed({spell(event): 1}), classes, "event")))


def _type_of(classes: Sequence[Label]) -> str:
    """Return the NumPy type for predicted labels."""
    types = {type(label) for label in classes}
    if types in ({int}, {float}, {bool}):
        return np.array(classes).dtype.str
    return "O"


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
