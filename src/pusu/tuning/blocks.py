"""What the correction may change: each block is a sparse matrix of rows by cells, and a linear
map from parameters to a table of cells by classes. The map carries the prior."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pusu.arrays import Floats, Indices, Matrix, divide_or_zero, starts_of
from pusu.families import Family
from pusu.families.views import smoother
from pusu.grids import Axis, Bins, Grid
from pusu.kernels import sum_by_class, table_rows
from pusu.terms import Lookup, WordCorrection
from pusu.terms.weighted_words import count_evidence, damping, pseudo_counts
from pusu.text import Bag
from pusu.tuning.design import Evidence
from pusu.tuning.examples import Examples

_MOST_TOKEN_PARAMETERS = 600_000
P = dict(smooth=0.7, line=1.0, cat=1.0, pair=0.5, pairbw=0.6, word=3.16, scale=1.4)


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


class CellBlock(Block):
    def __init__(self, evidence: Evidence) -> None:
        cells, counted = evidence.cells.T, evidence.grid
        rows, _ = table_rows(cells, counted.starts)
        weights = np.repeat(evidence.examples.influence, cells.shape[1])
        totals = np.bincount(rows.ravel(), weights, counted.table_size)
        # A category that is met once teaches nothing that another fold could use.
        self.grid: Grid = counted.keeping(np.bincount(rows.ravel(), None, len(totals)) > 1)
        self.totals = self.grid.taken_from(counted, totals)
        places = counted.rows_in(self.grid)[rows]
        starts = starts_of((places >= 0).sum(axis=1))
        parts = np.ones(starts[-1], np.uint8), places[places >= 0].astype(np.int32), starts
        self.matrix = csr_array(parts, shape=(len(cells), self.grid.table_size))
        self.classes = evidence.examples.classes
        self._shapes = [self._shapes_of(part, evidence) for part in range(len(self.grid.parts))]

    def _shapes_of(self, part: int, evidence: Evidence) -> tuple[Floats, ...]:
        """None for a category, one for a number, and one for each side of a pair."""
        grid, totals = self.grid, self.totals[self.grid.span(part)]
        if part >= len(grid.axes):
            pair, bandwidth = grid.pairs[part - len(grid.axes)], P["pairbw"]
            totals = totals.reshape(pair.first.size, pair.second.size)
            first = _smooth_shapes(pair.first, totals.sum(axis=1), bandwidth)
            return P["pair"] * P["scale"] * first, _smooth_shapes(
                pair.second, totals.sum(axis=0), bandwidth
            )
        axis = grid.axes[part]
        if not isinstance(axis, Bins):
            return ()
        line = [P["line"] * _line(axis, totals)] if len(axis.edges) else []
        return (
            P["scale"] * np.column_stack([P["smooth"] * _smooth_shapes(axis, totals, 1.0), *line]),
        )

    def prior(self, rows: Indices) -> Prior:
        spans = [self.grid.span(part) for part in range(len(self._shapes))]
        sizes = [
            int(np.prod([own.shape[1] for own in shapes])) if shapes else span.stop - span.start
            for shapes, span in zip(self._shapes, spans, strict=True)
        ]
        starts = starts_of(sizes).tolist()
        owns = list(map(slice, starts, starts[1:]))
        transposed = [tuple(np.ascontiguousarray(own.T) for own in s) for s in self._shapes]

        def apply(
            values: Floats, sources: list[slice], maps: list[Any], targets: list[slice], size: int
        ) -> Floats:
            out = np.zeros((size, self.classes))
            for source, shapes, target in zip(sources, maps, targets, strict=True):
                out[target] = _product(shapes, values[source])
            return out

        return Prior(
            starts[-1],
            lambda point: apply(point, owns, self._shapes, spans, self.grid.table_size),
            lambda table: apply(table, spans, transposed, owns, starts[-1]),
        )

    def centred(self, table: Floats) -> Floats:
        """So that a value with no cell is like the average one."""
        parts, totals = self.grid.part_of_each, self.totals[:-1, None]
        sums = np.add.reduceat(table[:-1] * totals, self.grid.starts[:-1])
        means = divide_or_zero(sums, np.add.reduceat(totals, self.grid.starts[:-1]))
        return np.vstack([(table[:-1] - means[parts]) * table[:-1].any(axis=1)[:, None], table[-1]])

    def corrected(self, family: Any, table: Floats) -> Family:
        return replace(family, correction=Lookup(self.grid, table))


def _product(shapes: tuple[Floats, ...], values: Floats) -> Floats:
    """Of the shapes' Kronecker product, which is never formed."""
    if len(shapes) < 2:
        return shapes[0] @ values if shapes else values * (P["cat"] * P["scale"])
    first, second = shapes
    classes = values.shape[1]
    across = second @ values.reshape(first.shape[1], second.shape[1], classes)
    return (first @ across.reshape(first.shape[1], len(second) * classes)).reshape(-1, classes)


class TokenBlock(Block):
    def __init__(self, bag: Bag, examples: Examples) -> None:
        self.examples = examples
        texts = np.bincount(bag.ids, minlength=len(bag.keys))
        common = np.argsort(-texts, kind="stable")[: _MOST_TOKEN_PARAMETERS // examples.classes]
        common = common[texts[common] > 1]
        common = common[np.argsort(bag.keys[common])]
        self.keys, self.rarity = bag.keys[common], np.log((bag.rows + 1) / (texts[common] + 1)) + 1
        self._counts = csr_array(bag.matrix()[:3], shape=(bag.rows, len(bag.keys)))[:, common]
        damped = damping(self._counts @ self.rarity**2)
        self.matrix = self._counts.astype(np.float64)
        self.matrix.data *= np.repeat(damped, np.diff(self.matrix.indptr))

    def prior(self, rows: Indices) -> Prior:
        """A token may move as far as it is rare, and as its counts tell the classes apart."""
        examples = self.examples
        counts = sum_by_class(
            self._counts[rows], examples.codes[rows], examples.weights[rows], examples.classes
        )[0].T
        evidence = count_evidence(counts, pseudo_counts(counts.sum(axis=0)))
        scale = (P["word"] * self.rarity * np.sqrt(2 * evidence.std(axis=1)))[:, None]
        return Prior(len(scale), lambda point: point * scale, lambda table: table * scale)

    def corrected(self, family: Any, table: Floats) -> Family:
        return replace(family, correction=WordCorrection(self.keys, self.rarity, table))
