"""The formats that predictions are written in."""

from __future__ import annotations

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import IO, Any
from uuid import UUID

import numpy as np
import polars as pl

from pusu.core.batch import Coded
from pusu.core.parsing.values import is_cell, plain, text_of
from pusu.core.wording import HIDDEN, visible
from pusu.errors import DataError, FileError
from pusu.io.cells import Cells, decode, encode, is_array, is_polars
from pusu.io.escaping import FORMULA_START, escape_formula
from pusu.io.series import as_cells

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_ROWS_AT_ONCE = 50_000


def as_frame(columns: Mapping[str, Any]) -> pl.DataFrame:
    return pl.DataFrame({name: _as_series(cells) for name, cells in columns.items()})


def _as_series(cells: Cells) -> pl.Series:
    if isinstance(cells, list | tuple):
        cells = as_cells(cells)
    if is_polars(cells):
        return cells
    if is_array(cells, "mM") and np.datetime_data(cells.dtype)[0] not in ("D", "ms", "us", "ns"):
        cells = cells.astype(f"{cells.dtype.kind}8[us]")
    if is_array(cells, "biufmMU"):
        return pl.Series(cells, nan_to_null=True)
    try:
        coded = encode(cells if isinstance(cells, Coded) else as_cells(cells))
    except DataError:  # lists and the like, which are kept but never read
        values = cells if is_array(cells, "O") else decode(cells)
        return pl.Series([text_of(plain(v)) or None if is_cell(v) else str(v) for v in values])
    values, types = list(coded.values), set(map(type, coded.values))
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
            texts = [v and (str(UUID(bytes=v)) if len(v) == 16 else v.hex()) for v in values]
    elif cells.dtype.is_nested():
        spell = partial(json.dumps, default=str, ensure_ascii=False)
        texts = [None if value is None else spell(value) for value in cells.to_list()]
    else:
        return cells
    return pl.Series(cells.name, [text or None for text in texts], pl.String)


class Sink(ABC):
    @abstractmethod
    def write(self, frame: pl.DataFrame) -> None: ...

    def finish(self) -> None:  # noqa: B027
        """Complete the file, once every row is written."""

    def release(self) -> None:  # noqa: B027
        """Let go of what is open, whether or not the file was completed."""


def _rewrite(cells: pl.Series, pattern: str, change: Callable[[str], str]) -> pl.Series:
    found = cells.filter(cells.str.contains(pattern)).unique().to_list()
    return cells.replace(found, [change(text) for text in found]) if found else cells


@dataclass
class Delimited(Sink):
    stream: IO[bytes]
    separator: str
    escape: bool
    terminal: bool
    started: bool = False

    def _safe(self, cells: pl.Series) -> pl.Series:
        cells = _as_text(cells)
        if isinstance(cells.dtype, pl.Duration):
            return cells.dt.to_string()
        if cells.dtype == pl.String and self.escape:
            cells = _rewrite(cells, FORMULA_START, escape_formula)
        if cells.dtype == pl.String and self.terminal:
            cells = _rewrite(cells, HIDDEN, visible)
        return cells

    def _put(self, frame: pl.DataFrame) -> None:
        # Through Python, so that a full disk or a closed pipe raises what callers expect.
        buffer = BytesIO()
        frame.write_csv(buffer, separator=self.separator, include_header=False)
        self.stream.write(buffer.getvalue())

    def write(self, frame: pl.DataFrame) -> None:
        if not self.started:
            self.started = True
            self._put(self._safe(pl.Series(frame.columns)).to_frame().transpose())
        for rows in pl.DataFrame(list(map(self._safe, frame))).iter_slices(_ROWS_AT_ONCE):
            self._put(rows)


@dataclass
class JsonLines(Sink):
    stream: IO[bytes]

    def write(self, frame: pl.DataFrame) -> None:
        frame = pl.DataFrame([_as_text(c) if "Binary" in str(c.dtype) else c for c in frame])
        for rows in frame.iter_slices(_ROWS_AT_ONCE):
            self.stream.write(rows.write_ndjson().encode())


