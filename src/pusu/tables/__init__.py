"""Frames and files as typed batches, and predictions as files."""

from pusu.tables.batches import read_batch
from pusu.tables.frames import as_table
from pusu.tables.inference import infer_schema
from pusu.tables.labels import as_labels, check_labels, raw_labels, settle_labels
from pusu.tables.options import ReadOptions
from pusu.tables.output import Writer, open_writer
from pusu.tables.rows import RowReader
from pusu.tables.source import Source, open_source
from pusu.tables.table import Table
from pusu.tables.tally import Tally
from pusu.tables.weights import as_weights, read_weights

__all__ = [
    "ReadOptions",
    "RowReader",
    "Source",
    "Table",
    "Tally",
    "Writer",
    "as_labels",
    "as_table",
    "as_weights",
    "check_labels",
    "infer_schema",
    "open_source",
    "open_writer",
    "raw_labels",
    "read_batch",
    "read_weights",
    "settle_labels",
]
