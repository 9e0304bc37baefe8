"""Files and frames as tables of raw cells, and predictions as files."""

from pusu.io.frames import as_table, is_dask_frame
from pusu.io.options import ReadOptions
from pusu.io.output import Writer, open_writer
from pusu.io.source import Source, open_source
from pusu.io.table import Table

__all__ = [
    "ReadOptions",
    "Source",
    "Table",
    "Writer",
    "as_table",
    "is_dask_frame",
    "open_source",
    "open_writer",
]
