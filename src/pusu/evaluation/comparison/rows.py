"""The rows on which classifiers are compared: all, or as many as can be fitted in good time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pusu.core.batch import Batch, LabelledBatch, Labels
from pusu.core.fitted import ModelSpec
from pusu.core.schema import KINDS
from pusu.core.settings import check_settings
from pusu.core.wording import counted, listed
from pusu.errors import DataError
from pusu.evaluation.validation import with_copies_joined
from pusu.kernels.arrays import Codes
from pusu.preprocessing import ParseDiagnostics, infer_schema, read_batch
from pusu.training.data import Data, positions_of
from pusu.training.fitting import draw_sample, settle_classes

MOST_ROWS = 20_000
_FEWEST_ROWS = 10
_SMALLEST_SAMPLE = 1_000
_MOST_CLASSES = 100
# Boosting grows a tree for each class in each round, and each tree reads every cell.
_MOST_ROWS_TIMES_CLASSES = 200_000
_MOST_CELLS_TIMES_CLASSES = 8_000_000


@dataclass(frozen=True)
class ComparedRows:
    spec: ModelSpec
    raw: LabelledBatch
    batch: Batch
    codes: Codes
    total: int  # of labelled rows, sampled or not


def draw_rows(data: Data, columns: Mapping[str, str]) -> ComparedRows:
    for name, kind in columns.items():
        if kind not in KINDS:
            raise DataError(f"column {name!r} cannot be {kind!r}. Choose from {listed(KINDS)}.")
    settings = check_settings(False, {"columns": columns, "random_state": data.seed})
    sample = draw_sample(data)
    table = sample.rows.table
    schema = infer_schema(
        table, target=data.target, weight=None, kinds=columns, quiet=not table.rows
    )
    classes, settled = settle_classes(sample, schema, ())
    if len(classes) > _MOST_CLASSES:
        raise DataError(
            f"{schema.target.name!r} has {len(classes):,} classes, but a comparison takes at most "
            f"{_MOST_CLASSES}: the other classifiers would be too slow. Group the rare ones."
        )
    if not schema.features:
        raise DataError("no column is usable, so there is nothing to compare classifiers on.")
    sample = sample.prepared(schema, settled)
    budget = min(_MOST_ROWS_TIMES_CLASSES, _MOST_CELLS_TIMES_CLASSES // len(schema.features))
    most = min(max(budget // len(classes), _SMALLEST_SAMPLE), MOST_ROWS)
    # Past the bound lie extra rows of rare classes, which would skew the base rate.
    keys = sample.rows.keys
    most = min(most, int(np.count_nonzero(keys <= np.uint64(sample.bound))))
    raw = sample.rows[np.sort(np.argsort(keys)[:most])]
    present = np.unique(raw.coded(positions_of(classes, {}), len(classes)).codes)
    classes = tuple(classes[code] for code in present)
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
    diagnostics = ParseDiagnostics()
    batch = read_batch(raw.table, schema, diagnostics)
    diagnostics.report_training(schema)
    codes = raw.coded(positions_of(classes, {}), len(classes)).codes
    spec = ModelSpec(schema, settings, classes, "O")
    return ComparedRows(
        spec,
        with_copies_joined(LabelledBatch(batch, Labels(codes, len(classes)), raw.keys)),
        batch,
        codes,
        sample.label_counts.rows.total(),
    )
