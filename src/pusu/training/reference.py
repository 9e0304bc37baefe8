"""Noting what the sample of training rows shows, for new rows to be held against."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pusu.core.batch import LabelledBatch, Labels
from pusu.core.family import Summary, Tokens
from pusu.core.fitted import Fitted
from pusu.core.fitted.reference import (
    FEW_VALUES,
    ColumnReference,
    Dependence,
    Reference,
    ScoreCounts,
)
from pusu.core.text import Text
from pusu.errors import quietly
from pusu.kernels.arrays import Array, Floats, Indices, divide_or_zero, is_sparse

_MOST_COLUMNS = 500  # a wider table is mostly pixels or words, and each column costs time
_MOST_SCORED = 2000  # rows
_GLANCE = 200  # rows that are enough to see that a number has many values
_CELLS = 10  # into which a column is cut to measure its likeness


def with_reference(fitted: Fitted, rows: LabelledBatch) -> Fitted:
    """Return the `estimated` model with the reference of its sample."""
    weights = rows.labels.row_weights
    dependence = Dependence.of(weights, rows.groups, are_counts=rows.groups is None)
    # Of a row's companions in its group, the sample holds only its own share.
    sampled_share = min(len(rows) / fitted.summary.rows, 1)
    dependence = replace(dependence, shared=dependence.shared / sampled_share)

    columns = _column_references(fitted, rows)
    reference = Reference(columns, dependence, _learned_scores(fitted, rows))
    if np.ptp(weights) > 0:
        families = [family for family in fitted.families if not isinstance(family, Tokens)]
        summary = Summary.of(families, rows.batch, Labels(rows.labels.codes, rows.labels.classes))
        parts = tuple(zip(families, summary.stats, strict=True))
        reference = replace(reference, unweighted_classes=summary.weights, unweighted=parts)
    return replace(fitted, reference=reference)


def with_more_rows(fitted: Fitted, read: Callable[[], LabelledBatch]) -> Fitted:
    """Return the model with the extremes and the values of more rows' numbers in its reference."""
    if fitted.reference is None:
        return fitted
    extents = {
        name: _extent(read().batch.number(name))
        for name in fitted.reference.columns
        if fitted.schema.column(name).kind == "number"
    }
    return replace(fitted, reference=fitted.reference.widened(extents))


def _column_references(fitted: Fitted, rows: LabelledBatch) -> dict[str, ColumnReference]:
    if len(fitted.schema.names) > _MOST_COLUMNS or is_sparse(rows.batch.block):
        return {}
    batch = rows.batch
    weights = rows.labels.row_weights
    # With groups or weights, a value's count does not say how many observations held it.
    is_plain = rows.groups is None and rows.labels.weights is None
    groups = np.arange(len(rows))
    if rows.groups is not None:
        groups = np.unique(rows.groups, return_inverse=True)[1]

    references = {}
    for column in fitted.schema.columns:
        reference = ColumnReference()
        if column.kind == "category" and not is_plain:
            codes = batch.category(column.name).codes
            cells = _cells_of_categories(codes)
            filled = codes >= 0
            novelty = _novelty(codes[filled], groups[filled], weights[filled])
            reference = ColumnReference(novelty=novelty)
        elif column.kind in ("number", "date"):
            numbers = batch.number(column.name)
            if column.kind == "number":
                reference = _extent(numbers)
            if reference.values:
                filled = ~np.isnan(numbers)
                places = np.searchsorted(reference.values, numbers[filled])
                novelty = _novelty(places, groups[filled], weights[filled])
                reference = replace(reference, novelty=novelty)
            if rows.groups is not None:
                cells = _cells_of_numbers(numbers)
        else:
            continue
        if rows.groups is not None:
            reference = replace(reference, likeness=_likeness(cells, groups, weights))
        references[column.name] = reference

    for family in fitted.families:
        if isinstance(family, Tokens) and isinstance(family.source, Text) and not is_plain:
            bag = family.source.bag(batch)
            row_of_token = bag.row_of_each
            novelty = _novelty(bag.ids, groups[row_of_token], weights[row_of_token])
            references[family.source.name] = ColumnReference(novelty=novelty)
    return references


