"""A row's values as the user wrote them."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.grids import GridLayout
from pusu.core.schema import Schema
from pusu.core.terms import Lookup


def date_of_days(days: float) -> str:
    try:
        moment = datetime(1970, 1, 1) + timedelta(seconds=round(days * 86_400))
    except OverflowError:
        return f"{days:g} days from 1970"
    return moment.isoformat(" ").removesuffix(" 00:00:00")


def value_of(schema: Schema, batch: Batch, feature: str, row: int) -> Any:
    """None where it is missing."""
    value = batch.value(feature, row)
    if value is None or value == "" or value != value:
        return None
    if feature in schema.rules and schema.rules[feature].kind == "date":
        return date_of_days(value)
    return (
        int(value) if isinstance(value, float) and value % 1 == 0 and abs(value) < 1e15 else value
    )


def features_of_pairs(fitted: Fitted) -> dict[str, tuple[str, ...]]:
    layouts = [term.layout for term in fitted.terms if isinstance(term, Lookup)]
    return {
        name: grid.features
        for layout in layouts
        if isinstance(layout, GridLayout)
        for name, grid in zip(layout.parts, layout.grids, strict=True)
        if len(grid.features) > 1
    }


def show_value(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(show_value, value))
    if isinstance(value, float):
        large = 1e5 <= abs(value) < 1e15
        return f"{value:.2f}".rstrip("0").rstrip(".") if large else f"{value:.7g}"
    return "(missing)" if value is None else str(value)
