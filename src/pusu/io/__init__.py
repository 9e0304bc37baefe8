"""Files and frames as tables of raw cells, and predictions as files."""

from typing import TYPE_CHECKING

from pusu.core.exports import on_first_use
from pusu.io.options import ReadOptions
from pusu.io.table import Table

if TYPE_CHECKING:
    from pusu.io.frames import as_table, is_dask_frame
    from pusu.io.output import Writer, open_writer
    from pusu.io.source import Source, open_source
else:
    __getattr__ = on_first_use(
        __name__,
        {
            "frames": ["as_table", "is_dask_frame"],
            "output": ["Writer", "open_writer"],
            "source": ["Source", "open_source"],
        },
    )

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
