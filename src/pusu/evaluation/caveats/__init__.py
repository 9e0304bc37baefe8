"""Checks that need no option: reasons why a model's figures may not hold on new rows."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.fitted import Fitted, ModelSpec
from pusu.core.fitted.assessment import Caveat
from pusu.core.schema import Schema
from pusu.errors import PusuError
from pusu.evaluation.caveats.columns import CheckedColumn, columns_of, raw_column
from pusu.evaluation.caveats.decay import find_decay
from pusu.evaluation.caveats.groups import find_near_copies, find_repeating_id
from pusu.evaluation.caveats.leaks import find_leaks
from pusu.evaluation.splits import Fold, fit_fold, losses_of
from pusu.io import Table
from pusu.kernels.arrays import Array, Codes, Floats, Indices


def find_caveats(
    spec: ModelSpec,
    rows: LabelledBatch,
    table: Table,
    out_of_fold: Floats | None,
    holdout: tuple[Fitted, LabelledBatch] | None = None,
    sampled_share: float = 1.0,
) -> tuple[Caveat, ...]:
    """Check the rows of a validation, whose raw cells are `table`.

    `out_of_fold` is each row's Brier score in cross-validation, if every row has one.
    `holdout` is a large table's model, with rows that it has not seen. The rows are
    `sampled_share` of the table's.
    """
    if table.sparse:
        return ()
    chosen = _one_of_each(rows.keys)
    columns = [column[chosen] for column in columns_of(spec.schema, rows.batch, table)]
    codes = rows.labels.codes[chosen]
    if out_of_fold is not None:
        out_of_fold = out_of_fold[chosen]
    caveats = []

    def losses(fold: Fold) -> Floats:
        return losses_of(fit_fold(spec, rows[chosen[fold.train]]), rows, chosen[fold.test])

    groups: Array | None = None if rows.groups is None else rows.groups[chosen]
    if spec.settings.group is None:
        # A text, such as a mail's sender, comes again in later rows just as a split by time has it.
        ids = [c for c in columns if c.kind != "text" or spec.settings.time is None]
        ids = [c for c in ids if c.kind != "tags"]  # equal sets share labels by their tags
        if repeating := find_repeating_id(ids, codes, sampled_share):
            caveats.append(repeating.caveat)
            groups = repeating.column.levels
        elif near := find_near_copies(columns, codes, losses, out_of_fold):
            caveats.append(near)
    if spec.settings.time is None and (decay := find_decay(columns, losses, out_of_fold, holdout)):
        caveats.append(decay)
    return *caveats, *_leaks(spec, columns, codes, groups)


def find_leaks_in(spec: ModelSpec, rows: LabelledBatch) -> tuple[Caveat, ...]:
    """Check rows that a model is evaluated on, where no split can be at fault."""
    chosen = _one_of_each(rows.keys)
    columns = [column[chosen] for column in columns_of(spec.schema, rows.batch)]
    codes = rows.labels.codes[chosen]
    repeating = find_repeating_id(columns, codes)
    groups = repeating.column.levels if repeating else None
    return tuple(_leaks(spec, columns, codes, groups))


def name_of_groups(
    schema: Schema, rows: LabelledBatch, table: Table, others: Sequence[str]
) -> str | None:
    """Return the column whose equal values mark rows that belong together, if there is one.

    The candidates are the model's columns, and the `others` of the raw `table`.
    """
    chosen = _one_of_each(rows.keys)
    chosen = chosen[rows.labels.codes[chosen] >= 0]
    columns = columns_of(schema, rows.batch)
    for name in others:
        with suppress(PusuError):  # a column of lists, say, names no customer
            columns.append(raw_column(table, name))
    repeating = find_repeating_id([column[chosen] for column in columns], rows.labels.codes[chosen])
    return repeating.column.name if repeating else None


def _one_of_each(keys: Array) -> Indices:
    """Return the first row of each key, in the order of the keys."""
    return np.unique(keys, return_index=True)[1]


def _independent_rows(groups: Array, codes: Codes) -> Indices:
    """Return the first 1 / ρ rows of each group, where ρ is the labels' correlation within groups.

    A group is worth no more rows than that (Kish 1965). Among the rows of a customer who has one
    label, any constant column would seem to give it away. A hospital's rows can all be kept.
    """
    order = np.argsort(groups, kind="stable")
    shares = np.bincount(codes) / len(codes)
    ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    differs = (codes[order] != np.roll(codes[order], 1))[ranks > 0]
    correlation = 1 - differs.mean() / (1 - shares @ shares) if differs.any() else 1
    return np.sort(order[(ranks + 0.5) * correlation < 1])


def _leaks(
    spec: ModelSpec, columns: list[CheckedColumn], codes: Codes, groups: Array | None
) -> list[Caveat]:
    if groups is not None:
        chosen = _independent_rows(groups, codes)
        columns = [column[chosen] for column in columns]
        codes = codes[chosen]
    return find_leaks(columns, codes, spec.classes)
