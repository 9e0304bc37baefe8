"""The formats that predictions are written in. Each yields a function that takes frames."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import IO, Any, TypeAlias
from uuid import UUID

import numpy as np
import polars as pl

from pusu.core.batch import Coded
from pusu.core.parsing.numerals import parse_numeral
from pusu.core.parsing.values import is_cell, plain, text_of
from pusu.core.wording import HIDDEN, visible
from pusu.errors import DataError
from pusu.io.cells import Cells, encode
from pusu.io.series import as_cells

Sink: TypeAlias = Callable[[pl.DataFrame], object]

EXCEL_ROWS = 1_048_576
EXCEL_COLUMNS = 16_384
EXCEL_CHARACTERS = 32_767
_ROWS_AT_ONCE = 50_000
_FORMULA_START = r"^\s*[=+\-@＝＋－＠]"
_PLAIN_NUMBER = r"^[+-][0-9]+\.?[0-9]*$"


def as_frame(columns: Mapping[str, Any]) -> pl.DataFrame:
    return pl.DataFrame({name: _as_series(cells) for name, cells in columns.items()})


def _as_series(column: Any) -> pl.Series:
    """Return a kept column or a column of answers, in whichever form it came."""
    if isinstance(column, pl.Series):
        return column
    if isinstance(column, Coded):
        column = Cells.of_coded(column)
    cells = column if isinstance(column, Cells) else as_cells(column)
    if isinstance(cells.values, pl.Series):
        return cells.values
    if cells.holds("biufmM"):
        array = cells.values
        if cells.holds("mM") and np.datetime_data(array.dtype)[0] not in ("D", "ms", "us", "ns"):
            array = array.astype(f"{array.dtype.kind}8[us]")
        return pl.Series(array, nan_to_null=True)
    try:
        coded = encode(cells)
    except DataError:  # lists and the like, which are kept but never read
        texts = [text_of(plain(v)) or None if is_cell(v) else str(v) for v in cells.values]
        return pl.Series(texts)
    values = list(coded.values)
    types = set(map(type, coded.values))
    too_big = types == {int} and not all(-(2**63) <= value < 2**63 for value in values)
    if too_big or not (types <= {int, float} or types in ({bool}, {date}, {datetime})):
        values = [text_of(value).encode(errors="replace").decode() for value in values]
    distinct = pl.Series([*values, None], strict=False)
    return distinct.gather(np.where(coded.codes < 0, len(values), coded.codes))


def _as_text(cells: pl.Series) -> pl.Series:
    """Spell out what a text format has no type for, so that different values stay different."""
    if isinstance(cells.dtype, pl.Categorical | pl.Enum):
        return cells.cast(pl.String)
    if cells.dtype == pl.Binary:
        values = cells.to_list()
        texts = [value and value.decode(errors="surrogateescape") for value in values]
        if not all(text.isprintable() for text in texts if text):
            texts = [value and _spell_bytes(value) for value in values]
    elif cells.dtype.is_nested():
        spell = partial(json.dumps, default=str, ensure_ascii=False)
        texts = [None if value is None else spell(value) for value in cells.to_list()]
    else:
        return cells
    return pl.Series(cells.name, [text or None for text in texts], pl.String)


def _spell_bytes(value: bytes) -> str:
    return str(UUID(bytes=value)) if len(value) == 16 else value.hex()


def _escape_formula(text: str) -> str:
    """A leading apostrophe makes it text. Numbers, and bare signs such as + or --, run nothing."""
    if not re.match(_FORMULA_START, text) or parse_numeral(text):
        return text
    return f"'{text}" if text.strip().strip("=+-@") else text


def _rewrite(cells: pl.Series, chosen: pl.Series, change: Callable[[str], str]) -> pl.Series:
    texts = cells.filter(chosen).unique().to_list()
    return cells.replace(texts, [change(text) for text in texts]) if texts else cells


def _escape_formulas(cells: pl.Series) -> pl.Series:
    """Escape each cell, sparing Python the plain numbers and the lists that reasons are full of."""
    places = cells.str.contains(_FORMULA_START).arg_true()
    texts = cells.gather(places)
    places = places.filter(~texts.str.contains(_PLAIN_NUMBER))
    if places.is_empty():
        return cells
    texts = cells.gather(places)
    is_list = texts.str.contains(", ", literal=True)
    escaped = ("'" + texts).zip_with(is_list, _rewrite(texts, ~is_list, _escape_formula))
    return cells.clone().scatter(places, escaped)


@contextmanager
def delimited(stream: IO[bytes], separator: str, escape: bool, terminal: bool) -> Iterator[Sink]:
    header = True

    def safe(cells: pl.Series) -> pl.Series:
        cells = _as_text(cells)
        if isinstance(cells.dtype, pl.Duration):
            return cells.dt.to_string()
        if cells.dtype == pl.String and escape:
            cells = _escape_formulas(cells)
        if cells.dtype == pl.String and terminal:
            cells = _rewrite(cells, cells.str.contains(HIDDEN), visible)
        return cells

    def write(frame: pl.DataFrame) -> None:
        nonlocal header
        parts = list(pl.DataFrame(list(map(safe, frame))).iter_slices(_ROWS_AT_ONCE))
        if header:
            parts.insert(0, safe(pl.Series(frame.columns)).to_frame().transpose())
            header = False
        for rows in parts:
            # Through Python, so that a full disk or a closed pipe raises what callers expect.
            rows.write_csv(buffer := BytesIO(), separator=separator, include_header=False)
            stream.write(buffer.getvalue())

    yield write


@contextmanager
def json_lines(stream: IO[bytes]) -> Iterator[Sink]:
    def write(frame: pl.DataFrame) -> None:
        frame = pl.DataFrame([_as_text(c) if "Binary" in str(c.dtype) else c for c in frame])
        for rows in frame.iter_slices(_ROWS_AT_ONCE):
            stream.write(rows.write_ndjson().encode())

    yield write


@contextmanager
def parquet(stream: IO[bytes], folder: Path) -> Iterator[Sink]:
    """Polars cannot append to Parquet, so parts wait in `folder` and are streamed into one file."""
    parts: list[pl.LazyFrame] = []
    types: dict[str, set[Any]] = {}

    def write(frame: pl.DataFrame) -> None:
        for cells in frame:
            met = types.setdefault(cells.name, set())
            if cells.count():  # a column of blanks says nothing of its type
                met.add(cells.dtype)
        path = folder / f"{len(parts)}.parquet"
        frame.write_parquet(path, compression="lz4", statistics=False)
        parts.append(pl.scan_parquet(path, glob=False))

    try:
        yield write
        casts = [pl.nth(at).cast(_common_type(met)) for at, met in enumerate(types.values())]
        alike = [part.select(casts) for part in parts] or [pl.LazyFrame()]
        pl.concat(alike, parallel=False).sink_parquet(stream)
    except pl.exceptions.PolarsError as error:
        raise OSError(str(error)) from None


def _common_type(types: set[Any]) -> Any:
    """Return a type that holds a kept column, which may be of another type in each file."""
    if len(types) == 1 or (types and all(dtype.is_numeric() for dtype in types)):
        frames = [pl.DataFrame(schema={"x": dtype}) for dtype in types]
        return pl.concat(frames, how="vertical_relaxed").dtypes[0]
    return pl.String


@contextmanager
def excel(stream: IO[bytes], folder: Path) -> Iterator[Sink]:
    """Strings are written as strings, which Excel never runs, so they need no escaping."""
    import xlsxwriter

    settings = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
    book = xlsxwriter.Workbook(stream, settings)
    sheet = book.add_worksheet("predictions")
    day = book.add_format({"num_format": "yyyy-mm-dd"})
    moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
    written = 0

    def write(frame: pl.DataFrame) -> None:
        nonlocal written
        if max(written, 1) + frame.height > EXCEL_ROWS or frame.width > EXCEL_COLUMNS:
            raise DataError(
                f"a sheet of Excel holds at most {EXCEL_ROWS - 1:,} rows below its header and "
                f"{EXCEL_COLUMNS:,} columns. Write .csv or .parquet instead."
            )
        rows = pl.DataFrame(list(map(_as_text, frame))).iter_rows()
        for row in chain([] if written else [frame.columns], rows):
            for at, value in enumerate(row):
                if isinstance(value, bool):
                    sheet.write_boolean(written, at, value)
                elif _is_excel_date(value):
                    style = moment if isinstance(value, datetime) else day
                    sheet.write_datetime(written, at, value, style)
                elif _fits_excel(value):
                    sheet.write_number(written, at, value)
                elif value is not None:
                    _write_text(sheet, written, at, str(value))
            written += 1

    try:
        yield write
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None
    finally:
        sheet.row_data_fh.close()


def _write_text(sheet: Any, row: int, column: int, text: str) -> None:
    if len(text) > EXCEL_CHARACTERS:
        raise DataError(
            f"row {row} has a cell of {len(text):,} characters, but Excel holds at most "
            f"{EXCEL_CHARACTERS:,}. Write .csv or .parquet instead."
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and write it unescaped.
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:])
    else:
        sheet.write_string(row, column, text)


def _is_excel_date(value: object) -> bool:
    """Excel has no zones, counts a 29 February 1900, and rounds the end of 9999 past its range."""
    if not isinstance(value, date) or getattr(value, "tzinfo", None):
        return False
    return date(1900, 3, 1).toordinal() <= value.toordinal() < date.max.toordinal()


def _fits_excel(value: object) -> bool:
    """Excel keeps 15 digits, so a longer whole number or decimal is written as text."""
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= 15
    return isinstance(value, float) and math.isfinite(value)
