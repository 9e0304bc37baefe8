"""What the correction may change: each block is a sparse matrix of rows by cells, and a linear
map from parameters to a table of cells by classes. The map carries the prior."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pusu.core.family import Family
from pusu.core.grids import Axis, Bins, Grid
from pusu.core.terms import Lookup, WordCorrection
from pusu.core.terms.weighted_words import count_evidence, damping, pseudo_counts
from pusu.core.text import Bag
from pusu.kernels import sum_by_class
from pusu.kernels.arrays import Array, Floats, Indices, Matrix, divide_or_zero, starts_of, sums_at
from pusu.tuned.design import Evidence
from pusu.tuned.examples import Examples
from pusu.tuned.views import smoother

_MOST_TOKEN_PARAMETERS = 600_000

# The prior's standard deviations, in log odds, and the bandwidths of its curves, in ranks.
_CELL_SPREAD, _TOKEN_SPREAD = 1.4, 3.2
_CURVE_SPREAD, _PAIR_SPREAD = 0.7, 0.5  # as shares of a cell's
_BANDWIDTH, _PAIR_BANDWIDTH = 1.0, 0.6

Shapes = tuple[Floats, ...]


class Prior(NamedTuple):
    size: int  # rows of parameters
    expand: Callable[[Floats], Floats]  # parameters to the table
    contract: Callable[[Floats], Floats]  # its transpose


class Block(ABC):
    matrix: Matrix

    @abstractmethod
    def prior(self, rows: Indices) -> Prior:
        """Learned from the labels of these rows alone."""

    def centred(self, table: Floats) -> Floats:
        """The same rule, but for what it adds to every row."""
        return table

    @abstractmethod
    def corrected(self, family: Any, table: Floats) -> Family: ...


def _smooth_shapes(axis: Axis, totals: Floats, bandwidth: float) -> Floats:
    """Cells by shapes, whose random sums vary as smoothly as the kernel."""
    kernel = smoother(axis, totals, bandwidth)
    if kernel is None:
        return np.eye(axis.size)[:, totals > 0]
    # Pivoted Cholesky: the few columns that it takes are all that a wide kernel has.
    shapes, rest = np.zeros((axis.size, 0)), (totals > 0) * 1.0
    while rest.max() > 0.02:
        pivot = rest.argmax()
        shape = (kernel[pivot] - shapes @ shapes[pivot]) / np.sqrt(rest[pivot])
        shapes, rest = np.column_stack([shapes, shape]), rest - shape**2
    return shapes


def _line(axis: Bins, totals: Floats) -> Floats:
    """The value itself, standardised, for where the truth is linear."""
    edges = axis.edges / max(np.abs(axis.edges).max(), 1e-300)
    if len(edges) == 1:
        middles = np.array([0.0, 1.0])
    else:
        middles = np.convolve(
            [2 * edges[0] - edges[1], *edges, 2 * edges[-1] - edges[-2]], [0.5, 0.5], "valid"
        )
    shares = divide_or_zero(totals[:-1], totals[:-1].sum())
    middles -= shares @ middles
    return np.append(divide_or_zero(middles, np.sqrt(shares @ middles**2)).clip(-4, 4), 0)


def _rows_by_cells(values: Array, columns: Array, starts: Indices, cells: int) -> Matrix:
    """In the types that the kernels read in place."""
    parts = values.astype(np.float64), columns.astype(np.int32), starts.astype(np.int32)
    return csr_array(parts, shape=(len(starts) - 1, cells))


def _product(shapes: Shapes, values: Floats) -> Floats:
    """Of the shapes' Kronecker product, which is never formed."""
    if len(shapes) < 2:
        return shapes[0] @ values if shapes else values
    (first, second), width = shapes, values.shape[1]
    if width == 1:
        return (first @ values.reshape(first.shape[1], second.shape[1]) @ second.T).reshape(-1, 1)
    across = second @ values.reshape(first.shape[1], second.shape[1], width)
    return (first @ across.reshape(first.shape[1], len(second) * width)).reshape(-1, width)


def _each_product(shapes: list[Shapes], values: Floats, starts: Indices) -> Floats:
    parts = zip(shapes, pairwise(starts.tolist()), strict=True)
    return _CELL_SPREAD * np.concatenate([_product(own, values[a:b]) for own, (a, b) in parts])


