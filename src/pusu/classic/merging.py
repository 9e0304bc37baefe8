"""Classic models that were trained on parts, as one model of the whole."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from pusu.classic.distribution import distributions_of
from pusu.classic.planning import plan_classic, rearranged
from pusu.core.family import Family, Summary
from pusu.core.fitted import Fitted
from pusu.core.fitted.reference import Reference
from pusu.core.schema import Column, Schema
from pusu.core.wording import listed
from pusu.errors import DataError
from pusu.preprocessing import check_labels, settle_labels


def _refuse(reason: str) -> NoReturn:
    raise DataError(f"cannot merge these models: {reason}")


def merge_fitted(models: Sequence[Fitted]) -> Fitted:
    first = models[0]
    if any(model.tuning is not None for model in models):
        _refuse(
            "a tuned model's bins, pairs and weights do not merge. Train the parts with "
            "--classic, train on all the data at once, or update one model with the other's rows."
        )
    for model in models[1:]:
        _check_alike(first, model)
    schema = reduce(_merge_schemas, [model.schema for model in models])
    if all(model.schema.spelled_labels for model in models):
        models = _spelled_alike(models)
    labels = dict.fromkeys(label for model in models for label in model.classes)
    if len({isinstance(label, str) for label in labels}) > 1:
        _refuse(f"some labels are strings and some are not: {listed(labels, 10)}.")
    check_labels(labels, schema.target.name)
    models = [model.with_classes(sorted(labels)) for model in models]
    families = plan_classic(schema, first.settings) if schema.rules else first.families
    # A model of a plain matrix may be a drop-in's, with parameters that only its family holds.
    if any(not (model.schema.rules or _equal(families, model.families)) for model in models):
        _refuse("their distributions or parameters differ.")
    return models[0].estimated(
        schema=schema,
        families=families,
        summary=merge_summaries(models, families),
        validation=None,
        reference=_merge_references([model.reference for model in models]),
        first_event=None,
    )


def _merge_references(references: Sequence[Reference | None]) -> Reference | None:
    merged, *others = references
    for other in others:
        if merged is None or other is None:
            return None
        merged = merged.widened(other.columns).without_sample_counts()
    return merged


def _spelled_alike(models: Sequence[Fitted]) -> list[Fitted]:
    """Return the models with the classes that reading all their files as one would give."""
    rows: Counter[str] = Counter()
    for model in models:
        rows.update(dict(zip(map(str, model.classes), model.summary.weights.tolist(), strict=True)))
    settled = settle_labels(rows, models[0].schema, from_text=True)
    renamed = [
        replace(model, classes=tuple(settled[str(label)] for label in model.classes))
        for model in models
    ]
    if any(len(set(model.classes) - {None}) < len(model.classes) for model in renamed):
        _refuse("their labels were read with different --missing or --keep-case.")
    return renamed


def merge_summaries(models: Sequence[Fitted], families: Sequence[Family]) -> Summary:
    by_family = zip(*(rearranged(model.parts, families) for model in models), strict=True)
    return Summary(
        sum(model.summary.rows for model in models),
        np.sum([model.summary.weights for model in models], axis=0),
        tuple(reduce(lambda a, b: a.merge(b), filter(None, stats)) for stats in by_family),
    )


def _equal(one: Any, other: Any) -> bool:
    if is_dataclass(one):
        return type(one) is type(other) and not any(_differences(one, other))
    if isinstance(one, tuple) and isinstance(other, tuple):
        return len(one) == len(other) and all(map(_equal, one, other))
    return bool(np.array_equal(one, other))


def _differences(one: Any, other: Any) -> Iterator[str]:
    names = (field.name for field in fields(one) if field.compare)
    return (name for name in names if not _equal(getattr(one, name), getattr(other, name)))


def _check_alike(first: Fitted, other: Fitted) -> None:
    one = first.schema
    two = other.schema
    if one.target.name != two.target.name:
        _refuse(f"their targets differ: {one.target.name!r} and {two.target.name!r}.")
    if one.names != two.names and (odd := sorted(set(one.names) ^ set(two.names))):
        _refuse(f"their columns differ. Not all of them have {listed(odd)}.")
    comparable = replace(other.settings, columns=first.settings.columns)  # those are checked below
    for name in _differences(first.settings, comparable):
        values = [getattr(model.settings, name) for model in (first, other)]
        _refuse(f"their {name} differs: {values[0]!r} and {values[1]!r}.")
    if one.rules or two.rules:
        theirs = distributions_of(other.families)
        for name, label in distributions_of(first.families).items():
            if theirs.get(name, label) != label:
                _refuse(f"column {name!r} is {label} in one and {theirs[name]} in another.")


def _merge_schemas(one: Schema, other: Schema) -> Schema:
    if not (one.rules or other.rules):  # a matrix, which may have millions of columns
        return one
    rules = {
        name: _merge_columns(one.column(name), other.column(name))
        for name in one.names
        if name in one.rules or name in other.rules
    }
    return replace(one, rules=rules)


def _merge_columns(one: Column, other: Column) -> Column:
    if one.undecided or other.undecided:
        return other if one.undecided else one
    if one.kind != other.kind:
        _refuse(
            f"column {one.name!r} was read as {one.kind} in one and as {other.kind} in another. "
            f"Train each with its kind given, as in --column {one.name}=category."
        )
    if one.symbol and other.symbol and one.symbol != other.symbol:
        _refuse(f"column {one.name!r} is in {one.symbol!r} in one and {other.symbol!r} in another.")
    if one.keep_case != other.keep_case:
        _refuse("only some of them keep upper and lower case apart.")
    return replace(
        one,
        missing=tuple(sorted({*one.missing, *other.missing})),
        missing_share=max(one.missing_share, other.missing_share),
        date_order=one.date_order or other.date_order,
        unit=one.unit or other.unit,
        symbol=one.symbol or other.symbol,
        digits=max(one.digits, other.digits),
    )
