"""CSV and its kin. Polars parses the blocks that are proven regular, and `csv` the others."""

from __future__ import annotations

import codecs
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from pusu.errors import DataError
from pusu.limits import MAX_CELL_BYTES
from pusu.tables.conventions import known_decimal
from pusu.tables.files.decoding import read_blocks, too_long_error
from pusu.tables.files.dialect import quote_error, sniff
from pusu.tables.files.file import File, Piece, Reader, Request
from pusu.tables.files.records import BrokenQuoteError, Regular, parse, scan, split_lines
from pusu.tables.places import Places
from pusu.tables.series import as_cells
from pusu.tables.table import Table
from pusu.tables.wording import counted, shown

_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)")


class DelimitedReader(Reader):
    def __init__(self, file: File) -> None:
        self.file = file
        self.dialect = sniff(file)
        self.names = tuple(name for name in self.dialect.names if name is not None)

    @property
    def divisible(self) -> bool:
        return not self.file.gzipped

    def read(self, request: Request) -> Iterator[Piece]:
        parser = _Parser(self, request)
        low, high = request.share
        before = 0.0
        for block, done in read_blocks(self.file):
            if before >= high and high < 1:
                return
            # Earlier blocks are scanned too: only that tells where rows begin, and on which line.
            table = parser.feed(block, wanted=before >= low)
            before = done
            if table is not None and table.rows:
                yield table, done
        parser.finish()


