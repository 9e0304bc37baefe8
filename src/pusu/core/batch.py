"""Rows whose cells have been read as numbers, categories and texts."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import numpy as np

from pusu.core.spelling import category_key
from pusu.errors import DataError
from pusu.kernels import Strings, row_chunks
from pusu.kernels.arrays import (
    Array,
    Codes,
    Flags,
    Floats,
    Indices,
    Keys,
    Matrix,
    is_sparse,
    scramble,
)

Rows: TypeAlias = slice | Indices
# One row's features: NaN, None and "" are a missing number, category and text.
Row: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Coded:
    """A column as positions in a list of distinct values; -1 is missing."""

    codes: Codes
    values: Sequence[Any]

    def __getitem__(self, rows: Rows) -> Coded:
        return Coded(self.codes[rows], self.values)

    def __len__(self) -> int:
        return len(self.codes)

    def among(self, values: Sequence[Any]) -> Codes:
        """Return each row's position in another list, which holds all of these values."""
        positions = {value: at for at, value in enumerate(values)}
        moved = [positions[value] for value in self.values]
        if moved == list(range(len(moved))):
            return self.codes
        return np.array([*moved, -1], np.int32).take(self.codes)

    def hashes(self, keep_case: bool = True) -> Keys:
        """Return a key for each row's category, which is the same in any batch; 0 if missing."""
        spelled = (category_key(value, keep_case).encode(errors="replace") for value in self.values)
        keys = scramble(np.fromiter(map(zlib.crc32, spelled), np.uint64, len(self.values)))
        return np.append(keys, np.uint64(0)).take(self.codes)

    def counts(self, weights: Floats | None = None) -> Array:
        """Return how often each value occurs."""
        size = len(self.values) + 1
        counts = sum(
            np.bincount(self.codes[rows] + 1, None if weights is None else weights[rows], size)
            for rows in row_chunks(len(self), max(8 * size, 1 << 15))  # small enough for the cache
        )
        return np.asarray(counts)[1:]


@dataclass(frozen=True)
class Labels:
    """Each row's class, by position, and its weight. A row of class -1 is not counted."""

    codes: Codes
    classes: int
    weights: Floats | None = None

    def __getitem__(self, rows: Rows) -> Labels:
        weights = None if self.weights is None else self.weights[rows]
        return Labels(self.codes[rows], self.classes, weights)

    @cached_property
    def totals(self) -> Floats:
        """The weight of each class."""
        return Coded(self.codes, range(self.classes)).counts(self.weights).astype(np.float64)

    @property
    def row_weights(self) -> Floats:
        """Each row's weight, which is 1 where none was given."""
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    def among(self, kept: Flags) -> Labels:
        """Return the labels with the kept classes renumbered from 0, and the others as -1."""
        positions = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        return Labels(positions[self.codes], int(kept.sum()), self.weights)

    @property
    def counted(self) -> int:
        """How many rows have a class and a weight."""
        if self.weights is None:
            return int(self.totals.sum())
        return int(np.count_nonzero((self.codes >= 0) & (self.weights > 0)))


