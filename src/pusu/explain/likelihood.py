"""One column's probability or density in each class of a classic model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from pusu.classic import Ordered
from pusu.core.batch import Batch
from pusu.core.family import Family
from pusu.core.fitted import Fitted
from pusu.core.schema import Schema
from pusu.core.terms import Term, WordPresence
from pusu.errors import DataError
from pusu.io import as_table
from pusu.io.names import find_name
from pusu.kernels.arrays import Floats
from pusu.preprocessing import read_batch


def _parts_of(fitted: Fitted, column: str) -> Iterator[tuple[Family, Any, Term, int]]:
    features = [feature.name for feature in fitted.schema.column(column).features]
    for (family, stats), term in zip(fitted.parts, fitted.terms, strict=True):
        yield from ((family, stats, term, at) for at, n in enumerate(term.parts) if n in features)


def _batch_with(schema: Schema, column: str, value: Any) -> Batch:
    """One row, in which the other cells are ones that any distribution can read."""
    others = {c.name: [1.0 if c.kind == "number" else None] for c in schema.columns}
    return read_batch(as_table(others | {column: [value]}), replace(schema, named=True))


def likelihood(fitted: Fitted, column: str, value: Any, between: Any) -> Floats:
    if fitted.tuning is not None:
        raise DataError(
            "a tuned model weighs evidence and has no likelihoods. Use `explain`, or train a "
            "classic model."
        )
    if (value is None) == (between is None):
        raise DataError("give either a value or between=(low, high), and not both.")
    column = find_name(column, fitted.schema.names, where="the model")
    parts = list(_parts_of(fitted, column))
    if not parts:
        raise DataError(f"column {column!r} is ignored, so it has no likelihood.")
    if between is not None:
        family, stats, _, part = parts[0]
        return _of_interval(family, stats, part, column, between)
    batch = _batch_with(fitted.schema, column, value)
    logs = np.sum([_log_of(*part, batch) for part in parts], axis=0)
    return np.exp(logs)


def _log_of(family: Any, stats: Any, term: Term, part: int, batch: Batch) -> Floats:
    name = term.parts[part]
    value = batch.value(name, 0)
    if value is None or value == "" or value != value:
        raise DataError(f"that value is missing or unreadable in column {name!r}.")
    if family.kind == "text":
        bag = family.source.bag(batch)
        counts = stats.counts_of(bag.keys)
        seen = bool(len(counts)) and counts.any(axis=1).all()
        if seen and isinstance(term, WordPresence):  # of these words, whatever the others do
            return term.logs(counts)[0].sum(axis=0)
    else:
        seen = bool(family.working(stats, part, value))
    if not seen:
        raise DataError(
            f"column {name!r} never held {value!r} in training, so it has no likelihood: "
            "prediction leaves that factor out."
        )
    return term.evidence(batch, exact=True)[0, part]


def _of_interval(family: Family, stats: Any, part: int, column: str, between: Any) -> Floats:
    if not isinstance(family, Ordered):
        raise DataError(f"column {column!r} has no distribution over numbers, so give a value.")
    try:
        low, high = map(float, between)
    except (TypeError, ValueError):
        raise DataError(f"between must be two numbers, (low, high), not {between!r}.") from None
    if not low <= high:
        raise DataError(f"between must run from low to high, but it is {between!r}.")
    cuts = np.array([np.ceil(low) - 0.5 if family.whole else low, high])
    return family.between(stats, part, cuts)[0]
