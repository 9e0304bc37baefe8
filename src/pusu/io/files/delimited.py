"""CSV and its kin. Polars parses the blocks that are proven regular, and `csv` the others."""

from __future__ import annotations

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from pusu.core.limits import MAX_CELL_BYTES
from pusu.core.wording import counted
from pusu.errors import DataError
from pusu.io.cells import Cells
from pusu.io.conventions import known_decimal
from pusu.io.files import decoding
from pusu.io.files.dialect import quote_error, sniff
from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.files.header import MOST_NOTES, count_footer, drop_empty
from pusu.io.files.records import BrokenQuoteError, RowBounds, parse, scan, split_lines
from pusu.io.series import as_cells
from pusu.io.table import Deferred, Places, Table
from pusu.kernels import one_ahead
from pusu.kernels.arrays import Indices

# Polars would drop a byte-order mark, or unpack text that begins as compressed data does.
_MISREAD_STARTS = (codecs.BOM_UTF8, b"x\x01", b"x^")
_TAIL_BYTES = 1 << 16
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)")


class DelimitedReader(Reader):
    def __init__(self, file: File) -> None:
        self.file, self.divisible = file, not file.gzipped
        self.dialect = sniff(file)
        # A large file is not searched for a late cell: its unused columns stay, to be ignored.
        empty = set(self.dialect.unused if file.size <= decoding.BLOCK_BYTES else ())
        for table, _ in self.read(ReadRequest(list(empty))) if empty else ():
            empty -= {name for name in empty if (table.cells(name).str.strip_chars() != "").any()}
        self.names = drop_empty(self.dialect.names, empty, file)

    def read(self, request: ReadRequest) -> Iterator[Piece]:
        parser = _Parser(self, request)
        low, high = request.share
        before = 0.0
        blocks = decoding.read_blocks(self.file)
        scanned = ((block, parser.scan(block), done) for block, done in blocks)
        for block, regular, done in one_ahead(scanned):
            if before >= high and high < 1:
                return
            # Earlier blocks are scanned too: only that tells where rows begin, and on which line.
            table = parser.feed(block, regular, wanted=before >= low, last=done == 1)
            before = done
            if table is not None and table.rows:
                yield table, done
        parser.finish()