def row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(frozen=True)
class Batch:
    """Features by name. A numeric matrix is kept whole, so that kernels read it in place.

    In `features`, a number is a float64 array with NaN for missing, a category is `Coded`
    over strings, and a text is `Strings`. Any other name is a column of `block`.
    """

    rows: int
    features: Mapping[str, Floats | Coded | Strings] = field(default_factory=dict)
    block: Matrix | None = None
    block_names: Sequence[str] = ()
    locate: Callable[[int], str] = row_number  # the place of a row, for messages
    memo: dict[Any, Any] = field(default_factory=dict)  # what holds for every slice of the rows
    bags: Mapping[Any, Any] = field(default_factory=dict)  # of texts that are tokenised already
    unknown: frozenset[str] = frozenset()  # features that are blank because they are not known

    @classmethod
    def of_matrix(cls, matrix: Matrix, names: Sequence[str]) -> Batch:
        return cls(matrix.shape[0], {}, matrix, names)

    @classmethod
    def of_row(cls, row: Row, names: Sequence[str]) -> Batch:
        """Return a batch of one row, with just the named numbers."""
        return cls(1, {}, np.array([[row[name] for name in names]], np.float64), names)

    def __getitem__(self, rows: Rows) -> Batch:
        chosen = range(self.rows)[rows] if isinstance(rows, slice) else rows
        if isinstance(chosen, range) and len(chosen) == self.rows:
            return self
        return Batch(
            len(chosen),
            {name: values[rows] for name, values in self.features.items()},
            None if self.block is None else _take_rows(self.block, rows),
            self.block_names,
            lambda row: self.locate(int(chosen[row])),
            self.memo,
            {key: bag[rows] for key, bag in self.bags.items()},
            self.unknown,
        )

    @cached_property
    def _block_positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.block_names)}

    def number(self, name: str) -> Floats:
        values: Any = self.features.get(name)
        if values is None:
            block: Matrix = self.block
            at = self._block_positions[name]
            values = block[:, [at]].toarray()[:, 0] if is_sparse(block) else block[:, at]
        return np.ascontiguousarray(values, np.float64)

    def category(self, name: str) -> Coded:
        values = self.features[name]
        assert isinstance(values, Coded)
        return values

    def text(self, name: str) -> Strings:
        values = self.features[name]
        assert isinstance(values, Strings)
        return values

    def value(self, name: str, row: int) -> Any:
        """Return one cell, as a `Row` holds it."""
        values = self.features.get(name)
        if isinstance(values, Coded):
            return values.values[values.codes[row]] if values.codes[row] >= 0 else None
        if isinstance(values, Strings):
            return values[row : row + 1].tolist()[0]
        if values is None:
            return float(self.block[row, self._block_positions[name]])  # type: ignore[index]
        return float(values[row])

    def matrix(self, names: Sequence[str]) -> Matrix:
        """Return the named numbers side by side: dense or sparse, of any numeric type."""
        if self.block is not None:
            if names is self.block_names or names == self.block_names:
                return self.block
            if not any(name in self.features for name in names):
                return self.block[:, [self._block_positions[name] for name in names]]
        return np.array([self.number(name) for name in names]).reshape(len(names), self.rows).T

    def dense(self, names: Sequence[str]) -> Array:
        matrix = self.matrix(names)
        return matrix.toarray() if is_sparse(matrix) else matrix

    def refuse(
        self, names: Sequence[str], is_wrong: Callable[[Array], Flags], rule: str
    ) -> NoReturn:
        """Raise an error that names the first wrong cell, once a kernel has met one."""
        matrix = self.matrix(names)
        if is_sparse(matrix):
            at = int(np.argmax(is_wrong(matrix.data)))
            row = int(np.searchsorted(matrix.indptr, at, side="right")) - 1
            column = int(matrix.indices[at])
            value = matrix.data[at]
        else:
            row, column = divmod(int(np.argmax(is_wrong(matrix))), len(names))
            value = matrix[row, column]
        shown = f"{value:g}"
        shown = {"nan": "NaN", "inf": "infinity"}.get(shown, shown)
        raise DataError(f"{self.locate(row)}: column {names[column]!r} holds {shown}, but {rule}")

    def refuse_infinity(self, names: Sequence[str]) -> NoReturn:
        remedy = "Cap it, leave the cell empty, or train with --missing inf --missing -inf"
        self.refuse(names, np.isinf, f"numbers must be finite. {remedy} (missing= in pusu.train).")


@dataclass(frozen=True)
class LabelledBatch:
    """Parsed rows to learn from. Any subset of them can be fitted without parsing again."""

    batch: Batch
    labels: Labels
    keys: Keys  # random, by which samples and folds are drawn
    groups: Keys | None = None  # equal for the rows of one customer
    times: Floats | None = None  # NaN where blank

    def __len__(self) -> int:
        return self.batch.rows

    def __getitem__(self, rows: Rows) -> LabelledBatch:
        groups = None if self.groups is None else self.groups[rows]
        times = None if self.times is None else self.times[rows]
        return LabelledBatch(self.batch[rows], self.labels[rows], self.keys[rows], groups, times)


def _take_rows(matrix: Matrix, rows: Rows) -> Matrix:
    if not (is_sparse(matrix) and isinstance(rows, slice)):
        return matrix[rows]
    # SciPy copies the rows that it slices, which takes longer than scoring them.
    start, stop, _ = rows.indices(matrix.shape[0])
    first = matrix.indptr[start]
    last = matrix.indptr[stop]
    view = type(matrix)((stop - start, matrix.shape[1]), dtype=matrix.dtype)
    view.data = matrix.data[first:last]
    view.indices = matrix.indices[first:last]
    view.indptr = matrix.indptr[start : stop + 1] - first
    return view
