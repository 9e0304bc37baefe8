"""Excel workbooks. A sheet is read whole, which its limit on size makes safe."""

from __future__ import annotations

import logging
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import fastexcel
import numpy as np
import polars as pl

from pusu.core.limits import MAX_WORKBOOK_BYTES
from pusu.core.wording import counted, listed, shown
from pusu.errors import DataError
from pusu.io.cells import Cells, encode, objects
from pusu.io.conventions import proven_conventions
from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.files.header import announce_titles, column_names, find_header
from pusu.io.names import match_names
from pusu.io.places import Places
from pusu.io.series import as_cells
from pusu.io.table import Origin, Table

_HEAD_ROWS = 200

# Or Python would print fastexcel's complaint about each empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


class ExcelReader(Reader):
    def __init__(self, file: File) -> None:
        self.file = file
        self._table: Table | None = None
        self.names = tuple(self._loaded().names)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_table": None}

    def read(self, request: ReadRequest) -> Iterator[Piece]:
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
            name = names[0]
            if len(names) > 1:
                name = _first_table(book) or name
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
        cells = list(map(_cells, typed, texts))
        if mixed := np.flatnonzero(list(map(_may_hold_numbers, typed, texts))).tolist():
            numbers, truths = load(at + 1, dtypes="float"), load(at + 1, dtypes="boolean")
            for position in mixed:
                loads = (frame.to_series(position) for frame in (texts, numbers, truths))
                cells[position] = _mixed_cells(*loads)
        columns = {name: own for name, own in zip(names, cells, strict=True) if name is not None}
        conventions = proven_conventions(map(_first_texts, cells))
        origin = Origin(self.file.name, self.file.options, True, "", *conventions)
        places = Places(range(at + 2, at + 2 + texts.height), (f"{self.file.name}, row",))
        table = Table(tuple(columns), columns, places, origin)
        kept = np.flatnonzero(np.any(filled, axis=0))
        if len(kept) == table.rows:
            return table
        self.file.tell("blanks", f"skipped {counted(table.rows - len(kept), 'blank row')}.")
        return table[kept]


def _first_table(book: Any) -> str | None:
    """A sheet of one column is more often a cover note than a table, so it comes last."""
    narrow = None
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, n_rows=2)
        if sheet.total_height > 1 and sheet.visible == "visible":
            if sheet.width > 1:
                return name
            narrow = narrow or name
    return narrow


def _may_hold_numbers(typed: pl.Series, texts: pl.Series) -> bool:
    """Whether a column of several types has cells that are numbers, or text that looks so."""
    mixed = typed.dtype == pl.String or typed.null_count() > texts.null_count()
    return mixed and bool(texts.cast(pl.Float64, strict=False).count())


def _mixed_cells(texts: pl.Series, numbers: pl.Series, truths: pl.Series) -> Cells:
    """Numbers stay numbers: as text they would be rounded, and 1.234 could pass for 1234."""
    # Only numbers and truth values, and no text, can be loaded as truth values.
    is_number = truths.is_not_null() & ~texts.is_in(["true", "false"])
    if not is_number.any():
        return texts
    cells = objects(texts.to_list())
    values = numbers.filter(is_number)
    cells[is_number.arg_true().to_numpy()] = [int(v) if v.is_integer() else v for v in values]
    return cells


def _cells(typed: pl.Series, texts: pl.Series) -> Cells:
    """A column of one type keeps it. Any other is text, as if the sheet were saved as CSV."""
    if typed.dtype in (pl.String, pl.Null) or typed.null_count() > texts.null_count():
        return texts
    if typed.dtype.is_float():
        whole = (typed == typed.floor()).all() and (typed.abs() < 2**53).all()
        typed = typed.cast(pl.Int64) if whole else typed
    return as_cells(typed)


def _first_texts(cells: Cells) -> list[str]:
    return [value for value in encode(cells[:_HEAD_ROWS]).values if isinstance(value, str)]
