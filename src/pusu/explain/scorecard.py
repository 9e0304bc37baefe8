"""A model as a table of points, from which a person can score a row by hand."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise, product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.grids import Axis, Bins, Contrast, Cross, Levels, Values
from pusu.core.grids.scale import MISSING
from pusu.core.parsing.dates import days_of
from pusu.core.points import PointScale
from pusu.core.schema import Schema
from pusu.core.terms import Lookup
from pusu.core.wording import listed
from pusu.errors import DataError
from pusu.explain.profiles import tabulations_of
from pusu.kernels.arrays import Floats, divide_or_zero
from pusu.preprocessing.diagnostics import kind_flag

if TYPE_CHECKING:
    import polars as pl

BASELINE = "(baseline)"
_MARKS = ',"×'  # that part the values in a label


class _Section(NamedTuple):
    """The lines of one term. The arrays are bins by classes."""

    term: str
    bins: Sequence[str]
    counts: Floats
    evidence: Floats


def obstacle(fitted: Fitted) -> str:
    """Say why the model has no scorecard, or nothing if it has one."""
    texts = [column.name for column in fitted.schema.columns if column.kind in ("text", "tags")]
    if texts:
        ignoring = " ".join(kind_flag(name, "ignore") for name in texts)
        return f"it reads the words of {listed(texts)}. Train it with {ignoring}."
    for term in fitted.terms:
        if not isinstance(term, Lookup):
            return f"it does not cut {listed(term.parts)} into bins. Train a tuned model."
        if np.isinf(term.table).any():
            return "a zero count rules a class out. Train it with an alpha above 0."
    if np.isinf(fitted.baseline).any():
        return "a class has no rows or a prior of 0."
    return ""


def scorecard(fitted: Fitted, scale: PointScale) -> pl.DataFrame:
    """Return a line for the baseline, and one for each bin of each term."""
    import polars as pl

    if reason := obstacle(fitted):
        raise DataError(f"this model has no scorecard: {reason}")
    sections = list(_sections(fitted))
    counts = np.vstack([section.counts for section in sections])
    evidence = np.vstack([section.evidence for section in sections])
    rows = counts.sum(axis=1)
    rates = counts / np.where(rows > 0, rows, np.nan)[:, None]
    if not (rows % 1).any() and rows.max() <= 2**53:
        rows = rows.astype(np.int64)
    columns: dict[str, Any] = {
        "term": [section.term for section in sections for _ in section.bins],
        "bin": [label for section in sections for label in section.bins],
        "rows": rows,
    }
    if len(fitted.classes) == 2:
        event = fitted.classes.index(fitted.event)
        log_odds = evidence[:, event] - evidence[:, 1 - event]
        offsets = np.append(scale.offset, np.zeros(len(rows) - 1))
        columns |= {
            "event_rate": rates[:, event],
            "evidence": log_odds,
            "points": offsets + scale.points(log_odds),
            "information_value": _information_values(fitted, counts),
        }
    else:
        evidence -= evidence.mean(axis=1, keepdims=True)
        for at, label in enumerate(fitted.classes):
            columns[f"rate_{label}"] = rates[:, at]
        for at, label in enumerate(fitted.classes):
            columns[f"evidence_{label}"] = evidence[:, at]
    return pl.DataFrame(columns).fill_nan(None)


def _information_values(fitted: Fitted, counts: Floats) -> Floats:
    """Return (p - q) ln(p / q) for each bin, where p and q are its shares of the two classes.

    A bin that holds one class alone is given half a row of the other.
    """
    weights = fitted.summary.weights
    half_row = weights.sum() / fitted.summary.rows / 2
    p, q = divide_or_zero(np.where(counts > 0, counts, half_row), weights).T
    with np.errstate(all="ignore"):
        return np.where(counts.any(axis=1), (p - q) * np.log(p / q), 0)


def _sections(fitted: Fitted) -> Iterator[_Section]:
    weights = fitted.summary.weights
    yield _Section(BASELINE, ["every row"], weights[None], fitted.baseline[None])
    gaps = fitted.gaps
    for table in tabulations_of(fitted):
        labels = [_labels(axis, fitted.schema) for axis in table.axes]
        evidence = table.evidence.reshape(*map(len, labels), len(weights)).copy()
        for at, axis in enumerate(table.axes):
            if axis.key in gaps:  # the model averages over the value, which is no sum of points
                labels[at][axis.missing_bin] += ": no score by hand; use pusu predict"
                np.moveaxis(evidence, at, 0)[axis.missing_bin] = np.nan
        bins = [" × ".join(crossing) for crossing in product(*labels)]
        yield _Section(table.name, bins, table.counts, evidence.reshape(table.evidence.shape))

        if label := _label_of_the_rest(table.axes):
            rest = weights - table.counts.sum(axis=0)
            rest[rest < 1e-9 * weights] = 0
            yield _Section(table.name, [label], rest[None], np.zeros((1, len(weights))))


def _label_of_the_rest(axes: Sequence[Axis]) -> str:
    """Return the label for a row that is in none of a term's bins, or nothing if none can be."""
    if any(isinstance(axis, Levels) and not axis.counts_missing for axis in axes):
        return "(other or missing)"
    if not all(isinstance(axis, Bins) for axis in axes):
        return "(other)"
    return ""


