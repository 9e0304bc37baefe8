"""Excel workbooks. A sheet is read whole, which its limit on size makes safe."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from pusu.errors import DataError
from pusu.limits import MAX_WORKBOOK_BYTES
from pusu.tables.cells import Cells
from pusu.tables.conventions import proven_conventions
from pusu.tables.files.file import File, Piece, Reader, Request
from pusu.tables.files.header import announce_titles, column_names, find_header
from pusu.tables.names import match_names
from pusu.tables.places import Places
from pusu.tables.series import as_cells
from pusu.tables.table import Origin, Table
from pusu.tables.wording import counted, listed, shown

_HEAD_ROWS = 200


class ExcelReader(Reader):
    def __init__(self, file: File) -> None:
        self.file = file
        self._table: Table | None = None
        self.names = tuple(self._loaded().names)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_table": None}

    def read(self, request: Request) -> Iterator[Piece]:
        table, self._table = self._loaded(), None  # or many workbooks would stay in memory
        wanted = set(request.names)
        if table.rows:
            yield table.select([name for name in table.names if name in wanted]), 1.0

    def _loaded(self) -> Table:
        if self._table is None:
            with self._guard():
                self._check_size()
                self._table = self._load(fastexcel.read_excel(self.file.path.read_bytes()))
        return self._table

    @contextmanager
    def _guard(self) -> Iterator[None]:
        try:
            with self.file.guard():
                yield
        except (fastexcel.FastExcelError, zipfile.BadZipFile, NotImplementedError) as error:
            raise self.file.damaged("an Excel workbook", error) from None

    def _check_size(self) -> None:
        size = self.file.size
        if self.file.magic().startswith(b"PK"):
            with zipfile.ZipFile(self.file.path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        if size > MAX_WORKBOOK_BYTES:
            raise DataError(
                f"{self.file.name} unpacks to {size >> 20:,} MB, but the limit for a workbook is "
                f"{MAX_WORKBOOK_BYTES >> 20:,} MB. Save the sheet as CSV."
            )

    def _choose_sheet(self, book: Any) -> str:
        names, asked = list[str](book.sheet_names), self.file.options.sheet
        if asked is None:
            for name in names:
                sheet = book.load_sheet(name, header_row=None, n_rows=2)
                if sheet.total_height > 1 and sheet.visible == "visible":
                    break
            else:
                name = names[0]
            if len(names) > 1:
                self.file.tell(
                    "sheet", f"read the sheet {name!r} of {listed(names)}. --sheet chooses another."
                )
            return name
        if isinstance(asked, str) and (found := match_names([asked], names)):
            return found[asked]
        if str(asked).isdecimal() and 1 <= int(asked) <= len(names):
            return names[int(asked) - 1]
        raise DataError(
            f"{self.file.name} has no sheet {shown(asked)}. Its sheets are {listed(names, 20)}."
        )

    def _load(self, book: Any) -> Table:
        sheet = self._choose_sheet(book)

        def load(skip: int, **settings: Any) -> pl.DataFrame:
            return book.load_sheet(sheet, header_row=None, skip_rows=skip, **settings).to_polars()

        texts = load(0, dtypes="string")
        rows = [[cell or "" for cell in row] for row in texts.head(_HEAD_ROWS).rows()]
        at = find_header(rows, self.file)
        announce_titles(rows, at, self.file)
        texts = texts[at + 1 :]
        filled = [(cells.str.strip_chars() != "").fill_null(False).to_numpy() for cells in texts]
        used = [["x" if flags.any() else "" for flags in filled]]
        names = column_names(rows[at], used, self.file, f"{self.file.name}, row {at + 1}")

        typed = load(at + 1, schema_sample_rows=None) if texts.height else texts
        columns = {
            name: _cells(typed.to_series(position), texts.to_series(position))
            for position, name in enumerate(names)
            if name is not None
        }
        worded = [typed.to_series(p) for p in range(typed.width) if typed.dtypes[p] == pl.String]
        conventions = proven_conventions(w.head(_HEAD_ROWS).drop_nulls().to_list() for w in worded)
        origin = Origin(self.file.name, self.file.options, True, "", *conventions)
        places = Places(range(at + 2, at + 2 + texts.height), (f"{self.file.name}, row",))
        table = Table(tuple(columns), columns, places, origin)
        kept = np.flatnonzero(np.any(filled, axis=0))
        if len(kept) == table.rows:
            return table
        self.file.tell("blanks", f"skipped {counted(table.rows - len(kept), 'blank row')}.")
        return table[kept]


def _cells(typed: pl.Series, texts: pl.Series) -> Cells:
    """A column of one type keeps it. Any other is text, as if the sheet were saved as CSV."""
    if typed.dtype == pl.String or typed.dtype == pl.Null:
        return texts
    if typed.dtype.is_float():
        whole = (typed == typed.floor()).all() and (typed.abs() < 2**53).all()
        typed = typed.cast(pl.Int64) if whole else typed
    if typed.null_count() > texts.null_count():  # words such as NA were dropped
        return typed.cast(pl.String).fill_null(texts) if typed.dtype.is_numeric() else texts
    return as_cells(typed)
