"""Telling a table's header and footer from its rows, in a text file or a sheet.

The header is the row that holds the names which the user has given: the target's, or those of a
model's columns. Shapes decide only where no row holds any.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple, TypeAlias

from pusu.core.parsing.dates import parse_date
from pusu.core.parsing.numerals import is_marker, parse_limit, parse_numeral
from pusu.core.wording import counted, listed, shown
from pusu.errors import DataError
from pusu.io.files.file import File
from pusu.io.names import check_names, name_key

Row: TypeAlias = Sequence[str]

HEAD_ROWS = 200  # in which the header is looked for
FOOT_ROWS = 30

_MOST_SUBHEADINGS = 3
_MISTYPED_NUMBER = re.compile(r"\W*\d[^/]*")  # but 1/s is a unit
_DASHES = re.compile(r"[ :]*-[ :]*-[-+: ]*")  # a rule under the header, or no units
_TOTALS = "(?:grand |sub)?totals?|sum|summe|gesamt|合计|总计|合計"
_NOTE = re.compile(
    r"[#*©共]|[-=_`]{3}|"
    rf"[\W\d]*(?:{_TOTALS}|page|source|notes?|rows?|records?|generated|exported|end)\b",
    re.IGNORECASE,
)


class Layout(NamedTuple):
    header: int  # its position among the rows, or -1 if there is none
    start: int  # of the first row of data
    positions: dict[str, int]  # of the columns, by name
    unnamed: set[str]  # the columns that are named by their position


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _is_value(cell: str) -> bool:
    return bool(parse_numeral(cell) or parse_limit(cell) or parse_date(cell))


def _holds_values(column: Iterable[str]) -> bool:
    """Whether a column's first cells are numbers or dates."""
    cells = [cell for cell in column if not is_marker(cell)][:10]
    return bool(cells) and all(map(_is_value, cells))


def _by_column(row: Row, below: Sequence[Row]) -> list[tuple[str, list[str]]]:
    """Pair each cell of a row that holds something with the cells under it."""
    columns = zip(row, zip_longest(*below, fillvalue=""), strict=False)
    return [(c.strip(), [*map(str.strip, column)]) for c, column in columns if not is_marker(c)]


def _keys(names: Iterable[str], file: File) -> set[str]:
    return {name_key(name, file.options.keep_case) for name in names}


def is_unmistakable(header: Row) -> bool:
    """Whether a row equal to this header repeats it. Under x,y or 0,1 such a row may be data."""
    wordy = any(len(name.strip().encode()) > 3 for name in header)
    return wordy and filled(header) > 1 and not any(map(parse_numeral, header))


def find_header(rows: Sequence[Row], file: File) -> tuple[int, int]:
    """Return the header's position, and how many of the wanted names it holds.

    Of two rows that hold as many, the fuller is the header, since a title may hold one too.
    Without any, it is the first row that is more than half as full as the fullest.
    """
    wanted = _keys([*file.needed, file.target], file)
    fullness = [filled(row) for row in rows]
    fullest = max(fullness, default=0)
    first_full = next((at for at, count in enumerate(fullness) if 2 * count > fullest), 0)

    header = first_full
    best = (0, fullest)  # which only a row with a name can beat
    for at, row in enumerate(rows):
        held = wanted & _keys(row, file)
        if (len(held), fullness[at]) <= best:
            continue
        # A class may be called as its column is, as spam often is.
        if at > first_full and _is_data(row, rows[first_full + 1 :], held, file):
            continue
        header = at
        best = (len(held), fullness[at])
        if len(held) >= len(file.needed) and fullness[at] == fullest:
            break
    return header, best[0]


def _is_data(row: Row, rows: Sequence[Row], names: set[str], file: File) -> bool:
    """Whether a row that holds these names has a number too, or has one of them as others do."""
    others = [other for other in rows if other != row]
    recurring = [cell for cell, column in _by_column(row, others) if cell in column]
    return any(map(_is_value, row)) or bool(names & _keys(recurring, file))


