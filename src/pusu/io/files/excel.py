"""Workbooks. A sheet is read whole, which its limit on size makes safe."""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Any

import numpy as np
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from pusu.core.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from pusu.core.parsing.dates import parse_date
from pusu.core.parsing.values import text_of
from pusu.core.wording import counted, listed, shown
from pusu.errors import DataError, PusuError
from pusu.io.cells import Cells, encode
from pusu.io.conventions import proven_conventions
from pusu.io.files.decoding import identify
from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.files.header import (
    FOOT_ROWS,
    HEAD_ROWS,
    count_footer,
    drop_empty,
    filled,
    find_header,
    lay_out,
)
from pusu.io.names import match_names
from pusu.io.series import as_cells
from pusu.io.table import Origin, Places, Table
from pusu.kernels.progress import report

_STAGE = "Opening the workbook"
_SLICE_CELLS = 4_000_000
_DAY_ZERO = datetime(1899, 12, 30)  # from which a spreadsheet counts days, since March 1900
_DAY_OF_TIMES = date(1899, 12, 31)  # on which it puts a bare time
_LAST_SERIAL = 2_958_465  # the last day of 9999


class ExcelReader(Reader):
    def __init__(self, file: File) -> None:
        self.file = file
        self._skipped = max((file.options.header_row or 0) - 1, 0)
        self._table: Table | None = None
        self.names = tuple(self._loaded().names)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_table": None}

    def read(self, request: ReadRequest) -> Iterator[Piece]:
        table = self._loaded()
        self._table = table if self.file.alone else None
        table = table.select(request.names)
        # In equal slices, so that parsing a large sheet takes little more memory.
        step = table.rows // (table.rows * len(table.names) // _SLICE_CELLS + 1) + 1
        for start in range(0, table.rows, step):
            yield table[start : start + step], (start + step) / table.rows

    def _loaded(self) -> Table:
        if self._table is None:
            report(_STAGE, 0)
            try:
                with self.file.guard(), self._open() as book:
                    self._table = self._read_sheet(self._choose_sheet(book))
            except (PusuError, KeyboardInterrupt, SystemExit, MemoryError):
                raise
            except BaseException as error:  # a panic in Rust is no Exception
                raise self._refusal(error) from None
            report(_STAGE, 1)
        return self._table

    def _open(self) -> CalamineWorkbook:
        if self.file.starts_with(b"PK"):  # is_zipfile would find the theme inside an .xls
            with zipfile.ZipFile(self.file.path) as archive:
                size = sum(member.file_size for member in archive.infolist())
                names = archive.namelist()
            if not any(name.startswith(("xl/", "META-INF/manifest")) for name in names):
                raise DataError(
                    f"{self.file.name} is a zip archive, not a workbook. Unpack it first."
                )
            if size > MAX_WORKBOOK_BYTES:
                raise DataError(
                    f"{self.file.name} unpacks to {size >> 20:,} MB, but the limit for a workbook "
                    f"is {MAX_WORKBOOK_BYTES >> 20:,} MB. Save the sheet as CSV."
                )
        with self.file.path.open("rb") as stream:  # by path, the extension would decide the format
            return CalamineWorkbook.from_filelike(stream)

    def _refusal(self, error: BaseException) -> DataError:
        file = self.file
        if isinstance(error, CalamineError) and "limit exceeded" in str(error):
            return self._too_large()
        media_type = identify(file).media_type
        if "zip" in media_type or "sheet" in media_type or ".xls" in file.name.lower():
            return file.damaged("an Excel workbook", error)
        return DataError(
            f"{file.name} is not a table that can be read: it holds binary data ({media_type}). "
            "Save a table from Stata, SPSS, SAS or the like as CSV or Parquet. If it is text, name "
            "its --encoding or its --separator."
        )

    def _too_large(self) -> DataError:
        return DataError(
            f"{self.file.name} has a sheet past the limit of {MAX_SHEET_CELLS:,} cells. Delete any "
            "stray cell far from the table, or save the table as CSV."
        )

    def _sheet(self, book: CalamineWorkbook, name: str) -> CalamineSheet:
        sheet = book.get_sheet_by_name(name)
        last_row, last_column = sheet.end or (0, 0)
        if (last_row + 1) * (last_column + 1) > MAX_SHEET_CELLS:
            raise self._too_large()
        return sheet

    def _choose_sheet(self, book: CalamineWorkbook) -> CalamineSheet:
        file = self.file
        names = book.sheet_names
        asked = file.options.sheet
        if asked is None and len(names) > 1:
            sheet = self._likeliest_sheet(book)
            remedy = "--sheet chooses another."
            file.tell("sheet", f"read the sheet {sheet.name!r} of {listed(names)}. {remedy}")
            return sheet
        if isinstance(asked, str) and (matched := match_names([asked], names)):
            return self._sheet(book, matched[asked])
        number = str(1 if asked is None else asked)
        if number.isdecimal() and 1 <= int(number) <= len(names):
            return self._sheet(book, names[int(number) - 1])
        raise DataError(
            f"{file.name} has no sheet {shown(asked)}. Its sheets are {listed(names, 20)}."
        )

    def _likeliest_sheet(self, book: CalamineWorkbook) -> CalamineSheet:
        """Return the sheet of training, or else the first visible one, that has the wanted names.

        If none has them all, it is the one with the most.
        """
        trained_on = self.file.trained and self.file.trained.sheet
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        names = [name for name in book.sheet_names if name == trained_on] + visible
        ranks = {}
        for name in names:
            sheet = self._sheet(book, name)
            rows = _texts(sheet.to_python(False, self._skipped + HEAD_ROWS)[self._skipped :])
            header, held = find_header(rows, self.file)
            # A sheet of one column is more often a cover note than a table.
            is_table = len(rows) > header + 1 and (held > 0 or filled(rows[header]) > 1)
            if is_table and not self.file.lacks(rows[header]):
                return sheet
            ranks[name] = (held, is_table)
        return self._sheet(book, max(ranks, key=ranks.__getitem__, default=book.sheet_names[0]))

    def _read_sheet(self, sheet: CalamineSheet) -> Table:
        file = self.file
        skipped = self._skipped
        left = sheet.start[1] if sheet.start else 0
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        merged = sheet.merged_cell_ranges or []
        for (top, column), (bottom, _) in merged:
            for row in rows[top + 1 : bottom + 1]:
                row[column : column + 1] = rows[top][column : column + 1]
        report(_STAGE, 0.5)

        head = [row[left:] for row in _texts(rows[skipped : skipped + HEAD_ROWS])]
        width = sheet.width
        layout = lay_out(head, file, lambda at: skipped + at + 1, width, "row")
        start = skipped + layout.start
        stop = len(rows) - count_footer(_texts(rows[start:][-FOOT_ROWS:]), [left + width], file)
        if count := sum(start <= top < stop for (top, _), _ in merged):
            file.tell(
                "merged",
                f"{counted(count, 'merged cell')} gave its value to each row that it covers, in "
                "its first column.",
            )
        numbers = [at for at in range(start, stop) if not _is_blank(rows[at])]
        if len(numbers) < stop - start:
            file.tell("blanks", f"skipped {counted(stop - start - len(numbers), 'blank row')}.")

        values = {
            name: [rows[number][left + at] for number in numbers]
            for name, at in layout.positions.items()
        }
        empty = {name for name in layout.unnamed if _is_blank(values.get(name, ()))}
        names = drop_empty(values, empty, file)
        if sheet.merged_cell_ranges is None:
            self._doubt_blanks([name for name in names if _has_blank_under_value(values[name])])
        columns = {name: self._cells(name, values.pop(name)) for name in names}
        decimal, date_order = proven_conventions(map(_first_texts, columns.values()))
        options = replace(file.options, sheet=sheet.name)
        origin = Origin(file.name, options, from_text=True, decimal=decimal, date_order=date_order)
        places = Places(np.array(numbers, np.int64) + 1, (f"{file.name}, row",))
        return Table(names, columns, places, origin)

    def _doubt_blanks(self, names: Sequence[str]) -> None:
        """Tell of blanks that may be merged cells, where calamine cannot report merging."""
        if names:
            self.file.tell(
                "merged",
                f"the blank cells in {listed(names)} are read as missing. If they are merged with "
                "the cell above, save the workbook as .xlsx: merging is not seen in .ods or .xlsb.",
            )

    def _cells(self, name: str, values: list[Any]) -> Cells:
        """Return a column's cells. An empty or error cell is blank, and 7.0 is 7."""
        values = [_plain(value) for value in values]
        dates = sum(isinstance(value, date) for value in values)
        if dates:
            values = self._unswapped(name, values)
        serials = sum(map(_is_serial, values))
        trained = self.file.trained
        holds_dates = 10 * dates > serials
        if trained:
            holds_dates = trained.column(name).kind == "date"
        if holds_dates and serials:
            self.file.tell(name, f"read {counted(serials, 'bare number')} in {name!r} as dates.")
            values = [_date_of(value) if _is_serial(value) else value for value in values]
        types = set(map(type, values))
        if float in types and types <= {float, int, type(None)}:
            return Cells(np.array(values, np.float64))
        return as_cells(values)

    def _unswapped(self, name: str, values: list[Any]) -> list[Any]:
        """Undo what a spreadsheet does to dates in another order than its own.

        It swaps the day and the month where it can, and leaves the days after the 12th as text.
        """
        written = [parse_date(value) for value in set(values) if isinstance(value, str)]
        votes = {dated.vote for dated in written if dated}
        days = {value.day for value in values if isinstance(value, date)}
        if votes not in ({"dmy"}, {"mdy"}) or max(days) > 12:
            return values
        self.file.tell(
            f"{name} swapped",
            f"in {name!r}, the dates after the 12th are text and the others are date cells, as "
            "when a spreadsheet takes days for months. Those cells are read with the two swapped "
            "back. If they were right, make date cells of the text too.",
        )
        return [
            value.replace(month=value.day, day=value.month) if isinstance(value, date) else value
            for value in values
        ]


def _plain(value: Any) -> Any:
    if type(value) is float and value.is_integer() and abs(value) < 2**53:
        return int(value)
    return None if value == "" else value


def _is_serial(value: Any) -> bool:
    """Whether a cell may be a date that has lost its format. Such a number is its days."""
    return type(value) is time or (type(value) in (int, float) and 60 < value < _LAST_SERIAL)


def _date_of(serial: float | time) -> datetime:
    if isinstance(serial, time):
        return datetime.combine(_DAY_OF_TIMES, serial)
    return _DAY_ZERO + timedelta(seconds=round(serial * 86_400, 3))


def _is_blank(values: Sequence[Any]) -> bool:
    return all(isinstance(value, str) and not value.strip() for value in values)


def _has_blank_under_value(column: Sequence[Any]) -> bool:
    return any(above != "" and below == "" for above, below in pairwise(column))


def _texts(rows: Sequence[Sequence[Any]]) -> list[list[str]]:
    return [[text_of(value).strip() for value in row] for row in rows]


def _first_texts(cells: Cells) -> list[str]:
    return [value for value in encode(cells[:HEAD_ROWS]).values if isinstance(value, str)]