@dataclass
class Parquet(Sink):
    """Polars cannot append to Parquet, so parts wait on disk and are streamed into one file."""

    stream: IO[bytes]
    folder: Path
    parts: list[Path] = field(default_factory=list)
    types: dict[str, Any] = field(default_factory=dict)

    def write(self, frame: pl.DataFrame) -> None:
        for cells in frame:
            # A kept column may be empty in one part, or of another type in another file.
            dtype: Any = pl.Null if cells.null_count() == len(cells) else cells.dtype
            known = self.types.get(cells.name, pl.Null)
            if known != dtype and pl.Null not in (known, dtype):
                both = [pl.DataFrame(schema={"x": kind}) for kind in (known, dtype)]
                numeric = known.is_numeric() and dtype.is_numeric()
                dtype = pl.concat(both, how="vertical_relaxed").dtypes[0] if numeric else pl.String
            self.types[cells.name] = known if dtype == pl.Null else dtype
        self.parts.append(self.folder / f"{len(self.parts)}.parquet")
        try:
            frame.write_parquet(self.parts[-1], compression="lz4", statistics=False)
        except pl.exceptions.PolarsError as error:
            raise FileError(f"cannot write to {self.folder.parent}: {error}") from None

    def finish(self) -> None:
        types = {name: pl.String if t == pl.Null else t for name, t in self.types.items()}
        casts = [pl.nth(at).cast(dtype) for at, dtype in enumerate(types.values())]
        parts = [pl.scan_parquet(part, glob=False).select(casts) for part in self.parts]
        try:
            pl.concat(parts or [pl.LazyFrame()], parallel=False).sink_parquet(self.stream)
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error)) from None


class Workbook(Sink):
    """Strings are written as strings, which Excel never runs, so they need no escaping."""

    def __init__(self, stream: IO[bytes], folder: Path) -> None:
        import xlsxwriter

        settings = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        self._book = xlsxwriter.Workbook(stream, settings)
        self._sheet = self._book.add_worksheet("predictions")
        self._day = self._book.add_format({"num_format": "yyyy-mm-dd"})
        self._moment = self._book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self._rows = 0

    def write(self, frame: pl.DataFrame) -> None:
        if max(self._rows, 1) + frame.height > EXCEL_ROWS or frame.width > EXCEL_COLUMNS:
            raise DataError(
                f"a sheet of Excel holds at most {EXCEL_ROWS - 1:,} rows below its header and "
                f"{EXCEL_COLUMNS:,} columns. Write .csv or .parquet instead."
            )
        if not self._rows:
            self._put(frame.columns)
        for row in pl.DataFrame(list(map(_as_text, frame))).iter_rows():
            self._put(row)

    def _put(self, row: Any) -> None:
        for at, value in enumerate(row):
            if isinstance(value, bool):
                self._sheet.write_boolean(self._rows, at, value)
            elif isinstance(value, date) and not getattr(value, "tzinfo", None):
                style = self._moment if isinstance(value, datetime) else self._day
                self._sheet.write_datetime(self._rows, at, value, style)
            elif _fits_excel(value):
                self._sheet.write_number(self._rows, at, value)
            elif value is not None:
                self._put_text(at, str(value))
        self._rows += 1

    def _put_text(self, at: int, text: str) -> None:
        if len(text) > EXCEL_CHARACTERS:
            raise DataError(
                f"row {self._rows} has a cell of {len(text):,} characters, but Excel holds at "
                f"most {EXCEL_CHARACTERS:,}. Write .csv or .parquet instead."
            )
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter would take this for its own markup, and write it unescaped.
            self._sheet.write_rich_string(self._rows, at, text[:1], text[1:2], text[2:])
        else:
            self._sheet.write_string(self._rows, at, text)

    def finish(self) -> None:
        from xlsxwriter.exceptions import FileCreateError

        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None

    def release(self) -> None:
        self._sheet.row_data_fh.close()


def _fits_excel(value: object) -> bool:
    """Excel keeps 15 digits, so a longer whole number or decimal is written as text."""
    if isinstance(value, int | Decimal):
        return len(Decimal(value).as_tuple().digits) <= 15
    return isinstance(value, float) and math.isfinite(value)