def _is_subheading(rows: Sequence[Row], header: int, at: int, markers: Container[str]) -> bool:
    """Whether a row under the header holds units, types or more names, and is no row of data.

    None of its cells is like those below, and two are out of place: a word above numbers, a value
    of its own in a column whose values repeat, or a name for an unnamed column that holds nothing
    else, as a survey's ticks repeat the name of their choice. A lone unit is enough too.
    """
    row = rows[at]
    if _DASHES.fullmatch("".join(row)):
        return True
    gaps = [cell for cell in row if is_marker(cell) and cell.strip(" -")]  # such as NA
    if len(row) < 2 or gaps or any(map(_is_value, row)):
        return False
    cells = [pair for pair in _by_column(row, rows[at + 1 :]) if pair[0] not in markers]
    unnamed = {cell for name, cell in zip(rows[header], row, strict=False) if not name.strip()}
    units = 0
    names = 0
    for cell, column in cells:
        values = Counter(filter(None, column))
        if cell in values and len(values) > 1:
            return False
        if _holds_values(column[_MOST_SUBHEADINGS - 1 :] or column[-1:]):
            units += not _MISTYPED_NUMBER.fullmatch(cell)
        else:
            names += cell in unnamed if cell in values else values.total() > 4 * len(values)
    if at > header + 1 or units:
        return units + names >= min(len(cells), 2) > 0
    return names > 1


def _with_subheadings(rows: Sequence[Row], header: int, file: File) -> tuple[Row, int]:
    """Return the names of a header that may take several rows, and where the data starts."""
    start = header + 1
    last = min(header + _MOST_SUBHEADINGS, len(rows) - 2)
    while start <= last and _is_subheading(rows, header, start, file.options.markers):
        start += 1
    if start == header + 1:
        return rows[header], start

    # A heading that spans several columns gives way to the names under it.
    pairs = [
        (a.strip(), b.strip()) for a, b in zip_longest(*rows[header : header + 2], fillvalue="")
    ]
    names = []
    for (upper, lower), (next_upper, next_lower) in pairwise([*pairs, ("", "")]):
        spans = next_lower and not next_upper and upper not in file.needed
        names.append(lower if lower and (spans or not upper) else upper)
    return names, start


def lay_out(
    rows: Sequence[Row], file: File, number: Callable[[int], int], width: int, unit: str
) -> Layout:
    """Find the header in a file's first rows, and name the columns, which are at least `width`.

    `rows` begin at the header if the options name it. `number` gives a row's number in the file,
    and `unit` is what that counts: "line" or "row".
    """
    asked = file.options.header_row
    if asked and not (rows and filled(rows[0])):
        raise DataError(f"{file.name} has nothing in row {asked}. Give another --header-row.")
    if not any(map(filled, rows)):
        raise DataError(f"{file.name} is empty.")
    if asked is None:
        header, cells, start = _guess_header(rows, file, number)
    else:
        start = min(asked, 1)
        header = start - 1
        cells = rows[0] if asked else []

    given = [cell.strip() for cell in cells] + [""] * (width - len(cells))
    names = [name or f"column {at}" for at, name in enumerate(given, 1)]
    unnamed = {name for name, cell in zip(names, given, strict=True) if not cell}
    place = f"{file.name}, {unit} {number(max(header, 0))}"
    # In a text file, two equal names are more often a row of data than a heading used twice.
    may_repeat = unit == "row" or start > header + 1 or file.trained is not None
    return Layout(header, start, _positions(names, file, place, may_repeat), unnamed)


