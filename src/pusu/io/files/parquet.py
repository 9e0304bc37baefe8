"""Parquet, a slice of rows at a time."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl

from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.names import check_names
from pusu.io.places import Places
from pusu.io.series import as_cells
from pusu.io.table import Origin, Table

SLICE_BYTES = 128 << 20  # a row group that two slices share is decoded twice
_PROBE_ROWS = 1000


class ParquetReader(Reader):
    def __init__(self, file: File) -> None:
        self.file = file
        with self._scan() as frame:
            self.names = tuple(frame.collect_schema().names())
            self.rows: int = frame.select(pl.len()).collect().item()
        check_names(self.names, file.name)

    @property
    def divisible(self) -> bool:
        return True

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        # A scan of its own for each slice, so that the pages it mapped are let go.
        try:
            with self.file.guard():
                yield pl.scan_parquet(self.file.path, glob=False, hive_partitioning=False)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise self.file.damaged("Parquet", error) from None

    def _slice(self, names: list[str], start: int, rows: int) -> Table:
        with self._scan() as scan:
            # By position, because Polars reads some names as patterns.
            chosen = pl.nth([self.names.index(name) for name in names] or [0])
            frame = scan.select(chosen).slice(start, rows).collect()
        columns = {name: as_cells(frame.get_column(name)) for name in names}
        places = Places(range(start + 1, start + frame.height + 1), (f"{self.file.name}, row",))
        return Table(tuple(names), columns, places, Origin(self.file.name, self.file.options))

    def read(self, request: ReadRequest) -> Iterator[Piece]:
        wanted = set(request.names)
        names = [name for name in self.names if name in wanted]
        start, stop = (round(share * self.rows) for share in request.share)
        rows = _PROBE_ROWS
        table = self._slice(names, start, min(rows, stop - start)) if stop - start > rows else None
        while start < stop:
            if table is not None:
                rows = max(SLICE_BYTES * table.rows // max(table.nbytes, 8 * table.rows), 1)
            # A short last slice would hold too few cells to settle what is ambiguous.
            rows = stop - start if stop - start < 1.25 * rows else rows
            table = self._slice(names, start, rows)
            start += rows
            yield table, start / self.rows
