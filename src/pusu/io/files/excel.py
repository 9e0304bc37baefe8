"""Excel workbooks. A sheet is read whole, which its limit on size makes safe."""

from __future__ import annotations

import io
import logging
import posixpath
import re
import subprocess
import sys
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise
from typing import Any
from xml.etree import ElementTree

import fastexcel
import numpy as np
import polars as pl

from pusu.core.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_BYTES
from pusu.core.wording import counted, listed, shown
from pusu.errors import DataError, PusuError
from pusu.io.cells import Cells, encode, objects
from pusu.io.conventions import proven_conventions
from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.files.header import (
    MOST_NOTES,
    column_names,
    count_footer,
    drop_empty,
    find_header,
    split_header,
)
from pusu.io.files.parquet import SLICE_BYTES
from pusu.io.names import match_names
from pusu.io.series import as_cells
from pusu.io.table import Origin, Places, Table
from pusu.kernels.progress import report

_HEAD_ROWS = 200
_LONGEST_TYPED = 400  # bytes, of a number or a date as text
_STAGE = "Opening the workbook"
_INDEX = "xl/workbook.xml"
_LAST_FILLED_CELL = re.compile(rb'(?s).* r="([A-Z]{1,9})([0-9]{1,12})"[^>/]*>(?!</)')
_NEW_ERROR = re.compile(rb">#(?!VALUE|REF|NUM|NULL)[A-Z_]+!</v>")
_STRAY_CELL_REMEDY = "Delete any stray cell far from the table, or save the table as CSV."
_TRIAL = """
import sys, fastexcel
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
book = fastexcel.read_excel(sys.stdin.buffer.read())
for name in book.sheet_names:
    sheet = book.load_sheet(name, header_row=None, skip_rows=0, n_rows=1, dtypes="string")
    if sheet.total_height * sheet.width > int(sys.argv[1]):
        sys.exit(3)
"""
# zipfile raises the last three for a member that is absent, encrypted or misplaced.
_DAMAGE = (
    *(fastexcel.FastExcelError, zipfile.BadZipFile, ElementTree.ParseError),
    *(LookupError, RuntimeError, ValueError),
)

# Or Python would print fastexcel's complaint about each empty column.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


class Workbook:
    """A workbook, checked for what would end the process or make fastexcel refuse it whole."""

    def __init__(self, file: File) -> None:
        self._file, self._too_far = file, dict[str, str]()
        content, is_xlsx = file.path.read_bytes(), False
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                content, is_xlsx = self._checked(archive) or content, _INDEX in archive.namelist()
        if not is_xlsx and _exhausts_memory(content):
            raise DataError(
                f"{file.name} has a sheet past the limit of {MAX_SHEET_CELLS:,} cells. "
                f"{_STRAY_CELL_REMEDY}"
            )
        self._book = fastexcel.read_excel(content)
        self.names: list[str] = self._book.sheet_names
        if not self.names:
            raise DataError(f"{file.name} is empty.")

    def load(self, sheet: str, skip: int, **settings: Any) -> Any:
        if sheet in self._too_far:
            raise DataError(f"{self._file.name}: the sheet {sheet!r} {self._too_far[sheet]}")
        return self._book.load_sheet(sheet, header_row=None, skip_rows=skip, **settings)

    def _checked(self, archive: zipfile.ZipFile) -> bytes | None:
        """Measure each sheet. Return a copy with #N/A for Excel's newer errors, if it has any."""
        name, members = self._file.name, archive.namelist()
        if not any(member.startswith(("xl/", "META-INF/manifest")) for member in members):
            raise DataError(f"{name} is a zip archive, not a workbook. Unpack it first.")
        if (size := sum(member.file_size for member in archive.infolist())) > MAX_WORKBOOK_BYTES:
            raise DataError(
                f"{name} unpacks to {size >> 20:,} MB, but the limit for a workbook is "
                f"{MAX_WORKBOOK_BYTES >> 20:,} MB. Save the sheet as CSV."
            )
        mended = {}
        for sheet, member in _sheet_members(archive).items() if _INDEX in members else ():
            xml = archive.read(member)
            if fault := _sprawl(xml):
                self._too_far[sheet] = fault
            elif b"!</" in xml and _NEW_ERROR.search(xml):
                mended[member] = _NEW_ERROR.sub(b">#N/A</v>", xml)
        if not mended:
            return None
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as target:
            for member in dict.fromkeys(members):
                target.writestr(member, mended.get(member) or archive.read(member))
        return copy.getvalue()


def _exhausts_memory(content: bytes) -> bool:
    """Load an .xls, .xlsb or .ods workbook in another process, which a far cell may abort."""
    line = [sys.executable, "-P", "-c", _TRIAL, str(MAX_SHEET_CELLS)]
    # Status 1 is an exception, which this process will meet too, and report.
    return subprocess.run(line, input=content, capture_output=True).returncode not in (0, 1)


