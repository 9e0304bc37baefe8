"""Cutting delimited text into rows and cells: a quick check, and a careful parser."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pusu.core.limits import MAX_CELL_BYTES
from pusu.kernels.arrays import Array, Indices

_LF, _CR, _QUOTE = b'\n\r"'
_GAPS = (b"  ", b"\n ", b" \n", b" \r", b"\t")
_CACHED_BYTES = 1 << 18  # a piece stays in the processor's cache while it is searched twice


@dataclass(frozen=True)
class Syntax:
    """How a line is cut into cells."""

    separator: str
    spaced: bool = False  # spaces may follow a separator, so a run of spaces is one
    quoted: bool = True

    @property
    def aligned(self) -> bool:
        return self.spaced and self.separator == " "


@dataclass(frozen=True)
class RowBounds:
    """Where the rows are in regular text: all are of one width, and every quote is in its place."""

    size: int  # in bytes, up to the end of the last whole row
    lines: int
    starts: range | Indices  # the line of each row, from 0
    ends: Indices  # the offset just past each row

    def rows(self, data: bytes, chosen: Indices) -> bytes:
        starts = np.where(chosen > 0, self.ends[chosen - 1], 0).tolist()
        bounds = zip(starts, self.ends[chosen].tolist(), strict=True)
        return b"".join([data[start:end] for start, end in bounds])

    def long_rows(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        """The first line and the text of each row that takes several lines."""
        for row in np.flatnonzero(np.diff(self.starts, append=self.lines) > 1):
            yield int(self.starts[row]), data[self.ends[row - 1] if row else 0 : self.ends[row]]


def scan(data: bytes, syntax: Syntax, width: int) -> RowBounds | None:
    """None unless any parser would cut this text, which ends in a line feed, in the same way."""
    text = np.frombuffer(data, np.uint8)
    mark = ord(syntax.separator)
    if syntax.aligned and (data[0] == mark or any(gap in data for gap in _GAPS)):
        return None
    if _CR in data and (text[np.flatnonzero(text[:-1] == _CR) + 1] != _LF).any():
        return None
    if syntax.quoted and _QUOTE in data:
        return _scan_quoted(text, mark, width)
    pieces = [(at, text[at : at + _CACHED_BYTES]) for at in range(0, len(text), _CACHED_BYTES)]
    breaks = []
    marks = []
    for at, piece in pieces:
        breaks.append(np.flatnonzero(piece == _LF) + (at + 1))
        marks.append(np.packbits(piece == mark, bitorder="little"))
    ends = np.concatenate(breaks)
    if not _each_row_holds(np.concatenate(marks), ends, width - 1):
        return None
    return RowBounds(int(ends[-1]), len(ends), range(len(ends)), ends)


def _each_row_holds(packed: Array, ends: Indices, count: int) -> bool:
    """Counts 64 bits at a time, which is several times as quick as finding each of them."""
    words = np.zeros(len(packed) // 8 + 1, "<u8")
    words.view(np.uint8)[: len(packed)] = packed
    before = np.cumsum(np.bitwise_count(words), dtype=np.int64)
    word, bit = np.divmod(ends, 64)
    counts = before[word] - np.bitwise_count(words[word] >> bit.astype(np.uint64))
    return bool((counts == count * np.arange(1, len(ends) + 1)).all())


def _scan_quoted(text: Array, mark: int, width: int) -> RowBounds | None:
    offsets = np.flatnonzero((text == mark) | (text == _LF) | (text == _QUOTE))
    marks = text[offsets]
    is_quote = marks == _QUOTE
    quotes = offsets[is_quote]
    edge = np.zeros(256, bool)
    edge[[mark, _LF, _CR, _QUOTE]] = True
    if not (edge[text[quotes[::2] - 1]].all() and edge[text[quotes[1::2] + 1]].all()):
        return None
    outside = ~(np.logical_xor.accumulate(is_quote) | is_quote)
    row_ends = np.flatnonzero(marks[outside] == _LF)
    if not len(row_ends) or (row_ends != np.arange(1, len(row_ends) + 1) * width - 1).any():
        return None
    is_break = marks == _LF
    lines = np.flatnonzero(outside[is_break]) + 1
    ends = offsets[is_break & outside] + 1
    return RowBounds(int(ends[-1]), int(lines[-1]), np.concatenate([[0], lines[:-1]]), ends)


class BrokenQuoteError(Exception):
    """A quote that opens on `line` is closed wrongly or, if `at_end`, not in the lines at hand."""

    def __init__(self, line: int, at_end: bool) -> None:
        self.line = line
        self.at_end = at_end


class Record(NamedTuple):
    start: int  # its first line
    stop: int  # the line after its last
    cells: list[str]


def parse(lines: list[str], syntax: Syntax) -> Iterator[Record]:
    """Yield each row, as Python's `csv` module cuts it."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_CELL_BYTES))
    if syntax.aligned:
        lines = [line.replace("\t", " ").strip(" \r\n") + "\n" for line in lines]
    at = 0
    while at < len(lines):
        first = at
        reader = _reader(map(lines.__getitem__, range(first, len(lines))), syntax)
        try:
            for cells in reader:
                yield Record(at, first + reader.line_num, cells)
                at = first + reader.line_num
        except csv.Error as error:
            try:
                cells = next(_reader([_requoted(lines[at], syntax.separator)], syntax))
            except csv.Error:
                raise BrokenQuoteError(at, "end of data" in str(error)) from None
            yield Record(at, at + 1, cells)
            at += 1


def _reader(lines: Iterable[str], syntax: Syntax) -> Any:
    return csv.reader(
        lines,
        delimiter=syntax.separator,
        skipinitialspace=syntax.spaced,
        quoting=csv.QUOTE_MINIMAL if syntax.quoted else csv.QUOTE_NONE,
        strict=True,
    )


def _requoted(line: str, separator: str) -> str:
    """Mend the two slips that leave no doubt, in a line that `csv` refuses.

    They are blanks after a closing quote, and a cell that begins with a quotation: `"Best" film`.
    """
    mark = re.escape(separator)
    end = rf"(?![^{mark}\r\n])"
    line = re.sub(rf'"(?:(?!{mark})[ \t])+{end}', '"', line)
    plain = rf'[^"{mark}\r\n]'
    quotation = rf'(?<![^{mark}])"{plain}*(?<!\\)"(?={plain})(?:{plain}|"{plain}*")*+{end}'
    return re.sub(quotation, lambda cell: '"' + cell[0].replace('"', '""') + '"', line)


def split_lines(data: bytes) -> list[str]:
    # Bytes are split at CR and LF only; strings at form feeds and more besides.
    return [line.decode() for line in data.splitlines(keepends=True)]
