"""A model as a whole, from its own counts: what each term's values mean, and which matter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.grids import Scale
from pusu.core.terms import Tabulation
from pusu.explain.evidence import against_typical, distinct_names, log_baseline
from pusu.kernels.arrays import Floats, divide_or_zero, softmax


@dataclass(frozen=True)
class Profile:
    """One term. Its bins cross its scales in C order; words have no scale, and a bin per class."""

    name: str
    features: Sequence[str]
    scales: tuple[Scale, ...]
    shares: Floats = field(repr=False)  # bins by classes: each class's distribution
    evidence: Floats = field(repr=False)  # bins by classes, against the typical row
    importance: float  # how far this alone moves the typical row's probability, on average
    errors: Callable[[], Floats] | None = field(default=None, repr=False)  # of `evidence`

    @property
    def kind(self) -> Literal["words", "column", "interaction"]:
        if not self.scales:
            return "words"
        return "column" if len(self.scales) == 1 else "interaction"


def tabulations_of(fitted: Fitted) -> list[Tabulation]:
    """Return every term over all its values, each under a name of its own."""
    tables = [
        table
        for (family, stats), term in zip(fitted.parts, fitted.terms, strict=True)
        for table in family.tabulate(stats, term, fitted.summary.weights)
    ]
    names = distinct_names([(table.name, table.features) for table in tables], fitted.schema)
    return [table._replace(name=name) for table, name in zip(tables, names, strict=True)]


def _moved(evidence: Floats, baseline: Floats) -> Floats:
    """Return how far each row of evidence moves the typical row's probabilities."""
    return np.abs(softmax(baseline + evidence) - np.exp(baseline)).sum(axis=1) / 2


def _profile(table: Tabulation, fitted: Fitted) -> Profile:
    baseline = log_baseline(fitted)
    weights = fitted.summary.weights
    shares = divide_or_zero(table.counts, table.counts.sum(axis=0))
    evidence = against_typical(table.evidence, baseline)
    bin_shares = shares @ weights / weights.sum()
    importance = round(float(bin_shares @ _moved(evidence, baseline)), 12)  # noise becomes 0
    scales = tuple(axis.describe(fitted.schema) for axis in table.axes)
    return Profile(table.name, table.features, scales, shares, evidence, importance, table.errors)


def profiles_of(fitted: Fitted) -> list[Profile]:
    """Return a profile of each term, the most important first."""
    profiles = [_profile(table, fitted) for table in tabulations_of(fitted)]
    return sorted(profiles, key=lambda profile: -profile.importance)


def column_importances(fitted: Fitted) -> Floats:
    """Return each column's share of the terms' importance.

    A term's is divided evenly between its columns, and that of counts by what each one moves.
    """
    schema = fitted.schema
    baseline = log_baseline(fitted)
    totals = dict.fromkeys(schema.names, 0.0)
    for table in tabulations_of(fitted):
        if (tokens := table.tokens) is None or tokens.is_text:
            columns = list(dict.fromkeys(schema.features[name].column for name in table.features))
            sizes = np.ones(len(columns))
        else:
            columns = list(map(tokens.spelling, range(len(tokens.rates))))
            moved = _moved(against_typical(tokens.evidence, baseline), baseline)
            sizes = tokens.rates @ fitted.summary.weights * moved
        shares = divide_or_zero(sizes * _profile(table, fitted).importance, sizes.sum())
        for column, share in zip(columns, shares.tolist(), strict=True):
            totals[column] += share
    importances = np.array(list(totals.values()))
    return divide_or_zero(importances, importances.sum())