class _Parser:
    """Turns successive blocks into tables, and carries a row that a block cuts to the next."""

    def __init__(self, reader: DelimitedReader, request: Request) -> None:
        self._file, self._dialect = reader.file, reader.dialect
        names, wanted = self._dialect.names, set(request.names)
        self._positions = {name: at for at, name in enumerate(names) if name and name in wanted}
        self._empty = [at for at, name in enumerate(names) if name is None]
        self._numbers = {
            name
            for name, column in request.numbers.items()
            if known_decimal(column, self._dialect.origin) != "," and not column.percent
        }
        self._skip = self._dialect.lines
        self._line = self._skip + 1
        self._carried = b""
        self._blank_rows, self._first_blank = 0, 0

    def feed(self, block: bytes, wanted: bool) -> Table | None:
        data = self._carried + self._after_header(block)
        if not data:
            return None
        if not data.endswith((b"\n", b"\r")):
            data += b"\n"
        if b'"' not in data and b"\n" not in data:
            data = data.replace(b"\r", b"\n")
        table = None
        regular = self._scan(data)
        if regular is not None:
            table = self._parse_regular(data, regular) if wanted else None
        if regular is None or (wanted and table is None):
            table = self._parse_carefully(data)
        else:
            self._carried = data[regular.size :]
            self._line += regular.lines
        if len(self._carried) > MAX_CELL_BYTES:
            raise too_long_error(self._place(0))
        return table if wanted else None

    def finish(self) -> None:
        if self._carried:
            self._parse_carefully(self._carried)
        if self._carried:
            raise quote_error(self._place(0))
        if self._blank_rows:
            rows = counted(self._blank_rows, "blank row")
            self._file.tell("blanks", f"skipped {rows}, from line {self._first_blank}.")

    def _place(self, line: int) -> str:
        return f"{self._file.name}, line {self._line + line}"

    def _after_header(self, block: bytes) -> bytes:
        start = 0
        while self._skip and start < len(block):
            line = _LINE.match(block, start)
            start, self._skip = line.end() if line else len(block), self._skip - 1
        return block[start:]

    def _scan(self, data: bytes) -> Regular | None:
        # Polars would drop a byte-order mark, or unpack text that begins as compressed data does.
        if data.startswith((codecs.BOM_UTF8, b"x\x01", b"x^")) or not data.endswith(b"\n"):
            return None
        return scan(data, self._dialect.separator, self._dialect.widths[1])

    def _parse_regular(self, data: bytes, regular: Regular) -> Table | None:
        """None where the rows need a closer look."""
        width = self._dialect.widths[1]
        if len(data) > MAX_CELL_BYTES and np.diff(regular.ends, prepend=0).max() > MAX_CELL_BYTES:
            raise too_long_error(
                self._place(regular.starts[np.diff(regular.ends, prepend=0).argmax()])
            )
        if self._has_blank_row(data, regular):
            return None
        empty = [at for at in self._empty if at < width]
        frame = self._frame(data[: regular.size], sorted([*self._positions.values(), *empty]))
        if frame is None or frame.height != len(regular.starts):
            return None
        if any((frame[str(at)] != "").any() for at in empty):
            return None
        starts = regular.starts
        lines = np.asarray(starts) + self._line if not isinstance(starts, range) else None
        columns = {name: as_cells(frame[str(at)]) for name, at in self._positions.items()}
        return self._table(
            columns, range(self._line, self._line + len(starts)) if lines is None else lines
        )

    def _has_blank_row(self, data: bytes, regular: Regular) -> bool:
        starts = np.concatenate([[0], regular.ends[:-1]])
        filler = f'{self._dialect.separator} \t"\r\n'.encode()
        is_filler = np.zeros(256, bool)
        is_filler[list(filler)] = True
        text = np.frombuffer(data, np.uint8)
        rows = np.arange(len(starts))
        for step in range(4):  # nearly every row shows itself within a few bytes
            rows = rows[is_filler[text[np.minimum(starts[rows] + step, regular.ends[rows] - 1)]]]
        bounds = zip(starts[rows].tolist(), regular.ends[rows].tolist(), strict=True)
        return any(not data[start:end].strip(filler) for start, end in bounds)

    def _frame(self, data: bytes, positions: list[int]) -> pl.DataFrame | None:
        width = self._dialect.widths[1]
        numbers = {self._positions[name] for name in self._numbers}
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=self._dialect.separator,
                schema={str(at): pl.Float64 if at in numbers else pl.String for at in range(width)},
                columns=positions if 0 < len(positions) < width else None,
            )
        except pl.exceptions.PolarsError:
            if not numbers:
                return None
        # Some number is not plain. From here on, its column is left to `read_batch`.
        tried, self._numbers = self._numbers, set()
        frame = self._frame(data, positions)
        if frame is not None:
            texts = {name: frame[str(self._positions[name])] for name in tried}
            self._numbers = {
                name
                for name, cells in texts.items()
                if cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()
            }
        return frame

    def _parse_carefully(self, data: bytes) -> Table:
        dialect, lines = self._dialect, split_lines(data)
        rows, starts, end = [], [], len(lines)
        try:
            for start, _, cells in parse(
                lines, dialect.separator, dialect.spaced, dialect.widths[1]
            ):
                if self._is_blank(cells, lines[start]):
                    self._blank_rows += 1
                    self._first_blank = self._first_blank or self._line + start
                    continue
                self._check_row(cells, start, lines)
                rows.append(cells)
                starts.append(self._line + start)
        except BrokenQuoteError as broken:
            if not broken.at_end:
                raise quote_error(self._place(broken.line)) from None
            end = broken.line
        self._carried = "".join(lines[end:]).encode()
        self._line += end
        columns = {
            name: pl.Series([row[at] or None for row in rows], dtype=pl.String)
            for name, at in self._positions.items()
        }
        return self._table(columns, np.array(starts, np.int64))

    def _is_blank(self, cells: list[str], line: str) -> bool:
        # In a file of one column, "" is how writers tell a missing value from a blank line.
        return not any(map(str.strip, cells)) and not (
            len(self._dialect.names) == 1 and '"' in line
        )

    def _check_row(self, cells: list[str], start: int, lines: list[str]) -> None:
        widths = self._dialect.widths
        if len(cells) not in widths:
            remedy = (
                "Quote any cell that holds the separator" if len(cells) > widths[0] else "Mend it"
            )
            if '"' in lines[start]:
                remedy = "Check its quotes"
            raise DataError(
                f"{self._place(start)}: the row has {counted(len(cells), 'cell')}, but the header "
                f"has {widths[0]}. {remedy}, or if {self._dialect.separator!r} is not the "
                "separator, give --separator."
            )
        for at in self._empty:
            if at < len(cells) and cells[at].strip():
                raise DataError(
                    f"{self._place(start)}: cell {at + 1} holds {shown(cells[at])}, but its "
                    "column has no name. Name it in the header, or mend the row."
                )

    def _table(self, columns: dict[str, Any], lines: Any) -> Table:
        places = Places(lines, (f"{self._file.name}, line",))
        return Table(tuple(columns), columns, places, self._dialect.origin)
