"""What is settled on a sample before any fit: the columns' kinds, the classes and the settings."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from pusu.classic.planning import kinds_of
from pusu.core.fitted import ModelSpec
from pusu.core.fitted.priors import check_priors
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
    check_labels,
    infer,
    settle_labels,
)
from pusu.training.data import Data
from pusu.training.parsing import RowParser
from pusu.training.sample import Sample


@dataclass(frozen=True)
class Request:
    settings: Settings
    priors: Any = None  # as the user gave them: they can be checked only against the classes
    classes: Sequence[Label] = ()  # that are declared, and need not occur
    label_name: str | None = None  # of labels that came apart from the table
    label_type: str | None = None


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


def checked_event(event: Label, classes: Sequence[Label]) -> Label:
    if len(classes) != 2:
        raise DataError(f"an event is one of two classes, but there are {len(classes):,}.")
    return next(iter(match_labels(Typed({spell(event): 1}), classes, "event")))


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


def _type_of(classes: Sequence[Label]) -> str:
    """Return the NumPy type for predicted labels."""
    types = {type(label) for label in classes}
    if types in ({int}, {float}, {bool}):
        return np.array(classes).dtype.str
    return "O"