def _sheet_members(archive: zipfile.ZipFile) -> dict[str, str]:
    """Map each sheet's name to its file in the archive."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
    return {
        sheet.get("name", ""): targets[value]
        for sheet in ElementTree.fromstring(archive.read(_INDEX)).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id") and targets.get(value) in archive.namelist()
    }


def _sprawl(xml: bytes) -> str:
    """Say why a sheet is too large, if it is. fastexcel fills the rectangle around its cells."""
    height, letters, filled = 0, {b"A"}, xml.count(b"c>")
    for start, end in pairwise(chain([0], (row.end() for row in re.finditer(b"row>", xml)))):
        if found := _LAST_FILLED_CELL.match(xml, start, end):
            height = max(height, int(found[2]))
            letters.add(found[1])
    last = max(letters, key=lambda letters: (len(letters), letters))
    area = height * sum((letter - 64) * 26**at for at, letter in enumerate(reversed(last)))
    if area <= min(MAX_SHEET_CELLS, max(10 * filled, MAX_SHEET_CELLS // 4)):
        return ""
    return (
        f"reaches to row {height:,} and column {last.decode()}, which makes {area:,} cells. The "
        f"limit is {MAX_SHEET_CELLS:,}, or a quarter of that if most are empty. "
        f"{_STRAY_CELL_REMEDY}"
    )


class ExcelReader(Reader):
    def __init__(self, file: File) -> None:
        self.file, self._skipped = file, max((file.options.header_row or 0) - 1, 0)
        self._table: Table | None = None
        self.names = tuple(self._loaded().names)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_table": None}

    def read(self, request: ReadRequest) -> Iterator[Piece]:
        table = self._loaded()
        self._table = table if self.file.alone else None
        table = table.select(request.names)
        # In equal slices, so that parsing a large sheet takes little more memory.
        step = table.rows // (table.nbytes // SLICE_BYTES + 1) + 1
        for start in range(0, table.rows, step):
            yield table[start : start + step], (start + step) / table.rows

    def _loaded(self) -> Table:
        if self._table is None:
            report(_STAGE, 0)
            try:
                with self.file.guard():
                    self._table = self._load(Workbook(self.file))
            except PusuError:
                raise
            except _DAMAGE as error:
                raise self.file.damaged("an Excel workbook", error) from None
            report(_STAGE, 1)
        return self._table

    def _choose_sheet(self, book: Workbook) -> str:
        file, names, asked = self.file, book.names, self.file.options.sheet
        if asked is None:
            name = self._likeliest_sheet(book) if len(names) > 1 else names[0]
            if len(names) > 1:
                remedy = "--sheet chooses another."
                file.tell("sheet", f"read the sheet {name!r} of {listed(names)}. {remedy}")
            return name
        if isinstance(asked, str) and (found := match_names([asked], names)):
            return found[asked]
        if str(asked).isdecimal() and 1 <= int(asked) <= len(names):
            return names[int(asked) - 1]
        raise DataError(
            f"{file.name} has no sheet {shown(asked)}. Its sheets are {listed(names, 20)}."
        )

    def _likeliest_sheet(self, book: Workbook) -> str:
        """Return the first sheet with the needed columns, or else the first that holds a table."""
        file, ranks = self.file, {}
        trained_on = file.trained and file.trained.sheet
        for name in sorted(book.names, key=lambda name: name != trained_on):
            sheet = book.load(name, self._skipped, n_rows=_HEAD_ROWS, dtypes="string")
            rows, usual = _texts(sheet.to_polars()), name == trained_on
            if len(rows) > 1 and (usual or sheet.visible == "visible"):
                header = rows[0 if file.options.header_row else find_header(rows)]
                # A sheet of one column is more often a cover note than a table.
                ranks[name] = (file.lacks(header), not usual and sheet.width < 2)
                if not any(ranks[name]):
                    break
        return min(ranks, key=ranks.__getitem__, default=book.names[0])

    def _load(self, book: Workbook) -> Table:
        file, sheet, skipped = self.file, self._choose_sheet(book), self._skipped
        texts = book.load(sheet, skipped, dtypes="string").to_polars()
        report(_STAGE, 0.3)
        rows = _texts(texts.head(_HEAD_ROWS))
        at, first = split_header(rows, file, lambda at: skipped + at + 1)
        header = rows[at] if at >= 0 else [""] * texts.width
        names = column_names(header, file, f"{file.name}, row {skipped + at + 1}")
        texts, skipped = texts[first:], skipped + first
        height = texts.height - count_footer(_texts(texts.tail(MOST_NOTES)), [texts.width], file)
        texts = texts[:height]

        cells = _typed_columns(texts, partial(book.load, sheet, skipped, n_rows=height))
        filled = [column.str.contains(r"\S").fill_null(False).to_numpy() for column in texts]
        empty = [n for n, h, f in zip(names, header, filled, strict=True) if not (h or f.any())]
        conventions = proven_conventions(map(_first_texts, cells))
        origin = Origin(file.name, replace(file.options, sheet=sheet), True, "", *conventions)
        places = Places(range(skipped + 1, skipped + 1 + height), (f"{file.name}, row",))
        table = Table(names, dict(zip(names, cells, strict=True)), places, origin)
        table = table.select(drop_empty(names, set(empty), file))
        kept = np.flatnonzero(np.any(filled, axis=0))
        if len(kept) == table.rows:
            return table
        file.tell("blanks", f"skipped {counted(table.rows - len(kept), 'blank row')}.")
        return table[kept]


def _texts(frame: pl.DataFrame) -> list[list[str]]:
    return [[(cell or "").strip() for cell in row] for row in frame.rows()]


def _typed_columns(texts: pl.DataFrame, load: Callable[..., Any]) -> list[Cells]:
    """Load again, with their types, the columns that hold any cell short enough to be no text."""
    # By name, because releases of fastexcel count positions from different columns.
    cells: dict[str, Cells] = texts.to_dict()
    short = [column.name for column in texts if (column.str.len_bytes() <= _LONGEST_TYPED).any()]
    typed = load(schema_sample_rows=None, use_columns=short).to_polars() if short else ()
    cells |= {column.name: _cells(column, texts[column.name]) for column in typed}
    if mixed := [c.name for c in typed if _may_hold_numbers(c, texts[c.name])]:
        report(_STAGE, 0.6)
        numbers, truths = (
            load(dtypes=t, use_columns=mixed).to_polars() for t in ("float", "boolean")
        )
        cells |= {name: _mixed_cells(texts[name], numbers[name], truths[name]) for name in mixed}
    return list(cells.values())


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
