"""Raw rows as they were given, and where each came from."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pusu.core.batch import Rows
from pusu.core.schema import Positions
from pusu.errors import DataError
from pusu.io.cells import Cells
from pusu.io.names import find_name
from pusu.io.options import GUESS, ReadOptions
from pusu.kernels.arrays import Codes, Indices, Matrix, is_sparse

_SINGLY = 2  # columns: the target and the weight. A caller that wants more will want them all.


@dataclass(frozen=True)
class Places:
    """Row i is at prefixes[which[i]] and numbers[i], as in "visits.csv, line" and 12."""

    numbers: range | Indices
    prefixes: tuple[str, ...] = ("row",)
    which: Codes | None = None  # None while there is one prefix

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Rows) -> Places:
        numbers = self.numbers
        if isinstance(rows, slice):
            numbers = numbers[rows]
        elif isinstance(numbers, range):  # which takes no array of indices
            numbers = numbers.start + numbers.step * (rows % max(len(numbers), 1))
        else:
            numbers = numbers[rows]
        return Places(numbers, self.prefixes, None if self.which is None else self.which[rows])

    def locate(self, row: int) -> str:
        prefix = self.prefixes[0 if self.which is None else self.which[row]]
        return f"{prefix} {self.numbers[row]}"

    @classmethod
    def concat(cls, parts: Sequence[Places]) -> Places:
        prefixes: dict[str, int] = {}
        numbers = []
        which = []
        for part in parts:
            known = [prefixes.setdefault(prefix, len(prefixes)) for prefix in part.prefixes]
            old = np.zeros(len(part), np.int32) if part.which is None else part.which
            which.append(np.array(known, np.int32)[old])
            numbers.append(part[np.arange(len(part))].numbers)
        return cls(np.concatenate(numbers), tuple(prefixes), np.concatenate(which))


class Deferred(Mapping[str, Cells]):
    """Columns that are parsed when asked for: drawing a sample needs the target and a few rows.

    `parse` gives the named columns of some rows, or for None of all.
    """

    def __init__(
        self,
        names: Sequence[str],
        parse: Callable[[Sequence[str], Indices | None], Mapping[str, Cells]],
        nbytes: int,
    ) -> None:
        self._names = dict.fromkeys(names)
        self._parse = parse
        self.nbytes = nbytes
        self._parsed: dict[str, Cells] = {}
        self._lock = threading.Lock()

    def __getitem__(self, name: str) -> Cells:
        with self._lock:
            if name in self._names and name not in self._parsed:
                rest = [other for other in self._names if other not in self._parsed]
                self._parsed |= self._parse([name] if len(self._parsed) < _SINGLY else rest, None)
        return self._parsed[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def take(self, rows: Indices) -> Mapping[str, Cells]:
        return self._parse(list(self._names), rows)


@dataclass(frozen=True)
class Origin:
    """What is known of a table from outside its cells."""

    name: str = ""  # of its file
    options: ReadOptions = GUESS
    from_text: bool = False
    legacy_encoding: str | None = None  # that the file was read in, unless it is Unicode
    separator: str = ""
    decimal: str = ""  # the mark that the first rows of the file prove, if any
    date_order: str = ""  # likewise
    marks_na: bool = False  # the first rows of the file have NA among numbers
    bare_text: bool = False  # a list of strings
    kinds: Mapping[str, str] = field(default_factory=dict)  # that the format fixes, as mail does
    time: str | None = None  # the column that orders the rows, unless the user names one
    guessed_labels: bool = False  # they are names of files or folders, which may name no class


@dataclass(frozen=True, eq=False)
class Table:
    """Columns of raw cells by name, or else one numeric matrix."""

    names: Sequence[str]
    columns: Mapping[str, Cells]
    places: Places
    origin: Origin = Origin()
    matrix: Matrix | None = None
    originals: Mapping[str, Any] = field(default_factory=dict)  # kept columns, in their own types

    @property
    def rows(self) -> int:
        return len(self.places)

    @property
    def named(self) -> bool:
        return not isinstance(self.names, Positions)

    @property
    def sparse(self) -> bool:
        return is_sparse(self.matrix)

    @property
    def from_text(self) -> bool:
        return self.origin.from_text

    @property
    def nbytes(self) -> int:
        if isinstance(self.columns, Deferred):
            return self.columns.nbytes
        if self.matrix is None:
            return sum(cells.nbytes for cells in self.columns.values())
        return int(12 * self.matrix.nnz if self.sparse else self.matrix.nbytes)

    def locate(self, row: int) -> str:
        return self.places.locate(row)

    def find(self, name: str) -> str:
        """Return the table's spelling of a column's name. An absent one is an error."""
        if name in self.columns:
            return name
        return find_name(name, self.names, self.origin.options.keep_case, self.origin.name)

    def cells(self, name: str) -> Cells:
        if self.matrix is None:
            return self.columns[name]
        position = self.names.index(name) if self.named else int(name[1:])
        if self.sparse:
            return Cells(self.matrix[:, [position]].toarray()[:, 0])
        return Cells(self.matrix[:, position])

    def select(self, names: Iterable[str]) -> Table:
        spelled = {name: self.find(name) for name in names}
        columns = {name: self.cells(spelling) for name, spelling in spelled.items()}
        originals = {name: self.originals[s] for name, s in spelled.items() if s in self.originals}
        return Table(tuple(columns), columns, self.places, self.origin, originals=originals)

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, rows: Rows) -> Table:
        if not isinstance(rows, slice):
            rows = np.asarray(rows, np.int64)
        elif rows.indices(self.rows) == (0, self.rows, 1):
            return self
        few = not isinstance(rows, slice) and 0 < len(rows) < self.rows / 4
        if few and isinstance(self.columns, Deferred):
            columns = self.columns.take(np.arange(self.rows)[rows])
        else:
            columns = {name: cells[rows] for name, cells in self.columns.items()}
        return replace(
            self,
            columns=columns,
            places=self.places[rows],
            matrix=None if self.matrix is None else self.matrix[rows],
            originals={name: series[rows] for name, series in self.originals.items()},
        )

    @classmethod
    def concat(cls, tables: Iterable[Table]) -> Table:
        """One table's rows after another's. A column that one lacks is missing in its rows."""
        given = list(tables)
        parts = [table for table in given if table.rows] or given[:1]
        first = parts[0]
        if len(parts) == 1:
            return first
        places = Places.concat([part.places for part in parts])
        if not first.named and any(len(part.names) != len(first.names) for part in parts):
            raise DataError("tables without column names must be of one width to be joined.")
        if all(part.matrix is not None for part in parts):
            return replace(first, places=places, matrix=_stack([part.matrix for part in parts]))
        names = dict.fromkeys(name for part in parts for name in part.names)
        columns = {
            name: Cells.concat([_cells_or_none(part, name) for part in parts]) for name in names
        }
        return Table(tuple(names) if first.named else first.names, columns, places, first.origin)


def _cells_or_none(table: Table, name: str) -> Cells:
    present = name in (table.columns if table.matrix is None else table.names)
    return table.cells(name) if present else Cells.blank(table.rows)


def _stack(matrices: Sequence[Matrix]) -> Matrix:
    if not any(map(is_sparse, matrices)):
        return np.concatenate(matrices)
    from scipy import sparse

    return sparse.vstack([sparse.csr_array(matrix) for matrix in matrices], format="csr")
