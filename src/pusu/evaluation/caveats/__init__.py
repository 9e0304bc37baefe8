"""Checks that need no option: reasons why a model's figures may not hold on new rows."""

import numpy as np

from pusu.core.assessment import Caveat
from pusu.core.batch import LabelledBatch
from pusu.core.fitted import ModelSpec
from pusu.errors import quietly
from pusu.evaluation.caveats.columns import CheckedColumn, columns_of
from pusu.evaluation.caveats.groups import find_near_copies, find_repeating_id
from pusu.evaluation.caveats.leaks import find_leaks
from pusu.evaluation.caveats.refitting import find_decay
from pusu.evaluation.splits import Fold, score_rows
from pusu.io import Table
from pusu.kernels.arrays import Array, Codes, Floats, Indices
from pusu.metrics.scores import squared_errors
from pusu.training.fitting import fit_rows


def find_caveats(
    spec: ModelSpec, rows: LabelledBatch, table: Table, out_of_fold: Floats | None
) -> tuple[Caveat, ...]:
    """Check the rows of a validation, whose raw cells are `table`.

    `out_of_fold` is each row's Brier score in cross-validation, if every row has one.
    """
    if table.sparse:
        return ()
    chosen = _one_of_each(rows.keys)
    columns = [column[chosen] for column in columns_of(spec.schema, rows.batch, table)]
    codes, found = rows.labels.codes[chosen], []

    def losses(fold: Fold) -> Floats:
        with quietly():
            scored = score_rows(fit_rows(spec, rows[chosen[fold.train]]), rows, chosen[fold.test])
            return np.concatenate([squared_errors(forecasts) for _, forecasts in scored])

    groups: Array | None = None if rows.groups is None else rows.groups[chosen]
    if spec.settings.group is None:
        if repeating := find_repeating_id(columns, codes):
            found.append(repeating[0])
            groups = repeating[1].levels
        elif near := find_near_copies(columns, codes, losses):
            found.append(near)
    if spec.settings.time is None and (
        decay := find_decay(columns, losses, None if out_of_fold is None else out_of_fold[chosen])
    ):
        found.append(decay)
    return *found, *_leaks(spec, columns, codes, groups)


def find_leaks_in(spec: ModelSpec, rows: LabelledBatch) -> tuple[Caveat, ...]:
    """Check rows that a model is evaluated on, where no split can be at fault."""
    chosen = _one_of_each(rows.keys)
    columns = [column[chosen] for column in columns_of(spec.schema, rows.batch)]
    codes = rows.labels.codes[chosen]
    repeating = find_repeating_id(columns, codes)
    return tuple(_leaks(spec, columns, codes, repeating[1].levels if repeating else None))


def _one_of_each(keys: Array) -> Indices:
    """Return the first row of each key, in the order of the keys."""
    return np.unique(keys, return_index=True)[1]


def _leaks(
    spec: ModelSpec, columns: list[CheckedColumn], codes: Codes, groups: Array | None
) -> list[Caveat]:
    # Among one customer's rows, any constant column would seem to give the label away.
    if groups is not None:
        chosen = np.sort(_one_of_each(groups))
        columns, codes = [column[chosen] for column in columns], codes[chosen]
    return find_leaks(columns, codes, spec.classes)