def _extent(numbers: Floats) -> ColumnReference:
    """Return the extremes of some numbers, and their distinct values if those are few."""
    low = float(np.fmin.reduce(numbers, initial=math.inf))
    high = float(np.fmax.reduce(numbers, initial=-math.inf))
    values = None
    if len(np.unique(numbers[:_GLANCE])) <= FEW_VALUES + 1:  # and NaN
        distinct = np.unique(numbers[~np.isnan(numbers)])
        if len(distinct) <= FEW_VALUES:
            values = tuple(distinct.tolist())
    return ColumnReference(-_rounded_up(-low), _rounded_up(high), values)


def _rounded_up(number: float) -> float:
    """Round up to two digits, since an extreme value may be one person's."""
    if not 1e-300 < abs(number) < 1e300:
        return number
    step = 10.0 ** (math.floor(math.log10(abs(number))) - 1)
    return math.ceil(number / step) * step


def _novelty(codes: Array, groups: Indices, weights: Floats) -> float:
    """Return the share of values that only one group holds.

    That is the share of a new group's values that training has not met (Good and Turing).
    """
    if not len(codes):
        return 0.0
    some_holder = np.zeros(codes.max() + 1, np.int64)
    some_holder[codes] = groups
    is_shared = np.zeros(len(some_holder), bool)
    is_shared[codes[groups != some_holder[codes]]] = True
    return float(weights[~is_shared[codes]].sum() / weights.sum())


def _cells_of_numbers(numbers: Floats) -> Indices:
    """Return each number's tenth. Blanks have a cell of their own."""
    filled = ~np.isnan(numbers)
    cells = np.full(len(numbers), _CELLS)
    if filled.any():
        ordered = np.sort(numbers[filled])
        cells[filled] = np.searchsorted(ordered, numbers[filled]) * _CELLS // len(ordered)
    return cells


def _cells_of_categories(codes: Array) -> Indices:
    """Return a cell for each of the commonest categories, and one for all the others."""
    ranks = np.argsort(np.argsort(-np.bincount(codes + 1), kind="stable"))
    return np.minimum(ranks[codes + 1], _CELLS)


def _likeness(cells: Indices, groups: Indices, weights: Floats) -> float:
    """Return the highest correlation between two rows of one group, of any score of their cells.

    It is the second eigenvalue of the normalised table of pairs; the first is always 1.
    """
    size = _CELLS + 1
    by_group = np.bincount(groups * size + cells, weights, (groups.max() + 1) * size)
    by_group = by_group.reshape(-1, size)
    pairs = by_group.T @ by_group - np.diag(np.bincount(cells, weights**2, size))
    totals = pairs.sum(axis=1)
    if not totals.max() > 1e-9 * (weights @ weights):  # each row is a group of its own
        return 1.0
    scale = divide_or_zero(1.0, np.sqrt(totals.clip(0)))
    eigenvalues = np.linalg.eigvalsh(pairs * np.outer(scale, scale))
    return float(eigenvalues[-2].clip(0, 1))


def _learned_scores(fitted: Fitted, rows: LabelledBatch) -> tuple[ScoreCounts, ...]:
    """Count the scores of rows that were learned, of which a model is surer than of new ones."""
    if fitted.score_counts is None or fitted.score_counts.classes != fitted.classes:
        return ()
    most = min(_MOST_SCORED, max((1 << 19) // len(fitted.classes), 100))
    if len(rows) > most:
        rows = rows[np.sort(np.argsort(rows.keys)[:most])]
    with quietly():
        probabilities = fitted.without_priors().probabilities(rows.batch)
    weights = rows.labels.row_weights
    weightings = [weights]
    if np.ptp(weights) > 0:
        weightings.append(np.ones(len(rows)))
    return tuple(ScoreCounts.of(fitted.classes, probabilities, each) for each in weightings)
