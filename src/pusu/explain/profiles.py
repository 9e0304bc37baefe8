"""A model as a whole, from its own counts: what each term's values mean, and which matter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from pusu.classic import Ordered
from pusu.core.fitted import Fitted
from pusu.core.grids import Axis, Bins, GridLayout, Levels
from pusu.core.schema import Schema
from pusu.core.terms import Lookup
from pusu.explain.evidence import RULED_OUT, against_typical, log_baseline
from pusu.explain.telling import token_table
from pusu.explain.values import date_of_days
from pusu.kernels.arrays import Floats, divide_or_zero, log_or_minus_infinity, softmax

MISSING = "(missing)"


@dataclass(frozen=True)
class Scale:
    """The cells of one feature.

    Where there are `edges`, cell i is from edges[i - 1] to edges[i], the first and the last being
    open, and a cell after those is for missing. The edges of a date are days since 1970.
    """

    feature: str
    labels: Sequence[str]
    edges: Floats | None = None
    is_date: bool = False


@dataclass(frozen=True)
class Profile:
    """A pair's cell is first * len(second.labels) + second. Words have no scale: their cells are
    the average text of each class."""

    name: str
    kind: Literal["number", "category", "pair", "words"]
    scales: tuple[Scale, ...]
    shares: Floats = field(repr=False)  # cells by classes: each class's distribution
    evidence: Floats = field(repr=False)  # cells by classes, against the typical row
    importance: float = 0.0  # how far this alone moves the typical row's probability, on average


def _range_labels(edges: Floats, is_date: bool) -> list[str]:
    ends = [date_of_days(edge) if is_date else f"{edge:.6g}" for edge in edges]
    if not ends:
        return ["any"]
    return [f"< {ends[0]}", *(f"{a} to {b}" for a, b in pairwise(ends)), f"≥ {ends[-1]}"]


def _scale(axis: Axis, schema: Schema) -> Scale:
    if isinstance(axis, Levels):
        return Scale(axis.feature, [*axis.values, *[MISSING] * axis.counts_missing])
    assert isinstance(axis, Bins)
    is_date = schema.column(axis.feature).kind == "date"
    return Scale(axis.feature, [*_range_labels(axis.edges, is_date), MISSING], axis.edges, is_date)


Piece = tuple[str, Any, tuple[Scale, ...], Floats, Floats]  # the shares may be counts


def _of_lookup(term: Lookup, counts: Floats, schema: Schema) -> Iterator[Piece]:
    layout = term.layout
    for part, name in enumerate(layout.parts):
        span = layout.span(part)
        if isinstance(layout, GridLayout):
            scales = tuple(_scale(axis, schema) for axis in layout.grids[part].axes)
        else:
            scales = (Scale(name, list(map(str, range(len(counts[span]))))),)
        kind = "pair" if len(scales) > 1 else "category" if scales[0].edges is None else "number"
        yield name, kind, scales, counts[span], term.table[span]


def _of_ordered(family: Ordered, stats: Any) -> Iterator[Piece]:
    for part, name in enumerate(family.names):
        edges = family.cuts(stats, part)[1:-1]
        shares = family.between(stats, part, np.array([-np.inf, *edges, np.inf]))
        scale = Scale(name, _range_labels(edges, False), edges)
        yield name, "number", (scale,), shares, log_or_minus_infinity(np.maximum(shares, 0))


def _pieces(fitted: Fitted) -> Iterator[Piece]:
    for (family, stats), term in zip(fitted.parts, fitted.terms, strict=True):
        if (tokens := token_table(family, stats, term, fitted.summary.weights)) is not None:
            average = tokens.rates.T @ np.maximum(tokens.evidence, RULED_OUT)
            yield tokens.name, "words", (), np.eye(len(average)), average
        elif isinstance(term, Lookup):
            yield from _of_lookup(term, stats.on(term.layout), fitted.schema)
        elif isinstance(family, Ordered):
            yield from _of_ordered(family, stats)


def profiles_of(fitted: Fitted) -> list[Profile]:
    """The most important first."""
    baseline, weights = log_baseline(fitted), fitted.summary.weights
    found = []
    for name, kind, scales, counts, raw in _pieces(fitted):
        shares, evidence = (
            divide_or_zero(counts, counts.sum(axis=0)),
            against_typical(raw, baseline),
        )
        moved = np.abs(softmax(baseline + evidence) - np.exp(baseline)).sum(axis=1) / 2
        importance = float((shares @ weights) @ moved / weights.sum())
        found.append(Profile(name, kind, scales, shares, evidence, round(importance, 12)))
    return sorted(found, key=lambda profile: -profile.importance)
