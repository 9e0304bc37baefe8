"""CSV and its kin. Polars parses the blocks that are proven regular, and `csv` the others."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from pusu.core.limits import MAX_CELL_BYTES
from pusu.core.wording import counted
from pusu.errors import DataError
from pusu.io.cells import Cells, encode
from pusu.io.conventions import known_decimal
from pusu.io.files import decoding
from pusu.io.files.dialect import FORMULA, quote_error, quote_remedy, sniff
from pusu.io.files.file import File, Piece, Reader, ReadRequest
from pusu.io.files.header import FOOT_ROWS, count_footer, drop_empty, filled
from pusu.io.files.records import BrokenQuoteError, RowBounds, parse, scan, split_lines
from pusu.io.series import as_cells
from pusu.io.table import Deferred, Places, Table
from pusu.kernels import one_ahead
from pusu.kernels.arrays import Indices

_TAIL_BYTES = 1 << 16
_LINE = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n)")


class DelimitedReader(Reader):
    def __init__(self, file: File) -> None:
        self.file = file
        self.divisible = not file.gzipped
        self.dialect = sniff(file)
        # A large file is not searched for a late cell: its unused columns stay, to be ignored.
        empty = set(self.dialect.unused if file.size <= decoding.BLOCK_BYTES else ())
        if empty:
            for table, _ in self.read(ReadRequest(list(empty))):
                empty -= {name for name in empty if filled(encode(table.cells(name)).values)}
        self.names = drop_empty(self.dialect.positions, empty, file)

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
        self._file = reader.file
        self._dialect = reader.dialect
        self._syntax = reader.dialect.syntax
        self._width = reader.dialect.widths[1]
        self._positions = {name: reader.dialect.positions[name] for name in request.names}
        self._numbers = {
            self._positions[name]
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
        if last:
            data = self._before_footer(data)
        if not data:
            return None
        if not data.endswith((b"\n", b"\r")):
            data += b"\n"
        if b'"' not in data and b"\n" not in data:
            data = data.replace(b"\r", b"\n")
        if data is not block:
            regular = self.scan(data)
        if regular is None or (wanted and self._has_row_to_drop(data, regular)):
            table = self._parse_carefully(data)
            return table if wanted else None
        parsed = self._parse_regular(data, regular) if wanted else None
        self._carried = data[regular.size :]
        self._line += regular.lines
        return parsed

    def finish(self) -> None:
        if self._carried:
            raise quote_error(self._place(0), self._carried.splitlines()[0].decode())
        for what, line in self._first_dropped.items():
            rows = counted(self._dropped[what], what)
            if what == "repeat":
                rows += " of the header"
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
            start = line.end() if line else len(block)
            self._skip -= 1
        return block[start:]

    def _before_footer(self, data: bytes) -> bytes:
        lines = data[-_TAIL_BYTES:].splitlines(keepends=True)
        if len(data) > _TAIL_BYTES:
            del lines[0]  # it may be cut
        last: list[list[str]] = []
        for line in reversed(lines[-FOOT_ROWS:]):
            if self._syntax.quoted and line.count(b'"') % 2:
                break  # a cell of several lines
            try:
                last.insert(0, next(parse([line.decode()], self._syntax)).cells)
            except BrokenQuoteError:
                break
        count = count_footer(last, self._dialect.widths, self._file)
        return data[: -sum(map(len, lines[-count:]))] if count else data

    def scan(self, data: bytes) -> RowBounds | None:
        if not data.endswith(b"\n"):
            return None
        return scan(data, self._syntax, self._width)

    def _parse_regular(self, data: bytes, regular: RowBounds) -> Table:
        starts = regular.starts
        names = list(self._positions)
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
        """Parse the named columns of some rows, or for None of all."""
        text = memoryview(data)[: regular.size] if rows is None else regular.rows(data, rows)
        positions = {name: self._positions[name] for name in names}
        # Under a header, or Polars would take a first cell such as x^2 for packed data.
        header = self._syntax.separator.join(map(str, range(self._width)))
        text = b"".join([header.encode(), b"\n", text])
        try:
            frame = self._frame(text, sorted(positions.values()))
        except pl.exceptions.PolarsError:
            # Some number is not plain. From here on, its column is read as text.
            tried = self._numbers
            self._numbers = set()
            frame = self._frame(text, sorted(positions.values()))
            self._numbers = {at for at in tried if _are_plain_numbers(frame[str(at)])}
        return {name: self._cells(frame[str(at)]) for name, at in positions.items()}

    def _frame(self, text: bytes, positions: list[int]) -> pl.DataFrame:
        width = self._width
        present = [at for at in positions if at < width]  # the header may be wider than the rows
        absent = [pl.lit(None, pl.String).alias(str(at)) for at in positions if at >= width]
        return pl.read_csv(
            text,
            separator=self._syntax.separator,
            schema={
                str(at): pl.Float64 if at in self._numbers else pl.String for at in range(width)
            },
            quote_char='"' if self._syntax.quoted else None,
            columns=present if 0 < len(present) < width else None,
        ).with_columns(absent)

    def _cells(self, parsed: pl.Series) -> Cells:
        if parsed.dtype == pl.String and self._syntax.spaced:
            parsed = parsed.str.strip_chars_start(" ")
        if parsed.dtype == pl.String and self._dialect.has_formulas:
            parsed = parsed.str.replace(FORMULA, "$1")
        return as_cells(parsed)

    def _doubt_quotes(self, long_rows: Iterable[tuple[int, bytes]]) -> None:
        """Two stray quotes, such as ditto marks, make one valid cell of the rows between them."""
        mark = self._syntax.separator.encode()
        count = self._width - 1
        first = None
        for start, row in long_rows:
            if not count or any(line and line.count(mark) != count for line in row.splitlines()):
                return  # cells here do hold line breaks
            if first is None:
                first = start
        if first is not None:
            self._file.tell(
                "quotes",
                f"a quoted cell on line {self._line + first} runs over lines that look like "
                "whole rows, and is read as one cell. If quotes are plain text, give --no-quotes.",
            )

    def _has_row_to_drop(self, data: bytes, regular: RowBounds) -> bool:
        """Whether a row is blank, or may repeat the header."""
        if self._dialect.repeat and self._dialect.repeat.encode() in data:
            return True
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

    def _parse_carefully(self, data: bytes) -> Table:
        lines = split_lines(data)
        rows = []
        starts = []
        long_rows = []
        end = len(lines)
        try:
            for start, stop, cells in parse(lines, self._syntax):
                text = "".join(lines[start:stop])
                # In a file of one column, "" is how writers tell a missing value from a blank line.
                if not filled(cells) and not (self._dialect.widths == (1, 1) and '"' in text):
                    self._drop("blank row", start)
                elif text.strip("\ufeff\r\n") == (self._dialect.repeat or None):
                    self._drop("repeat", start)
                else:
                    self._check_width(cells, start, text)
                    rows.append(cells)
                    starts.append(self._line + start)
                    if stop > start + 1:
                        long_rows.append((start, text.encode()))
        except BrokenQuoteError as broken:
            if not broken.at_end:
                raise quote_error(self._place(broken.line), lines[broken.line]) from None
            end = broken.line
        self._doubt_quotes(long_rows)
        self._carried = "".join(lines[end:]).encode()
        self._line += end

        def column(at: int) -> Cells:
            cells = [(row[at] or None) if at < len(row) else None for row in rows]
            return self._cells(pl.Series(cells, dtype=pl.String))

        columns = {name: column(at) for name, at in self._positions.items()}
        return self._table(columns, np.array(starts, np.int64))

    def _check_width(self, cells: list[str], start: int, text: str) -> None:
        widths = self._dialect.widths
        if len(cells) in widths:
            return
        if self._syntax.quoted and '"' in text:
            remedy = quote_remedy(text)
        elif len(cells) > widths[0]:
            remedy = "Quote any cell that holds the separator."
        else:
            remedy = "Mend it."
        raise DataError(
            f"{self._place(start)}: the row has {counted(len(cells), 'cell')}, but the header has "
            f"{widths[0]}. {remedy} If {self._syntax.separator!r} is not the separator, give "
            "--separator."
        )

    def _table(self, columns: Mapping[str, Cells], lines: range | Indices) -> Table:
        places = Places(lines, (f"{self._file.name}, line",))
        return Table(tuple(columns), columns, places, self._dialect.origin)


def _are_plain_numbers(strings: pl.Series) -> bool:
    return strings.cast(pl.Float64, strict=False).null_count() == strings.null_count()
