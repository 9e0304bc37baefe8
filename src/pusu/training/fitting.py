"""Training: draw a sample, plan on it, count every row, and fit the weights."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from pusu.classic.planning import kinds_of, plan_classic
from pusu.core.batch import Batch, Labels
from pusu.core.fitted import Fitted
from pusu.core.priors import check_priors
from pusu.core.schema import Label, Schema
from pusu.core.settings import Settings
from pusu.core.stats import TokenCounts
from pusu.core.summary import Summary
from pusu.core.wording import counted
from pusu.errors import DataError, notify
from pusu.io.names import match_names
from pusu.preprocessing import (
    ParseDiagnostics,
    check_labels,
    infer_schema,
    read_batch,
    settle_labels,
)
from pusu.training.counting import Count
from pusu.training.data import Data, Labelled, positions_of
from pusu.training.sample import Sample, held_out
from pusu.tuned import plan_families, weigh

_LARGE_WEIGHT = 20


@dataclass(frozen=True)
class Request:
    settings: Settings
    priors: Any = None  # as the user gave them: they can be checked only against the classes
    classes: Sequence[Label] = ()  # that are declared, and need not occur
    label_name: str | None = None  # of labels that came apart from the table
    label_type: str | None = None


class Trained(NamedTuple):
    """`sample` is kept in memory alone, to tune again as more rows come."""

    fitted: Fitted
    sample: Sample = Sample()
    holdout_model: Fitted | None = None  # the model before the sample's held-out rows were counted


class ModelSpec(NamedTuple):
    """What is settled before any family is planned."""

    schema: Schema
    settings: Settings
    classes: tuple[Label, ...]
    label_type: str

    @classmethod
    def of(cls, fitted: Fitted) -> ModelSpec:
        return cls(fitted.schema, fitted.settings, fitted.classes, fitted.label_type)


def draw_sample(data: Data) -> Sample:
    sample = data.gather(Sample(), None, "Sampling").settled()
    if not sample.label_counts.read:
        raise DataError("Found a table with 0 sample(s), while a minimum of 1 is required.")
    return sample


def settle_classes(
    sample: Sample, schema: Schema, known: Sequence[Label]
) -> tuple[tuple[Label, ...], Mapping[Any, Label | None]]:
    """All the classes, and the one that each raw label stands for."""
    label_counts = sample.label_counts
    settled = settle_labels(
        label_counts.rows, schema, from_text=label_counts.from_text, known=known
    )
    classes = dict.fromkeys([*known, *(own for own in settled.values() if own is not None)])
    words = [own for own in classes if isinstance(own, str)]
    if label_counts.from_text and known and words and not isinstance(known[0], str):
        raise DataError(
            f"{schema.target.name!r} holds {words[0]!r}, but the model's classes are not words. If "
            f"it means no label, give --missing {words[0]!r}. If it is a class, train anew."
        )
    check_labels(classes, schema.target.name)
    unlabelled = label_counts.unlabelled + sum(
        n for raw, n in label_counts.rows.items() if settled[raw] is None
    )
    if unlabelled == label_counts.read:
        raise DataError(f"no row has a label: {schema.target.name!r} is empty or NaN throughout.")
    if unlabelled:
        notify(f"Left out {counted(unlabelled, 'row')} with no label in {schema.target.name!r}.")
    return tuple(sorted(classes)), settled


def train_on(data: Data, request: Request) -> Trained:
    settings, kinds = request.settings, kinds_of(request.settings)
    sample = draw_sample(data)
    if not len(sample.rows) and sample.label_counts.rows:
        raise DataError("every weight is zero, but at least one must be above zero.")
    table = sample.rows.table
    schema = infer_schema(
        table, target=data.target, weight=data.weight, kinds=kinds, quiet=not table.rows
    )
    if request.label_name is not None:
        schema = replace(schema, target=replace(schema.target, name=request.label_name))
    classes, settled = settle_classes(sample, schema, request.classes)
    if settings.columns:
        own = match_names(settings.columns, schema.names, schema.target.keep_case)
        settings = replace(settings, columns={own[n]: k for n, k in settings.columns.items()})
    if request.priors is not None:
        settings = replace(settings, priors=check_priors(request.priors, classes))
    spec = ModelSpec(schema, settings, classes, request.label_type or _type_of(classes))
    trained, diagnostics = fit_sample(
        spec,
        sample.prepared(schema, settled),
        lambda count: data.gather(count, schema, "Counting"),
        settled,
    )
    diagnostics.report_training(schema)
    for notice in _notices(trained):
        notify(notice)
    return trained


def _type_of(classes: Sequence[Label]) -> str:
    plain = {type(label) for label in classes} in ({int}, {float}, {bool})
    return np.array(classes).dtype.str if plain else "O"


def _notices(trained: Trained) -> list[str]:
    fitted, label_counts = trained.fitted, trained.sample.label_counts
    notices = fitted.notices
    if not any(family.names for family in fitted.families):
        notices.append("No column is usable, so every row gets the base rate.")
    numbered = all(type(label) in (int, float) for label in fitted.classes)
    if (
        numbered
        and label_counts.from_text
        and len(fitted.classes) > max(30, fitted.summary.rows / 10)
    ):
        notices.append(
            f"The target has {len(fitted.classes):,} different numbers, each taken for a class. "
            "If it is an amount, cut it into ranges."
        )
    as_repeats = label_counts.whole and any(getattr(own, "unit", 0) == 1 for own in fitted.families)
    if as_repeats and label_counts.weight > _LARGE_WEIGHT * label_counts.rows.total():
        notices.append(
            "Whole-number weights count as repeated rows. If these are survey weights, divide "
            "them by their mean, or the model will be too sure of itself."
        )
    return notices


def read_labelled(rows: Labelled, spec: ModelSpec) -> tuple[Batch, Labels]:
    """Of a sample that has been `prepared`."""
    labels = rows.coded(positions_of(spec.classes, {}), len(spec.classes))
    return read_batch(rows.table, spec.schema), labels


def fit_sample(
    spec: ModelSpec,
    sample: Sample,
    count_all: Callable[[Count], Count] | None = None,
    settled: Mapping[Any, Label | None] | None = None,
) -> tuple[Trained, ParseDiagnostics]:
    """`count_all` passes over the rows, where the sample does not hold them all."""
    schema, settings, classes, _ = spec
    if not len(sample.rows):
        raise DataError("every row that has a label has a weight of zero.")
    aside = held_out(sample.rows.keys, sample.bound) & (not sample.complete)
    if settings.classic:
        families = plan_classic(schema, settings, sample.rows.table.sparse)
    else:
        rows = sample.rows[np.flatnonzero(~aside)] if aside.any() else sample.rows
        batch, labels = read_labelled(rows, spec)
        label_counts = sample.label_counts
        families = plan_families(
            schema, settings, batch, labels, label_counts.weight, label_counts.unit
        )
    count = Count(schema, families, positions_of(classes, settled or {}), len(classes))
    if sample.complete or count_all is None:
        count = count.add(sample.rows)
    else:
        count = count_all(replace(count, bound=sample.bound))
    fitted = Fitted(*spec, families, count.result)
    fitted = (
        fitted.estimated() if settings.classic else weigh(_evenly_pruned(fitted), batch, labels)
    )
    if not aside.any():
        return Trained(fitted, sample), count.diagnostics
    rest = Summary.of(families, *read_labelled(sample.rows[np.flatnonzero(aside)], spec))
    return Trained(
        fitted.estimated(summary=fitted.summary.merge(rest)), sample, fitted
    ), count.diagnostics


def _evenly_pruned(fitted: Fitted) -> Fitted:
    """Rare tokens that came after the last pruning go too, as leaving one out assumes."""
    stats = tuple(
        own.above(own.floor) if isinstance(own, TokenCounts) else own
        for own in fitted.summary.stats
    )
    return replace(fitted, summary=replace(fitted.summary, stats=stats))