def _guess_header(
    rows: Sequence[Row], file: File, number: Callable[[int], int]
) -> tuple[int, Row, int]:
    """Return the header's position, its names, and where the data starts. Tell what is skipped."""
    header, held = find_header(rows, file)
    # Most names of a header of two rows may be in its second.
    lacking = file.lacks(_with_subheadings(rows, header, file)[0])
    if header and lacking and not file.lacks(_with_subheadings(rows, header - 1, file)[0]):
        header -= 1
    names, start = _with_subheadings(rows, header, file)

    if header:
        titles = [cell.strip() for row in rows[:header] for cell in row if cell.strip()]
        beginning = f", beginning {shown(titles[0])}" if titles else ""
        file.tell(
            "titles",
            f"skipped {counted(header, 'row')} above the header{beginning}. If the header is "
            "another row, give its number as --header-row.",
        )
    if start > header + 1:
        file.tell(
            "units",
            f"took {counted(start - header - 1, 'row')} under the header for names, units or "
            f"types. If that is data, give --header-row {number(header)}.",
        )
    elif not held and any(map(_is_value, names)):
        file.tell(
            "header",
            f"row {number(header)} is taken as the header, but holds numbers. If there is no "
            "header, give --header-row 0.",
        )
    return header, names, start


def _positions(names: Sequence[str], file: File, place: str, may_repeat: bool) -> dict[str, int]:
    """Return each column's position. The second of one name is numbered, as in "Phone 2".

    It is left out if the user ignores that name, and refused if it is unclear which one is wanted.
    """
    ignored = _keys(file.ignored, file)
    needed = _keys(file.needed, file)
    known = {*file.needed, *(file.trained.names if file.trained else ())}
    copies: Counter[str] = Counter()
    columns = []
    numbered = []
    for at, name in enumerate(names):
        key = name_key(name, file.options.keep_case)
        copies[key] += 1
        if copies[key] > 1:
            if key in ignored:
                continue
            numbered_name = f"{name} {copies[key]}"
            if numbered_name in known or (may_repeat and key not in needed):
                name = numbered_name
                numbered.append(name)
        columns.append((name, at))

    kept = [name for name, _ in columns]
    keys = [name_key(name, file.options.keep_case) for name in kept]
    check_names(kept, place, keys, " If there is no header, give --header-row 0.")
    if numbered and not file.trained:
        file.tell("twins", f"numbered the columns whose names were taken: {listed(numbered)}.")
    return dict(columns)


def drop_empty(names: Iterable[str], empty: Container[str], file: File) -> tuple[str, ...]:
    """Return the names but for those of `empty` columns that nobody asks for."""
    names = tuple(names)
    kept = tuple(name for name in names if name not in empty or name in file.needed)
    if len(kept) < len(names):
        file.tell("columns", f"skipped {counted(len(names) - len(kept), 'empty column')}.")
    return kept


def count_footer(last: Sequence[Row], widths: Container[int], file: File) -> int:
    """Return how many of a file's last rows are totals or notes, and announce them.

    A broken row of data must stay an error, so a note needs two of three signs: another width
    than the table's, a blank row above it, and a word such as Source or Page.
    """
    start = len(last)
    for at in reversed(range(len(last))):
        row = last[at]
        if not filled(row):
            continue
        odd = len(row) not in widths
        after_gap = at > 0 and not filled(last[at - 1])
        if _sums_up(row, last[:at]):
            start = at
        elif not odd and (filled(row) > 1 or len(row) < 3):
            break
        elif odd + after_gap + bool(_NOTE.match(" ".join(row).strip())) > 1:
            start = at
    if footer := [" ".join(row).strip() for row in last[start:] if filled(row)]:
        rows = counted(len(footer), "row")
        file.tell("footer", f"skipped {rows} below the table, beginning {shown(footer[0])}.")
    return len(last) - start


def _sums_up(row: Row, above: Sequence[Row]) -> bool:
    """Whether a row holds the word Total, which no row above it has, and otherwise numbers."""
    words = [cell for cell in row if not is_marker(cell) and not parse_numeral(cell)]
    if len(words) != 1 or filled(row) < 2 or any(words[0] in other for other in above):
        return False
    return bool(above and re.fullmatch(_TOTALS, words[0].strip(" :："), re.IGNORECASE))