class CellBlock(Block):
    def __init__(self, evidence: Evidence) -> None:
        counted, cells = evidence.grid, evidence.cells
        rows = np.where(cells < 0, counted.starts[-1], cells + counted.starts[:-1, None])
        totals = sums_at(
            rows.ravel(), np.tile(evidence.examples.influence, len(rows)), counted.table_size
        )
        # A category that is met once teaches nothing that another fold could use.
        singles = rows[: len(counted.axes)].ravel()
        self.grid: Grid = counted.keeping(np.bincount(singles, minlength=len(totals)) > 1)
        self.totals = self.grid.taken_from(counted, totals)[:-1]
        places = counted.rows_in(self.grid).astype(np.int32).take(rows.T)
        starts = starts_of((places >= 0).sum(axis=1))
        self.matrix = _rows_by_cells(
            np.ones(starts[-1]), places[places >= 0], starts, len(self.totals)
        )
        self._shapes = [self._shapes_of(part) for part in range(len(self.grid.parts))]

    def _shapes_of(self, part: int) -> Shapes:
        """None for a category, one for a number, and one for each side of a pair."""
        grid, totals = self.grid, self.totals[self.grid.span(part)]
        if part >= len(grid.axes):
            pair = grid.pairs[part - len(grid.axes)]
            totals = totals.reshape(pair.first.size, pair.second.size)
            return (
                _smooth_shapes(pair.first, totals.sum(axis=1), _PAIR_BANDWIDTH) * _PAIR_SPREAD,
                _smooth_shapes(pair.second, totals.sum(axis=0), _PAIR_BANDWIDTH),
            )
        axis = grid.axes[part]
        if not isinstance(axis, Bins):
            return ()
        curves = _smooth_shapes(axis, totals, _BANDWIDTH) * _CURVE_SPREAD
        return (np.column_stack([curves, _line(axis, totals)]) if len(axis.edges) else curves,)

    def prior(self, rows: Indices) -> Prior:
        sizes = [
            math.prod(own.shape[1] for own in shapes) if shapes else cells
            for shapes, cells in zip(self._shapes, self.grid.part_sizes(), strict=True)
        ]
        starts, transposed = starts_of(sizes), [tuple(own.T for own in s) for s in self._shapes]
        return Prior(
            int(starts[-1]),
            lambda point: _each_product(self._shapes, point, starts),
            lambda table: _each_product(transposed, table, self.grid.starts),
        )

    def centred(self, table: Floats) -> Floats:
        """So that a value with no cell is like the average one."""
        starts, totals = self.grid.starts[:-1], self.totals[:, None]
        means = divide_or_zero(*(np.add.reduceat(own, starts) for own in (table * totals, totals)))
        return np.where(table != 0, table - means[self.grid.part_of_each], 0.0)

    def corrected(self, family: Any, table: Floats) -> Family:
        return replace(family, correction=Lookup(self.grid, np.pad(table, ((0, 1), (0, 0)))))


class TokenBlock(Block):
    def __init__(self, bag: Bag, examples: Examples) -> None:
        self.examples = examples
        texts = np.bincount(bag.ids, minlength=len(bag.keys))
        common = np.argsort(-texts, kind="stable")[: _MOST_TOKEN_PARAMETERS // examples.classes]
        common = common[texts[common] > 1]
        common = common[np.argsort(bag.keys[common])]
        self.keys, self.rarity = bag.keys[common], np.log((bag.rows + 1) / (texts[common] + 1)) + 1
        self._counts = _rows_by_cells(bag.amounts, bag.ids, bag.starts, len(bag.keys))[:, common]
        damped = damping(self._counts @ self.rarity**2)
        self.matrix = self._counts.copy()
        self.matrix.data *= np.repeat(damped, np.diff(self.matrix.indptr))

    def prior(self, rows: Indices) -> Prior:
        """A token may move as far as it is rare, and as its counts tell the classes apart."""
        examples = self.examples
        counts = sum_by_class(
            self._counts[rows], examples.codes[rows], examples.weights[rows], examples.classes
        )[0].T
        evidence = count_evidence(counts, pseudo_counts(counts.sum(axis=0)))
        scale = (_TOKEN_SPREAD * self.rarity * np.sqrt(2 * evidence.std(axis=1)))[:, None]
        return Prior(len(scale), lambda point: point * scale, lambda table: table * scale)

    def corrected(self, family: Any, table: Floats) -> Family:
        return replace(family, correction=WordCorrection(self.keys, self.rarity, table))
