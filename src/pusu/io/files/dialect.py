"""Settling a delimited file's separator and header from its first rows."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from pusu.core.parsing.numerals import is_marker, parse_numeral
from pusu.errors import DataError
from pusu.io.conventions import has_na_among_numbers, proven_conventions
from pusu.io.files.decoding import legacy_encoding, read_blocks
from pusu.io.files.file import File
from pusu.io.files.header import HEAD_ROWS, Row, filled, find_header, is_unmistakable, lay_out
from pusu.io.files.records import BrokenQuoteError, Record, Syntax, parse, split_lines
from pusu.io.table import Origin

# ="007" is how exports keep a spreadsheet from dropping zeros.
FORMULA = r'^="([^"]*)"$'

# The comma is last, because in a tie it is more likely to be a decimal mark.
_SEPARATORS = "\t;|,"
_NO_SEPARATOR = "\x1f"
_HEAD_BYTES = 1 << 18
_HEAD_CELLS = 4000  # that are parsed, to see how the file writes numbers and dates


@dataclass(frozen=True)
class CsvDialect:
    syntax: Syntax
    positions: dict[str, int]  # of the columns, by name
    unused: list[str]  # the columns with neither a name nor a value in the first rows
    widths: tuple[int, int]  # of the header and of the rows, which differ by empty cells only
    lines: int  # before the first row of data
    origin: Origin
    repeat: str  # the header's line, if joined files can be told by it
    has_formulas: bool


def sniff(file: File) -> CsvDialect:
    """Settle a file's dialect, as far as its options leave it open."""
    options = file.options
    skipped = max((options.header_row or 0) - 1, 0)
    lines = _head(file, skipped + HEAD_ROWS) or [""]
    declared = re.fullmatch(r'"?sep=([\0-!#-\x7f])"?[,;\t]*', lines[0].rstrip("\r\n"), re.I)
    skipped = max(skipped, bool(declared))
    lines = lines[skipped:]
    separator = options.separator or (declared[1] if declared else _guess_separator(lines, file))

    syntax = Syntax(separator, spaced=True, quoted=not options.no_quotes)
    syntax = replace(syntax, spaced=_is_spaced(lines, syntax))
    records = _records(lines, syntax)
    rows = [record.cells for record in records]
    parsed = records[-1].stop if records else 0
    if parsed < len(lines) and not any(map(filled, rows)):
        raise quote_error(f"{file.name}, line {skipped + parsed + 1}", lines[parsed])

    header = 0 if options.header_row is not None else find_header(rows, file)[0]
    if _has_row_names(records[header:], lines, separator):
        rows[header] = ["", *rows[header]]
        file.tell("row names", "the header is one name short, so the first column is row names.")
    widths = _widths(rows[header:], options.header_row != 0)
    layout = lay_out(rows, file, lambda at: skipped + records[at].start + 1, max(widths), "line")

    body = rows[layout.start :]
    unused = [
        name
        for name in layout.unnamed & layout.positions.keys()
        if not any(filled(row[layout.positions[name] :][:1]) for row in body)
    ]
    whole = [row for row in body if len(row) == widths[1]][: _HEAD_CELLS // max(widths) + 2]
    columns = list(zip(*whole, strict=True))
    decimal, date_order = proven_conventions(columns)
    origin = Origin(
        file.name,
        options,
        from_text=True,
        legacy_encoding=legacy_encoding(file),
        separator=separator,
        decimal=decimal,
        date_order=date_order,
        marks_na=any(map(has_na_among_numbers, columns)),
    )
    repeat = ""
    if layout.header >= 0 and is_unmistakable(rows[layout.header]):
        repeat = "".join(lines[slice(*records[layout.header][:2])]).strip("\r\n")
    if layout.start:
        skipped += records[layout.start - 1].stop
    has_formulas = any('="' in line for line in lines)
    return CsvDialect(
        syntax, layout.positions, unused, widths, skipped, origin, repeat, has_formulas
    )


def quote_remedy(line: str) -> str:
    if '\\"' in line:
        return (
            'A quote after a backslash (\\") is not read as part of a cell: save the file with '
            "such quotes doubled, as Spark does with the option escape='\"', or as Parquet."
        )
    return (
        'Close each quote at the end of its cell, and double any quote inside it (""). If quotes '
        "are plain text, give --no-quotes."
    )


def quote_error(place: str, line: str) -> DataError:
    return DataError(
        f'{place}: a quote (") is opened and not closed at the end of a cell. {quote_remedy(line)}'
    )


def _head(file: File, most: int) -> list[str]:
    lines: list[str] = []
    size = 0
    for block, _ in read_blocks(file, _HEAD_BYTES):
        lines += split_lines(block)
        size += len(block)
        if len(lines) >= most or size >= 16 * _HEAD_BYTES:
            break
    return lines


def _records(lines: list[str], syntax: Syntax) -> list[Record]:
    records: list[Record] = []
    with suppress(BrokenQuoteError):  # reading the rows will report it
        for start, stop, cells in islice(parse(lines, syntax), HEAD_ROWS):
            if '="' in lines[start]:
                cells = [re.sub(FORMULA, r"\1", cell) for cell in cells]
            records.append(Record(start, stop, cells))
    return records


def _usual_width(rows: Sequence[Row]) -> tuple[int, float]:
    """Return the commonest width of the rows that are not blank, and its share of them."""
    widths = Counter(len(row) for row in rows if filled(row))
    width = max(widths, key=lambda width: (widths[width], width), default=0)
    return width, widths[width] / widths.total() if widths else 1.0


def _widths(rows: Sequence[Row], has_header: bool) -> tuple[int, int]:
    """Return the width of the first row and of the others, which only empty cells may part."""
    width, _ = _usual_width(rows[has_header:])
    header = len(rows[0]) if has_header and rows else width
    if not width or any(filled(row[min(width, header) :]) for row in rows):
        return header, header
    return header, width


def _guess_separator(lines: list[str], file: File) -> str:
    """Return the separator that shows the most of the wanted names, and then the evenest rows."""
    quoted = not file.options.no_quotes
    head = lines[:HEAD_ROWS]
    candidates = [mark for mark in _SEPARATORS if any(mark in line for line in head)]
    if len(head) > 1 and all(parse_numeral(line) or is_marker(line) for line in head[1:]):
        candidates = [mark for mark in candidates if mark in head[0]]  # decimal commas cut nothing

    best = _NO_SEPARATOR
    best_rank = (0, False, 0.0)
    for separator in [*candidates, _NO_SEPARATOR, " "]:
        # Words have spaces between them too, so a space must show what no other separator does.
        if separator == " " and best_rank[0]:
            break
        rows = [record.cells for record in _records(lines, Syntax(separator, True, quoted))]
        header, held = find_header(rows, file)
        width, evenness = _usual_width(rows[header + 1 :])
        if not rows or (separator == " " and not (held and width > 1 and evenness > 0.9)):
            continue
        is_cut = len(rows[header]) > 1
        if width > 1 and not is_cut:
            evenness = 0.0
        rank = (held, is_cut and evenness >= 0.5, evenness * len(rows[header + 1 :]))
        if rank > best_rank:
            best = separator
            best_rank = rank
    return best


def _is_spaced(lines: list[str], spaced: Syntax) -> bool:
    """Whether a space follows each separator in the first line that is as wide as the rows are.

    Between spaces, an empty cell looks like a run: runs are joined unless that makes rows ragged.
    """
    records = _records(lines, spaced)
    width, evenness = _usual_width([record.cells for record in records])
    if spaced.aligned:
        unjoined = _records(lines, replace(spaced, spaced=False))
        return evenness >= _usual_width([record.cells for record in unjoined])[1]
    line = next((lines[start] for start, _, cells in records if len(cells) == width), "")
    return 0 < line.count(spaced.separator) == line.count(f"{spaced.separator} ")


def _has_row_names(records: Sequence[Record], lines: list[str], separator: str) -> bool:
    """Whether each row under the first begins with a name of its own, as R's write.table writes."""
    body = [record for record in records[1:] if filled(record.cells)]
    if not body or {len(record.cells) for record in body} != {len(records[0].cells) + 1}:
        return False
    names = {record.cells[0] for record in body}
    # Between commas, a bare number is more likely the first half of 1,5.
    numbered = separator != "," and all(map(str.isdigit, names))
    quoted = lines[body[0].start].startswith('"')
    ends_blank = not any(record.cells[-1].strip() for record in body)
    return len(names) == len(body) and (numbered or quoted) and not ends_blank
