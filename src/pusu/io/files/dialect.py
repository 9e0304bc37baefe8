"""Settling a delimited file's separator and header from its first rows."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, cast

from pusu.core.parsing.numerals import is_marker, parse_numeral
from pusu.errors import DataError
from pusu.io.conventions import has_na_among_numbers, proven_conventions
from pusu.io.files.decoding import read_blocks
from pusu.io.files.file import File
from pusu.io.files.header import announce_titles, column_names, find_header, is_unmistakable
from pusu.io.files.records import BrokenQuoteError, parse, split_lines
from pusu.io.table import Origin

# The comma is last, because in a tie it is more likely to be a decimal mark.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_HEAD_BYTES, _HEAD_ROWS, _HEAD_CELLS = 1 << 18, 200, 4000


@dataclass(frozen=True)
class CsvDialect:
    separator: str
    spaced: bool  # a space follows each separator
    names: list[str | None]  # None for an empty column
    widths: tuple[int, int]  # of the header and of the rows, which differ by empty cells only
    lines: int  # before the first row of data
    origin: Origin
    repeat: str  # the header's line, if joined files can be told by it


def sniff(file: File) -> CsvDialect:
    lines = _head(file)
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*', lines[0].rstrip("\r\n"), re.I) if lines else None
    skipped = 1 if declared else 0
    lines = lines[skipped:]
    stated = declared[1] if declared and declared[1].isascii() else None
    separator = file.options.separator or stated or _guess_separator(lines)
    spaced = _is_spaced(lines, separator)
    records = _records(lines, separator, spaced)
    rows = [cells for _, _, cells in records]
    if not any(map(any, rows)) and (rest := len(lines) - (records[-1][1] if records else 0)):
        raise quote_error(f"{file.name}, line {skipped + len(lines) - rest + 1}")
    at = find_header(rows, file)
    header, body = rows[at], rows[at + 1 :]
    place = f"{file.name}, line {skipped + records[at][0] + 1}"
    announce_titles(rows, at, file)

    width = _usual_width(body) or len(header)
    shorter = min(width, len(header))
    if any(cell.strip() for row in [header, *body] for cell in row[shorter:]):
        width = len(header)
    names = column_names(header + [""] * (width - len(header)), body, file, place)
    whole = [row for row in body if len(row) == width][: _HEAD_CELLS // width + 2]
    decimal, date_order = proven_conventions(zip(*whole, strict=True))
    marks_na = any(map(has_na_among_numbers, zip(*whole, strict=True)))
    origin = Origin(file.name, file.options, True, separator, decimal, date_order, marks_na)
    start, end, _ = records[at]
    repeat = lines[start].strip("\r\n") if is_unmistakable(header) and end == start + 1 else ""
    return CsvDialect(separator, spaced, names, (len(header), width), skipped + end, origin, repeat)


def quote_error(place: str) -> DataError:
    return DataError(
        f'{place}: a quote (") is opened and not closed at the end of a cell. Close it, and '
        'double any quote inside a quoted cell ("").'
    )


def _head(file: File) -> list[str]:
    lines: list[str] = []
    size = 0
    with closing(cast("Any", read_blocks(file, _HEAD_BYTES))) as blocks:
        for block, _ in blocks:
            lines += split_lines(block)
            size += len(block)
            if len(lines) >= _HEAD_ROWS or size >= 16 * _HEAD_BYTES:
                break
    return lines


def _is_spaced(lines: list[str], separator: str) -> bool:
    """Whether a space follows each separator in the first line that is as wide as the rows are."""
    records = _records(lines, separator, True)
    width = _usual_width([cells for _, _, cells in records])
    line = next((lines[start] for start, _, cells in records if len(cells) == width), "")
    return 0 < line.count(separator) == line.count(f"{separator} ")


def _records(lines: list[str], separator: str, spaced: bool) -> list[tuple[int, int, list[str]]]:
    records: list[tuple[int, int, list[str]]] = []
    with suppress(BrokenQuoteError):  # reading the rows will report it
        records.extend(islice(parse(lines, separator, spaced), _HEAD_ROWS))
    return records


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _guess_separator(lines: list[str]) -> str:
    """The one that cuts the most rows into the same number of cells."""
    best, best_score = _NO_SEPARATOR, (0.0, False)
    for separator in _SEPARATORS:
        if not any(separator in line for line in lines[:_HEAD_ROWS]):
            continue
        rows = [cells for _, _, cells in _records(lines, separator, True) if any(cells)]
        cut = [row for row in rows if len(row) > 1]
        width = _usual_width(cut)
        if not cut:
            continue
        heads = len(rows[0]) > 1
        if not heads and (2 * len(cut) <= len(rows) or _is_one_column(cut, separator)):
            continue
        score = (sum(len(row) == width for row in cut) / len(rows), heads)
        if score > best_score:
            best, best_score = separator, score
    return best


def _is_one_column(cut: list[list[str]], separator: str) -> bool:
    """Whether rows under an uncut first line are its values, and not a table under a title."""
    if all(parse_numeral(separator.join(row)) or is_marker(row[0]) for row in cut):
        return True
    width = _usual_width(cut)
    return sum(len(row) == width for row in cut) < 0.7 * len(cut)
