"""Finding the header among the first rows of a text file or a sheet."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from pusu.core.parsing.numerals import parse_numeral
from pusu.core.wording import counted, shown
from pusu.errors import DataError
from pusu.io.files.file import File
from pusu.io.names import check_names, name_key

_MOST_TITLES = 30


def _filled(row: Sequence[str]) -> int:
    return sum(1 for cell in row if cell.strip())


def _all_words(row: Sequence[str]) -> bool:
    return not any(map(parse_numeral, row))


def _is_note(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether a row is narrower than the next, which is a header by its words above numbers."""
    if len(below) < 2 or len(row) >= _filled(below[0]):
        return False
    return _all_words(below[0]) and not _all_words(below[1])


def is_unmistakable(header: Sequence[str]) -> bool:
    """Whether a row equal to this header repeats it. Under x,y or 0,1 such a row may be data."""
    wordy = any(len(name.strip().encode()) > 3 for name in header)
    return wordy and _filled(header) > 1 and _all_words(header)


def find_header(rows: Sequence[Sequence[str]], file: File) -> int:
    """The position of the header: the first row that is as full as a table's rows are."""
    filled = [_filled(row) for row in rows]
    if not any(filled):
        raise DataError(f"{file.name} is empty.")
    first = next(at for at, count in enumerate(filled) if count)
    tallies = Counter(count for count in filled if count)
    usual = max(tallies, key=lambda count: (tallies[count], count))
    full = max(count for count in tallies if count == usual or tallies[count] > 1 or usual == 1)
    if usual == 1 and len(rows[first]) == 1 and len(rows[-1]) == 1:
        return first
    found = first
    for at in range(first, min(first + _MOST_TITLES, len(rows))):
        row = rows[at]
        # A saved index has no name, so the header of a narrow table can be half empty.
        indexed = filled[at] == len(row) - 1 > 0 and not row[0].strip()
        if (filled[at] > full / 2 or indexed) and not _is_note(row, rows[at + 1 : at + 3]):
            found = at
            break
    # Notes such as "Exported,2026-01-05" can be nearly as full, but a gap follows them.
    for at in range(found + 2, min(found + _MOST_TITLES, len(rows))):
        if not filled[at - 1] and max(filled[found:at]) < filled[at] and _all_words(rows[at]):
            found = at
            break
    return found


def announce_titles(rows: Sequence[Sequence[str]], header: int, file: File) -> None:
    titles = [cell.strip() for row in rows[:header] for cell in row if cell.strip()]
    if header:
        beginning = f", beginning {shown(titles[0])}" if titles else ""
        file.tell("titles", f"skipped {counted(header, 'row')} above the header{beginning}.")


def column_names(
    header: Sequence[str], rows: Sequence[Sequence[str]], file: File, place: str
) -> list[str | None]:
    """The name at each position, and None where neither the header nor `rows` hold anything."""
    names: list[str | None] = [cell.strip() for cell in header]
    for at, name in enumerate(names):
        if not name:
            used = any(len(row) > at and row[at].strip() for row in rows)
            names[at] = f"column {at + 1}" if used else None
    kept = [name for name in names if name is not None]
    check_names(kept, place, [name_key(name, file.options.keep_case) for name in kept])
    if len(kept) < len(names):
        file.tell("columns", f"skipped {counted(len(names) - len(kept), 'empty column')}.")
    return names
