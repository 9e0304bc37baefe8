"""A row's values as the user wrote them."""

from __future__ import annotations

from typing import Any

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.grids.scale import date_of_days
from pusu.core.parsing.dates import time_of_hours
from pusu.core.schema import Schema
from pusu.explain.evidence import part_names


def value_of(schema: Schema, batch: Batch, feature: str, row: int) -> Any:
    """None where it is missing."""
    value = batch.value(feature, row)
    if value is None or value == "" or value != value:
        return None
    if feature in schema.rules and schema.rules[feature].kind == "date":
        return date_of_days(value)
    if schema.column(feature).unit == "hours" and 0 <= value < 24:
        return time_of_hours(value)
    return (
        int(value) if isinstance(value, float) and value % 1 == 0 and abs(value) < 1e15 else value
    )


def features_of_pairs(fitted: Fitted) -> dict[str, tuple[str, ...]]:
    parts = [term.variables(part) for term in fitted.terms for part in range(len(term.parts))]
    features = [tuple(dict.fromkeys(f for v in part for f in v.features)) for part in parts]
    return {n: f for n, f in zip(part_names(fitted), features, strict=True) if len(f) > 1}


def show_value(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(show_value, value))
    if isinstance(value, float):
        large = 1e5 <= abs(value) < 1e15
        return f"{value:.2f}".rstrip("0").rstrip(".") if large else f"{value:.7g}"
    return "(missing)" if value is None else str(value)