def _labels(axis: Axis, schema: Schema, marks: str = _MARKS) -> list[str]:
    """Label each bin with every digit of its edges, so that no value is in doubt."""
    if isinstance(axis, Cross):
        by_side = [
            np.array(_labels(side, schema, _MARKS + "&"), object)[places]
            for side, places in zip(axis.sides, axis.cells.T, strict=True)
        ]
        return [" & ".join(values) for values in zip(*by_side, strict=True)]

    missing = " or ".join([MISSING, *_also_missing(axis, schema, marks)])
    if isinstance(axis, Levels):
        groups = [", ".join(_quoted(value, marks) for value in group) for group in axis.members]
        return groups + [missing] * axis.counts_missing

    write = _moment if axis.form(schema) == "date" else _number
    if isinstance(axis, Values):
        return [*map(write, axis.values.tolist()), missing]
    assert isinstance(axis, Bins)
    ends = ["-inf", *map(write, axis.edges.tolist()), "inf"]
    ranges = [f"[{low}, {high})".replace("[-inf", "(-inf") for low, high in pairwise(ends)]
    return [*ranges, missing, *(f"special: {write(value)}" for value in axis.special)]


def _also_missing(axis: Axis, schema: Schema, marks: str) -> list[str]:
    """Return what else, beside a blank, falls in the bin of missing."""
    if isinstance(axis, Contrast):
        first, second = axis.codes
        if axis.operator == "/":
            second = (*second, 0.0)
        return [
            f"{name} = {_number(code)}"
            for name, codes in zip(axis.features, (first, second), strict=True)
            for code in codes
        ]
    feature = schema.features[axis.feature]
    if feature.part:
        return []
    return [_quoted(marker, marks) for marker in schema.column(feature.column).missing]


def _quoted(value: str, marks: str) -> str:
    """Put a category in quotes where it could be taken for two, or for a label such as (other)."""
    if value.startswith("(") or any(mark in value for mark in marks):
        return json.dumps(value, ensure_ascii=False)
    return value


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def _moment(days: float) -> str:
    """Write the first microsecond at or after so many days since 1970."""
    try:
        moment = datetime(1970, 1, 1) + timedelta(days)
        moment += timedelta(microseconds=days_of(moment) < days)
    except OverflowError:  # an edge beside a filler such as 9999-12-31
        moment = datetime.max if days > 0 else datetime.min
    return moment.isoformat(" ").removesuffix(" 00:00:00")
