"""Which rows are one observation, where no column says so.

Oversampling makes copies of a row, and a survey's weight stands for people who were never asked.
Unless all of such a row is left out together, it predicts itself, and the model learns to be sure
of what it has only memorised. So each becomes a group, and fitting and validation see only groups.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from pusu.core.batch import LabelledBatch, Labels
from pusu.core.fingerprints import (
    ComparableColumns,
    comparable_columns,
    fingerprints,
    row_fingerprints,
)
from pusu.core.sampling import are_repeats
from pusu.errors import notify
from pusu.kernels.arrays import Array, Flags, Indices, Keys
from pusu.training.parsing import RowParser

_MANY_COPIES = 0.025  # as a share of the sample
_UNLIKELY = 0.1  # equal rows expected by chance, below which a repeat is a copy
_MOST_DISPUTED = 0.05  # copies agree on their label, and chance repeats often do not
_FEW_PATTERNS = 30  # so few, each met again and again, are types of row and not single rows
_MANY_PATTERNS = 100  # among so many, chance would leave some that occur just once
_ENOUGH_DISPUTES = 8  # patterns of several labels, to show that a table is one of counts
_SINGLE_SHARE = 0.4  # of the counts that are 1, where many patterns are too rare to be disputed
_FEW_ROWS = 100  # fewer than a survey has
_LARGE_WEIGHT = 10  # more than weights that only balance classes have, on average


def with_groups(rows: LabelledBatch) -> LabelledBatch:
    """Return the rows with their groups, or with none if each unit of weight is an observation."""
    if rows.groups is not None:
        return rows
    is_weighted = bool((rows.labels.row_weights != 1).any())
    # In a single column, a repeat is only a common value.
    may_have_copies = len({*rows.batch.features, *rows.batch.block_names[:2]}) > 1
    if not (is_weighted or may_have_copies):
        return rows
    columns = comparable_columns(rows.batch)
    patterns = fingerprints([*columns.values, *columns.categories], len(rows))
    cells = fingerprints([patterns, rows.labels.codes], len(rows))
    if is_weighted and (
        _is_small_summary(columns, rows.labels) or _is_table_of_counts(patterns, cells, rows.labels)
    ):
        return rows
    copied = np.zeros(len(rows), bool)
    if may_have_copies:
        copied = _are_copies(columns, patterns, cells)
    if not (is_weighted or copied.any()):
        return rows
    return replace(rows, groups=np.where(copied, patterns, rows.keys))


def notify_if_counts_are_doubted(rows: LabelledBatch) -> None:
    """Give notice where weights look like counts, but the labels do not prove that they are."""
    weights = rows.labels.row_weights
    is_summary = len(rows) < _FEW_ROWS and weights.mean() >= _LARGE_WEIGHT and are_repeats(weights)
    if is_summary and rows.groups is None and with_groups(rows).groups is not None:
        notify(
            f"Each of the {len(rows)} weighted rows is taken for one observation, as in a survey. "
            "If the weights are counts, repeat each row that many times in place of its weight."
        )


def later_rows_of_groups(rows: LabelledBatch) -> int:
    """Return how many rows are in a group that an earlier row is in."""
    if rows.groups is None:
        return 0
    return len(rows) - len(np.unique(rows.groups))


def with_copies_of_all_rows(
    parser: RowParser, rows: LabelledBatch
) -> tuple[RowParser, LabelledBatch]:
    """Make a group of each set of equal rows in the whole table, if the sample has many copies.

    Most copies of a sampled row lie outside the sample, where only a fold can find them.
    """
    copies = later_rows_of_groups(rows)
    if copies > _MANY_COPIES * len(rows):
        parser = replace(parser, copies_are_groups=True)
        rows = replace(rows, groups=row_fingerprints(rows.batch))
    elif copies:  # too few to matter, but a weighted row stays a group of its own
        is_weighted = rows.labels.weights is not None
        rows = replace(rows, groups=rows.keys if is_weighted else None)
    return parser, rows


def _equals(column: Array) -> Indices:
    """Return, for each row, how many rows have its value."""
    _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    return counts[places]


def _is_small_summary(columns: ComparableColumns, labels: Labels) -> bool:
    """Return whether a few heavy rows cover much of the grid of their values, as no survey does."""
    weights = labels.row_weights
    if len(weights) >= _FEW_PATTERNS or weights.min() <= 2 or not are_repeats(weights):
        return False
    grid = math.prod(len(np.unique(column)) for column in (*columns.values, *columns.categories))
    return grid <= 2 * len(weights)


def _is_table_of_counts(patterns: Keys, cells: Keys, labels: Labels) -> bool:
    """Return whether equal rows come under different labels, but never twice under one.

    Rows that are equal by chance would agree about as often as they differ. A survey without its
    duplicates does not, so most of the weight must be disputed, or else many counts be of one row.
    """
    weights = labels.row_weights
    if not are_repeats(weights) or (_equals(cells) > 1).any():
        return False
    disputed = _equals(patterns) > 1
    if weights[disputed].sum() >= weights.sum() / 2:
        return True
    is_sparse_table = (weights == 1).mean() >= _SINGLE_SHARE
    return bool(is_sparse_table) and len(np.unique(patterns[disputed])) >= _ENOUGH_DISPUTES


def _are_copies(columns: ComparableColumns, patterns: Keys, cells: Keys) -> Flags:
    """Flag the rows whose repeats, label and all, chance cannot explain."""
    _, firsts, places, counts = np.unique(
        cells, return_index=True, return_inverse=True, return_counts=True
    )
    repeated = counts > 1
    is_table_of_types = len(firsts) < _FEW_PATTERNS and counts.min() > 2
    if is_table_of_types or not repeated.any():
        return np.zeros(len(cells), bool)
    disputed = _equals(patterns[firsts]) > 1

    # How many rows would equal each distinct one, if the columns were independent.
    expected = np.full(len(firsts), float(len(firsts)))
    for column in columns.values:
        expected *= (_equals(column[firsts]) - 1) / len(firsts)
    # A category of its own names a thing, such as a product, which is bound to come again.
    names_a_thing = np.zeros(len(firsts), bool)
    for column in columns.categories:
        others = _equals(column[firsts]) - 1
        expected *= others / len(firsts)
        names_a_thing |= others == 0
    copies = repeated & (expected < _UNLIKELY)
    most_disputed = _MOST_DISPUTED
    if repeated.all() and len(firsts) >= _MANY_PATTERNS:
        copies = repeated
        most_disputed = 0.5
    often_disputed = disputed[copies].sum() > most_disputed * copies.sum()
    mostly_things = names_a_thing[copies].sum() > copies.sum() / 2
    return copies[places] & (not often_disputed and not mostly_things)
