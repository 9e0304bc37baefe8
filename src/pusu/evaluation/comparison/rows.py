"""The rows on which classifiers are compared: all, or as many as can be fitted in good time."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pusu.core.batch import Batch, LabelledBatch
from pusu.core.fitted import ModelSpec
from pusu.core.wording import counted
from pusu.errors import DataError
from pusu.evaluation.splits import Fold, in_folds
from pusu.io import Table
from pusu.kernels.arrays import Codes
from pusu.preprocessing import ParseDiagnostics
from pusu.training.data import Data
from pusu.training.groups import with_groups
from pusu.training.parsing import check_roles
from pusu.training.preparing import Request, prepare

MOST_ROWS = 20_000
_FEWEST_ROWS = 10
_SMALLEST_SAMPLE = 1_000
_MOST_CLASSES = 150
# Boosting grows a tree for each class in each round, and each tree reads every cell.
_MOST_ROWS_TIMES_CLASSES = 200_000
_MOST_CELLS_TIMES_CLASSES = 8_000_000


@dataclass(frozen=True)
class ComparedRows:
    spec: ModelSpec
    labelled: LabelledBatch
    table: Table
    folds: list[Fold]
    total: int  # of labelled rows, sampled or not
    token_counts: dict[str, Any] = field(default_factory=dict)  # of each text, once it is cut

    @property
    def batch(self) -> Batch:
        return self.labelled.batch

    @property
    def codes(self) -> Codes:
        return self.labelled.labels.codes


def draw_rows(data: Data, request: Request) -> ComparedRows:
    parser, sample, _ = prepare(data, request)
    schema, settings, classes, _ = parser.spec
    if len(classes) > _MOST_CLASSES:
        raise DataError(
            f"{schema.target.name!r} has {len(classes):,} classes, but a comparison takes at most "
            f"{_MOST_CLASSES}: the other classifiers would be too slow. Group the rare ones."
        )
    if not schema.features:
        raise DataError("no column is usable, so there is nothing to compare classifiers on.")
    budget = min(_MOST_ROWS_TIMES_CLASSES, _MOST_CELLS_TIMES_CLASSES // len(schema.features))
    most = min(max(budget // len(classes), _SMALLEST_SAMPLE), MOST_ROWS)
    # Past the bound lie extra rows of rare classes, which would skew the base rate.
    keys = sample.rows.keys
    most = min(most, int(np.count_nonzero(keys <= np.uint64(sample.bound))))
    raw = sample.rows[np.sort(np.argsort(keys)[:most])]
    diagnostics = ParseDiagnostics()
    rows = parser(raw, diagnostics)
    present = rows.labels.totals > 0
    classes = tuple(classes[code] for code in np.flatnonzero(present))
    if len(raw) < _FEWEST_ROWS:
        raise DataError(
            f"the table has {counted(len(raw), 'labelled row')}, but a comparison needs at least "
            f"{_FEWEST_ROWS}."
        )
    if len(classes) < 2:
        raise DataError(
            f"{schema.target.name!r} is {classes[0]!r} in all {len(raw):,} rows to be compared, "
            "but a comparison needs two classes or more."
        )
    diagnostics.report_training(schema)
    spec = parser.spec._replace(classes=classes)
    check_roles(spec, rows)
    rows = with_groups(replace(rows, labels=rows.labels.among(present)))
    rows, _, folds = in_folds(rows, settings)
    if not folds:
        raise DataError("the rows are all copies of one, so there is nothing to compare on.")
    return ComparedRows(spec, rows, raw.table, folds, sample.label_counts.rows.total())
