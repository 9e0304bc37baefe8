"""Telling a table's header, units and footer from its rows, in a text file or a sheet."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from itertools import pairwise, zip_longest
from typing import TypeAlias

from pusu.core.parsing.dates import parse_date
from pusu.core.parsing.numerals import is_marker, parse_numeral
from pusu.core.wording import counted, shown
from pusu.errors import DataError
from pusu.io.files.file import File
from pusu.io.names import check_names, name_key

Fields: TypeAlias = Sequence[str]

MOST_NOTES = 30  # rows above the header, or below the table
TOTALS = "(?:grand |sub)?totals?|sum|summe|合计|总计"
_FOOTER = re.compile(
    rf"\s*[#*©]|[\W\d]*(?:{TOTALS}|page|source|notes?|rows?|records?|generated|exported|end)\b",
    re.IGNORECASE,
)
_TYPE = re.compile(r"[cds]|continuous|discrete|class|meta|str(ing)?|bool|(int|float)\d*")


def _filled(row: Fields) -> int:
    return sum(1 for cell in row if cell.strip())


def _all_words(row: Fields) -> bool:
    return not any(map(parse_numeral, row))


def _is_word(cell: str) -> bool:
    return not (is_marker(cell) or parse_numeral(cell.lstrip("<>=≤≥ ")) or parse_date(cell))


def _holds_numbers(column: Fields) -> bool:
    values = [cell for cell in column[:30] if not is_marker(cell)]
    return len(values) > 2 and all(map(parse_numeral, values))


def _by_column(row: Fields, below: Sequence[Fields]) -> list[tuple[str, list[str]]]:
    """Pair each cell of a row that holds a value with the cells under it."""
    columns = zip(row, zip_longest(*below, fillvalue=""), strict=False)
    return [(c.strip(), [*map(str.strip, column)]) for c, column in columns if not is_marker(c)]


def is_unmistakable(header: Fields) -> bool:
    """Whether a row equal to this header repeats it. Under x,y or 0,1 such a row may be data."""
    wordy = any(len(name.strip().encode()) > 3 for name in header)
    return wordy and _filled(header) > 1 and _all_words(header)


def _is_note(row: Fields, below: Sequence[Fields]) -> bool:
    """Whether a row is narrower than the next, which is a header by its words above numbers."""
    if len(below) < 2 or len(row) >= _filled(below[0]):
        return False
    return _all_words(below[0]) and not _all_words(below[1])


def find_header(rows: Sequence[Fields]) -> int:
    """Return the position of the first row that is as full as a table's rows are."""
    filled = [_filled(row) for row in rows]
    found = first = next((at for at, count in enumerate(filled) if count), 0)
    tallies = Counter(count for count in filled if count)
    usual = max(tallies, key=lambda count: (tallies[count], count), default=0)
    if not usual or (usual == 1 and len(rows[first]) == 1 and len(rows[-1]) == 1):
        return first
    full = max(count for count in tallies if count == usual or tallies[count] > 1 or usual == 1)
    for at in range(first, min(first + MOST_NOTES, len(rows))):
        row = rows[at]
        # A saved index has no name, so the header of a narrow table can be half empty.
        indexed = filled[at] == len(row) - 1 > 0 and not row[0].strip()
        if (filled[at] > full / 2 or indexed) and not _is_note(row, rows[at + 1 : at + 3]):
            found = at
            break
    # Notes such as "Exported,2026-01-05" can be nearly as full, but a gap follows them.
    for at in range(found + 2, min(found + MOST_NOTES, len(rows))):
        if not filled[at - 1] and max(filled[found:at]) < filled[at] and _all_words(rows[at]):
            return at
    return found


def _describes_columns(row: Fields, below: Sequence[Fields], markers: Container[str]) -> bool:
    """Whether a row holds units or types: words above numbers, and nothing that recurs."""
    if len(below) < 4 or len(row) < 2 or not all(_is_word(c) or is_marker(c) for c in row):
        return False
    cells = [pair for pair in _by_column(row, below) if pair[0] not in markers]
    signs = sum(
        _holds_numbers(column[1:]) or bool(_TYPE.fullmatch(cell) and len(cell + column[-1]) > 2)
        for cell, column in cells
    )
    return signs >= min(len(cells), 2) > 0 and not any(cell in column for cell, column in cells)


