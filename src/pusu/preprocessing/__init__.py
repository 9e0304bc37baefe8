"""Raw cells as typed batches, and the inference of each column's kind."""

from typing import TYPE_CHECKING

from pusu.core.exports import on_first_use
from pusu.preprocessing.rows import RowReader

if TYPE_CHECKING:
    from pusu.preprocessing.batches import read_batch
    from pusu.preprocessing.diagnostics import ParseDiagnostics
    from pusu.preprocessing.inference import Inferred, infer, infer_columns
    from pusu.preprocessing.labels import as_labels, check_labels, raw_labels, settle_labels
    from pusu.preprocessing.weights import as_weights, read_weights
else:
    __getattr__ = on_first_use(
        __name__,
        {
            "batches": ["read_batch"],
            "diagnostics": ["ParseDiagnostics"],
            "inference": ["Inferred", "infer", "infer_columns"],
            "labels": ["as_labels", "check_labels", "raw_labels", "settle_labels"],
            "weights": ["as_weights", "read_weights"],
        },
    )

__all__ = [
    "Inferred",
    "ParseDiagnostics",
    "RowReader",
    "as_labels",
    "as_weights",
    "check_labels",
    "infer",
    "infer_columns",
    "raw_labels",
    "read_batch",
    "read_weights",
    "settle_labels",
]
