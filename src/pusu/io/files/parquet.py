"""Parquet and Feather, a slice of rows at a time."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from pusu.core.wording import listed
from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.names import check_names, match_names
from pusu.io.series import as_cells
from pusu.io.table import Origin, Places, Table

SLICE_BYTES = 128 << 20  # a row group that two slices share is decoded twice
_PROBE_ROWS = 1000


class ColumnarReader(Reader):
    """A folder on the way to the file that is named as `region=eu` is a column too."""

    divisible = True

    def __init__(self, file: File, format_name: str) -> None:
        self.file = file
        self._format = format_name
        with self._scan() as frame:
            self._stored = frame.collect_schema().names()
            self.rows: int = frame.select(pl.len()).collect().item()
            index: list[object] = ["__index_level_0__"]
            if format_name == "Parquet":
                with file.path.open("rb") as stream:
                    index = _saved_index(pl.read_parquet_metadata(stream))
        check_names(self._stored, file.name)
        asked = match_names([file.target, *file.needed], self._stored).values()
        unused = [name for name in self._stored if name in index and name not in asked]
        if named := [name for name in unused if not name.startswith("__")]:
            remedy = "To use it, save the frame after reset_index()."
            file.tell("index", f"left out the saved index {listed(named)}. {remedy}")
        self._partitions: dict[str, str] = {}
        for folder in Path(file.name).parts[:-1]:
            name, _, value = unquote(folder).partition("=")
            if name and value and name not in self._stored:
                self._partitions[name] = value
        self.names = (*(name for name in self._stored if name not in unused), *self._partitions)

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        # A scan of its own for each slice, so that the pages it mapped are let go.
        try:
            with self.file.guard():
                scan = pl.scan_parquet if self._format == "Parquet" else pl.scan_ipc
                yield scan(self.file.path, glob=False, hive_partitioning=False)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise self.file.damaged(self._format, error) from None

    def _slice(self, request: ReadRequest, start: int, rows: int) -> Table:
        names = request.names
        with self._scan() as scan:
            # By position, because Polars reads some names as patterns.
            chosen = [self._stored.index(name) for name in names if name not in self._partitions]
            frame = scan.select(pl.nth(chosen or [0])).slice(start, rows).collect()
        series = {name: _repeated(text, frame.height) for name, text in self._partitions.items()}
        series |= frame.to_dict()
        columns = {name: as_cells(series[name]) for name in names}
        places = Places(range(start + 1, start + frame.height + 1), (f"{self.file.name}, row",))
        origin = Origin(self.file.name, self.file.options)
        return Table(names, columns, places, origin, originals={n: series[n] for n in request.kept})

    def read(self, request: ReadRequest) -> Iterator[Piece]:
        start, stop = (round(share * self.rows) for share in request.share)
        rows = _PROBE_ROWS
        table = self._slice(request, start, rows) if stop - start > rows else None
        while start < stop:
            if table is not None:
                rows = max(SLICE_BYTES * table.rows // max(table.nbytes, 8 * table.rows), 1)
            # A short last slice would hold too few cells to settle what is ambiguous.
            if stop - start < 1.25 * rows:
                rows = stop - start
            table = self._slice(request, start, rows)
            start += rows
            yield table, start / self.rows


def _saved_index(metadata: dict[str, str]) -> list[object]:
    """Return the columns that pandas or Dask wrote for a frame's index."""
    try:
        return list(json.loads(metadata["pandas"])["index_columns"])
    except (LookupError, TypeError, ValueError):
        return []


def _repeated(text: str, rows: int) -> pl.Series:
    value = int(text) if re.fullmatch("0|-?[1-9][0-9]{0,17}", text) else text
    cell = pl.Series([None if text == "__HIVE_DEFAULT_PARTITION__" else value])
    return cell.new_from_index(0, rows)