def _looks_like_data(header: Fields, below: Sequence[Fields]) -> bool:
    """Whether most names are numbers, sentences, or values that recur in their columns."""
    cells = _by_column(header, [row for row in below if row != header])
    numbered = [int(cell) for cell, _ in cells if cell.isdecimal() and len(cell) < 5]
    if len(numbered) > 1 and all(b == a + 1 for a, b in pairwise(numbered)):
        return False  # positions or years
    values = sum(cell in column or not _is_word(cell) for cell, column in cells)
    sentences = sum(len(cell.split()) > 5 for cell, _ in cells)
    named = any(_is_word(cell) and _holds_numbers(column) for cell, column in cells)
    return values > 0 and values + sentences > len(cells) / 2 and not named


def split_header(
    rows: Sequence[Fields], file: File, number: Callable[[int], int]
) -> tuple[int, int]:
    """Return the position of the header, or -1 for none, and that of the first row of data.

    `rows` begin at the header if the options name it. `number` gives a row's number in the file.
    """
    asked = file.options.header_row
    if asked and not (rows and _filled(rows[0])):
        raise DataError(f"{file.name} has nothing in row {asked}. Give another --header-row.")
    if not any(map(_filled, rows)):
        raise DataError(f"{file.name} is empty.")
    if asked is not None:
        return (0, 1) if asked else (-1, 0)
    at = find_header(rows)
    if at:
        titles = [cell.strip() for row in rows[:at] for cell in row if cell.strip()]
        beginning = f", beginning {shown(titles[0])}" if titles else ""
        remedy = "If the header is another row, give its number as --header-row."
        file.tell("titles", f"skipped {counted(at, 'row')} above the header{beginning}. {remedy}")
    start, markers = at + 1, file.options.markers
    while start < min(at + 4, len(rows)):
        if not _describes_columns(rows[start], rows[start + 1 :], markers):
            break
        start += 1
    taken = f"row {number(at)} is taken as the header, but"
    if start > at + 1 and not any(map(_is_word, rows[at])):
        remedy = f"If the next row is the header, give --header-row {number(at + 1)}."
        file.tell("header", f"{taken} holds only numbers. {remedy}")
        return at, at + 1
    if start > at + 1:
        units = f"{counted(start - at - 1, 'row')} of units or types under the header"
        file.tell("units", f"skipped {units}. If that is data, give --header-row {number(at)}.")
    elif _looks_like_data(rows[at], rows[start:]):
        file.tell("header", f"{taken} looks like data. If there is no header, give --header-row 0.")
    return at, start


def column_names(header: Fields, file: File, place: str) -> list[str]:
    """Return the name at each position. A column without one is named by its position."""
    names = [cell.strip() or f"column {at}" for at, cell in enumerate(header, 1)]
    keys = [name_key(name, file.options.keep_case) for name in names]
    check_names(names, place, keys, " If there is no header, give --header-row 0.")
    return names


def drop_empty(names: Sequence[str], empty: Container[str], file: File) -> tuple[str, ...]:
    """Return the names but for those of `empty` columns that nobody asks for."""
    kept = tuple(name for name in names if name not in empty or name in file.needed)
    if len(kept) < len(names):
        file.tell("columns", f"skipped {counted(len(names) - len(kept), 'empty column')}.")
    return kept


def count_footer(last: Sequence[Fields], widths: Container[int], file: File) -> int:
    """Return how many of a file's last rows are totals or notes, and announce them.

    A broken row of data must stay an error, so a footer needs two of three signs: another width
    than the table's, a blank row above it, and a word such as Total or Page.
    """
    start = len(last)
    for at in reversed(range(len(last))):
        row, gap = last[at], at > 0 and not _filled(last[at - 1])
        if text := " ".join(row).strip():
            odd = len(row) not in widths
            if not odd and (_filled(row) > 1 or len(row) < 3):
                break
            if odd + gap + bool(_FOOTER.match(text)) > 1:
                start, beginning = at, text
    if lines := sum(map(bool, map(_filled, last[start:]))):
        rows = f"{counted(lines, 'row')} below the table"
        file.tell("footer", f"skipped {rows}, beginning {shown(beginning)}.")
    return len(last) - start