class _Parser:
    """Turns successive blocks into tables, and carries a row that a block cuts to the next."""

    def __init__(self, reader: DelimitedReader, request: ReadRequest) -> None:
        self._file, self._dialect = reader.file, reader.dialect
        self._syntax, self._width = reader.dialect.syntax, reader.dialect.widths[1]
        positions = {name: at for at, name in enumerate(self._dialect.names)}
        self._positions = {name: positions[name] for name in request.names}
        self._numbers = {
            name
            for name, column in request.numbers.items()
            if known_decimal(column, self._dialect.origin) != ","
            and column.decimal != ","  # or a departure from training would go untold
            and not column.percent
        }
        self._sampling = request.sampling
        self._skip = self._dialect.lines
        self._line = self._skip + 1
        self._carried = b""
        self._dropped: Counter[str] = Counter()  # rows, by what they are
        self._first_dropped: dict[str, int] = {}

    def feed(
        self, block: bytes, regular: RowBounds | None, wanted: bool, last: bool
    ) -> Table | None:
        """Return the rows that end in this block. `regular` is its scan as it came."""
        if len(self._carried) > MAX_CELL_BYTES:
            raise decoding.too_long_error(self._place(0))
        if self._carried and b'"' not in block.replace(b'""', b""):
            self._carried += block  # the open quote cannot close here
            return None
        data = self._carried + self._after_header(block)
        data = self._before_footer(data) if last else data
        if not data:
            return None
        if not data.endswith((b"\n", b"\r")):
            data += b"\n"
        if b'"' not in data and b"\n" not in data:
            data = data.replace(b"\r", b"\n")
        if data is not block:
            regular = self.scan(data)
        checks = (self._has_blank_row, self._has_repeat) if wanted else ()
        if regular is None or any(check(data, regular) for check in checks):
            table = self._parse_carefully(data)
            return table if wanted else None
        parsed = self._parse_regular(data, regular) if wanted else None
        self._carried, self._line = data[regular.size :], self._line + regular.lines
        return parsed

    def finish(self) -> None:
        if self._carried:
            raise quote_error(self._place(0))
        for what, line in self._first_dropped.items():
            rows = counted(self._dropped[what], what) + " of the header" * (what == "repeat")
            self._file.tell(what, f"skipped {rows}, from line {line}.")

    def _drop(self, what: str, line: int) -> None:
        self._dropped[what] += 1
        self._first_dropped.setdefault(what, self._line + line)

    def _place(self, line: int) -> str:
        return f"{self._file.name}, line {self._line + line}"

    def _after_header(self, block: bytes) -> bytes:
        start = 0
        while self._skip and start < len(block):
            line = _LINE.match(block, start)
            start, self._skip = line.end() if line else len(block), self._skip - 1
        return block[start:]

    def _before_footer(self, data: bytes) -> bytes:
        lines = data[-_TAIL_BYTES:].splitlines(keepends=True)[len(data) > _TAIL_BYTES :]
        last: list[list[str]] = []
        for line in reversed(lines[-MOST_NOTES:]):
            if self._syntax.quoted and line.count(b'"') % 2:
                break  # a cell of several lines
            try:
                last.insert(0, next(parse([line.decode()], self._syntax, self._width))[2])
            except BrokenQuoteError:
                break
        count = count_footer(last, self._dialect.widths, self._file)
        return data[: -sum(map(len, lines[-count:]))] if count else data

    def scan(self, data: bytes) -> RowBounds | None:
        if data.startswith(_MISREAD_STARTS) or not data.endswith(b"\n"):
            return None
        return scan(data, self._syntax, self._width)

    def _parse_regular(self, data: bytes, regular: RowBounds) -> Table:
        starts, names = regular.starts, list(self._positions)
        if len(data) > MAX_CELL_BYTES:
            sizes = np.diff(regular.ends, prepend=0)
            if sizes.max() > MAX_CELL_BYTES:
                raise decoding.too_long_error(self._place(starts[sizes.argmax()]))
        read = partial(self._parse_columns, data, regular)
        nbytes = regular.size + 16 * len(starts) * len(names)
        columns = Deferred(names, read, nbytes) if self._sampling else read(names, None)
        if isinstance(starts, range):
            return self._table(columns, range(self._line, self._line + len(starts)))
        self._doubt_quotes(regular.long_rows(data))
        return self._table(columns, starts + self._line)

    def _parse_columns(
        self, data: bytes, regular: RowBounds, names: Sequence[str], rows: Indices | None
    ) -> dict[str, Cells]:
        """Parse with Polars, or with `csv` where Polars fails or finds other rows."""
        text = data[: regular.size] if rows is None else regular.rows(data, rows)
        positions = {name: self._positions[name] for name in names}
        frame = None
        if not text.startswith(_MISREAD_STARTS):
            frame = self._frame(text, sorted(positions.values()))
        if frame is not None and frame.height == len(regular.ends if rows is None else rows):
            return {name: self._cells(frame[str(at)]) for name, at in positions.items()}
        records = parse(split_lines(text), self._syntax)
        return self._columns([cells for _, _, cells in records], positions)

    def _cells(self, parsed: pl.Series) -> Cells:
        spaced = self._syntax.spaced and parsed.dtype == pl.String
        return as_cells(parsed.str.strip_chars_start(" ") if spaced else parsed)

    def _columns(self, rows: list[list[str]], positions: Mapping[str, int]) -> dict[str, Cells]:
        def column(at: int) -> pl.Series:
            cells = [(row[at] or None) if at < len(row) else None for row in rows]
            return pl.Series(cells, dtype=pl.String)

        return {name: self._cells(column(at)) for name, at in positions.items()}

    def _doubt_quotes(self, long_rows: Iterable[tuple[int, bytes]]) -> None:
        """Two stray quotes, such as ditto marks, make one valid cell of the rows between them."""
        mark, count = self._syntax.separator.encode(), self._width - 1
        first = None
        for start, row in long_rows:
            if not count or any(line and line.count(mark) != count for line in row.splitlines()):
                return  # cells here do hold line breaks
            first = start if first is None else first
        if first is not None:
            self._file.tell(
                "quotes",
                f"a quoted cell on line {self._line + first} runs over lines that look like "
                "whole rows, and is read as one cell. If quotes are plain text, give --no-quotes.",
            )

    def _has_repeat(self, data: bytes, regular: RowBounds) -> bool:
        if not (repeat := self._dialect.repeat.encode()):
            return False
        # Only rows that end as the header does are looked at: searching the block takes longer.
        text = np.frombuffer(data, np.uint8)
        ends = regular.ends[regular.ends > len(repeat)] - 1
        ends -= text[ends - 1] == ord("\r")
        for back, byte in enumerate(reversed(repeat), 1):
            if not len(ends := ends[text[ends - back] == byte]):
                return False
        return True

    def _has_blank_row(self, data: bytes, regular: RowBounds) -> bool:
        starts = np.concatenate([[0], regular.ends[:-1]])
        filler = f'{self._syntax.separator} \t"\r\n'.encode()
        is_filler = np.zeros(256, bool)
        is_filler[list(filler)] = True
        text = np.frombuffer(data, np.uint8)
        rows = np.arange(len(starts))
        for step in range(4):  # nearly every row shows itself within a few bytes
            rows = rows[is_filler[text[np.minimum(starts[rows] + step, regular.ends[rows] - 1)]]]
        bounds = zip(starts[rows].tolist(), regular.ends[rows].tolist(), strict=True)
        return any(not data[start:end].strip(filler) for start, end in bounds)

    def _frame(self, data: bytes, positions: list[int]) -> pl.DataFrame | None:
        width, numbers = self._width, {self._positions[name] for name in self._numbers}
        present = [at for at in positions if at < width]  # the header may be wider than the rows
        absent = [pl.lit(None, pl.String).alias(str(at)) for at in positions if at >= width]
        try:
            return pl.read_csv(
                data,
                has_header=False,
                separator=self._syntax.separator,
                schema={str(at): pl.Float64 if at in numbers else pl.String for at in range(width)},
                quote_char='"' if self._syntax.quoted else None,
                columns=present if 0 < len(present) < width else None,
            ).with_columns(absent)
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
        rows, starts, long_rows, end = [], [], [], len(lines)
        try:
            for start, stop, cells in parse(lines, self._syntax, self._width):
                if self._is_blank(cells, lines[start]):
                    self._drop("blank row", start)
                elif dialect.repeat and lines[start].strip("\ufeff\r\n") == dialect.repeat:
                    self._drop("repeat", start)
                else:
                    self._check_row(cells, start, lines)
                    rows.append(cells)
                    starts.append(self._line + start)
                    if stop > start + 1:
                        long_rows.append((start, "".join(lines[start:stop]).encode()))
        except BrokenQuoteError as broken:
            if not broken.at_end:
                raise quote_error(self._place(broken.line)) from None
            end = broken.line
        self._doubt_quotes(long_rows)
        self._carried = "".join(lines[end:]).encode()
        self._line += end
        return self._table(self._columns(rows, self._positions), np.array(starts, np.int64))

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
            if self._syntax.quoted and '"' in lines[start]:
                remedy = "Check its quotes, or give --no-quotes if they are plain text"
            raise DataError(
                f"{self._place(start)}: the row has {counted(len(cells), 'cell')}, but the header "
                f"has {widths[0]}. {remedy}. If {self._syntax.separator!r} is not the "
                "separator, give --separator."
            )

    def _table(self, columns: Mapping[str, Cells], lines: range | Indices) -> Table:
        places = Places(lines, (f"{self._file.name}, line",))
        return Table(tuple(columns), columns, places, self._dialect.origin)
