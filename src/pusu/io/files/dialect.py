"""Settling a delimited file's separator and header from its first rows."""

from __future__ import annotations

import re
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, cast

from pusu.core.parsing.numerals import is_marker, parse_numeral
from pusu.errors import DataError
from pusu.io.conventions import has_na_among_numbers, proven_conventions
from pusu.io.files.decoding import read_blocks
from pusu.io.files.file import File
from pusu.io.files.header import column_names, is_unmistakable, split_header
from pusu.io.files.records import BrokenQuoteError, Syntax, parse, split_lines
from pusu.io.table import Origin

# The comma is last, because in a tie it is more likely to be a decimal mark.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_HEAD_BYTES, _HEAD_ROWS, _HEAD_CELLS = 1 << 18, 200, 4000


@dataclass(frozen=True)
class CsvDialect:
    syntax: Syntax
    names: list[str]
    unused: list[str]  # the columns with neither a name nor a value in the first rows
    widths: tuple[int, int]  # of the header and of the rows, which differ by empty cells only
    lines: int  # before the first row of data
    origin: Origin
    repeat: str  # the header's line, if joined files can be told by it


def sniff(file: File) -> CsvDialect:
    """Settle a file's dialect, as far as its options leave it open."""
    options = file.options
    skipped = max((options.header_row or 0) - 1, 0)
    lines = _head(file, skipped + _HEAD_ROWS) or [""]
    declared = re.fullmatch(r'"?sep=([\0-\x7f])"?[,;\t]*', lines[0].rstrip("\r\n"), re.I)
    skipped = max(skipped, bool(declared))
    lines, quoted = lines[skipped:], not options.no_quotes
    separator = options.separator or (declared[1] if declared else _guess_separator(lines, quoted))
    if declared and separator == '"':
        raise DataError(f"{file.name}, line 1: a quote is no separator. Give --separator.")
    syntax = Syntax(separator, _is_spaced(lines, Syntax(separator, True, quoted)), quoted)
    records = _records(lines, syntax)
    rows = [cells for _, _, cells in records]
    if not any(map(any, rows)) and (rest := len(lines) - (records[-1][1] if records else 0)):
        raise quote_error(f"{file.name}, line {skipped + len(lines) - rest + 1}")
    at, first = split_header(rows, file, lambda at: skipped + records[at][0] + 1)
    body = rows[first:]
    start, end, header = records[at] if at >= 0 else (0, 0, [""] * _usual_width(body))

    width = _usual_width(body) or len(header)
    shorter = min(width, len(header))
    if any(cell.strip() for row in [header, *body] for cell in row[shorter:]):
        width = len(header)
    padded = header + [""] * (width - len(header))
    names = column_names(padded, file, f"{file.name}, line {skipped + start + 1}")
    unused = [
        name
        for at, name in enumerate(names)
        if not (padded[at].strip() or any("".join(row[at : at + 1]).strip() for row in body))
    ]
    whole = [row for row in body if len(row) == width][: _HEAD_CELLS // width + 2]
    decimal, date_order = proven_conventions(zip(*whole, strict=True))
    marks_na = any(map(has_na_among_numbers, zip(*whole, strict=True)))
    origin = Origin(file.name, options, True, separator, decimal, date_order, marks_na)
    repeat = lines[start].strip("\r\n") if is_unmistakable(header) and end == start + 1 else ""
    skipped += records[first - 1][1] if first else 0
    return CsvDialect(syntax, names, unused, (len(header), width), skipped, origin, repeat)


def quote_error(place: str) -> DataError:
    return DataError(
        f'{place}: a quote (") is opened and not closed at the end of a cell. Close it, and '
        'double any quote inside a quoted cell (""). If quotes are plain text, give --no-quotes.'
    )


def _head(file: File, most: int) -> list[str]:
    lines: list[str] = []
    size = 0
    with closing(cast("Any", read_blocks(file, _HEAD_BYTES))) as blocks:
        for block, _ in blocks:
            lines += split_lines(block)
            size += len(block)
            if len(lines) >= most or size >= 16 * _HEAD_BYTES:
                break
    return lines


def _is_spaced(lines: list[str], spaced: Syntax) -> bool:
    """Whether a space follows each separator in the first line that is as wide as the rows are.

    Between spaces, an empty cell looks like a run: runs are joined unless that makes rows ragged.
    """
    if spaced.aligned:
        return _evenness(lines, spaced) >= _evenness(lines, replace(spaced, spaced=False))
    records = _records(lines, spaced)
    width = _usual_width([cells for _, _, cells in records])
    line = next((lines[start] for start, _, cells in records if len(cells) == width), "")
    return 0 < line.count(spaced.separator) == line.count(f"{spaced.separator} ")


def _evenness(lines: list[str], syntax: Syntax) -> int:
    """Count the rows of the commonest width."""
    widths = Counter(len(cells) for _, _, cells in _records(lines, syntax))
    return max(widths.values(), default=0)


def _records(lines: list[str], syntax: Syntax) -> list[tuple[int, int, list[str]]]:
    records: list[tuple[int, int, list[str]]] = []
    with suppress(BrokenQuoteError):  # reading the rows will report it
        records.extend(islice(parse(lines, syntax), _HEAD_ROWS))
    return records


def _usual_width(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if any(map(str.strip, row)))
    return max(widths, key=lambda width: (widths[width], width), default=0)


def _guess_separator(lines: list[str], quoted: bool) -> str:
    """Return the separator that cuts the most rows into the same number of cells."""
    best, best_score = _NO_SEPARATOR, (0.0, False)
    for separator in _SEPARATORS:
        if not any(separator in line for line in lines[:_HEAD_ROWS]):
            continue
        records = _records(lines, Syntax(separator, True, quoted))
        rows = [cells for _, _, cells in records if any(cells)]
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
