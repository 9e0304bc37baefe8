"""The correction's parameters for bins: smooth functions of numbers, and one for each category."""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from pusu.core.grids import Axis, Bins, Grid, GridLayout, Layout
from pusu.core.terms import Lookup
from pusu.kernels.arrays import Flags, Floats, Indices, divide_or_zero, starts_of, sums_at
from pusu.tuned.correction import Prior, sparse_rows
from pusu.tuned.design import Design
from pusu.tuned.views import marginals, smoother

# The prior's standard deviations, in log odds, and the bandwidths of its curves, in ranks.
_BIN_SPREAD = 1.4
_CURVE_SPREAD, _INTERACTION_SPREAD = 0.7, 0.5  # as shares of a bin's
_BANDWIDTH, _INTERACTION_BANDWIDTH = 1.0, 0.6
_FARTHEST = 4.0  # standard deviations, past which a line is level


def _smooth_basis(axis: Axis, totals: Floats, bandwidth: float) -> Floats:
    """Return bins by basis functions, whose random sums vary as smoothly as the kernel."""
    kernel = smoother(axis, totals, bandwidth, sharp=True)
    if kernel is None:
        return np.eye(axis.size)[:, totals > 0]
    # Pivoted Cholesky: the few columns that it takes are all that a wide kernel has.
    basis, rest = np.zeros((0, axis.size)), (totals > 0) * 1.0
    while rest[pivot := rest.argmax()] > 0.02:
        function = (kernel[pivot] - basis[:, pivot] @ basis) / math.sqrt(rest[pivot])
        basis, rest = np.concatenate([basis, function[None]]), rest - function**2
    return basis.T


def _line(axis: Bins, totals: Floats) -> Floats:
    """Return the standardised value of each range, and 0 for the bins outside them."""
    edges = axis.edges / (np.abs(axis.edges).max() or 1)  # so that no square overflows
    ends = np.pad(edges, 1, "reflect", reflect_type="odd")
    middles = (ends[:-1] + ends[1:]) / 2 if len(edges) > 1 else np.arange(2.0)
    shares = divide_or_zero(totals[: axis.ranges], totals[: axis.ranges].sum())
    middles -= shares @ middles
    line = divide_or_zero(middles, np.sqrt(shares @ middles**2)).clip(-_FARTHEST, _FARTHEST)
    return np.pad(line, (0, axis.size - axis.ranges))


class _Stack(NamedTuple):
    """Terms of about one shape, padded to it, so that one product serves them all."""

    terms: int
    bases: Sequence[Floats]  # for each axis: terms by bins by functions. Categories have none.

    def sizes(self) -> tuple[int, int]:
        """Return the number of bins, and of parameters."""
        bins, functions = (math.prod(basis.shape[at] for basis in self.bases) for at in (1, 2))
        return self.terms * bins, self.terms * functions

    def product(self, values: Floats, transposed: bool) -> Floats:
        """Multiply by each term's Kronecker product of bases, which is never formed."""
        width = values.shape[1]
        for basis in self.bases:  # each turn maps the first axis, and makes it the last
            matrix = basis if transposed else basis.mT
            values = values.reshape(self.terms, matrix.shape[1], -1).mT @ matrix
        return values.reshape(self.terms, width, -1).mT.reshape(-1, width)


class BinBlock:
    """The correction's block for all binned terms. Its table has the stacks' padded bins.

    A `straight` block is a plain logistic regression: it has a line for each number, leaves out
    the interactions, and starts from the base rate.
    """

    def __init__(self, design: Design, straight: bool = False) -> None:
        self.head_start = 0.0 if straight else 0.5
        weights = design.examples.balanced_weights
        grids = [_without_singletons(term.grid, design) for term in design.terms.values()]
        grids = [grid for grid in grids if not (straight and grid.is_interaction)]
        self._layout: Layout = GridLayout(tuple(grids))
        bins = [design.bins(grid) for grid in grids]
        totals = [sums_at(b, weights, g.size + 1)[:-1] for g, b in zip(grids, bins, strict=True)]
        self._totals = np.concatenate(totals)
        self._stacks, places = _stacked(
            grids, _bases(grids, totals, straight, design.family.monotone)
        )
        self._places = np.concatenate(places)
        columns = np.array(
            [np.append(to, np.int32(-1)).take(b) for to, b in zip(places, bins, strict=True)]
        ).T
        starts = starts_of((columns >= 0).sum(axis=1))
        width = sum(stack.sizes()[0] for stack in self._stacks)
        self.matrix = sparse_rows(np.ones(starts[-1]), columns[columns >= 0], starts, width)

    def prior(self, training: Flags, width: int) -> Prior:
        bins, parameters = map(starts_of, zip(*(s.sizes() for s in self._stacks), strict=True))

        def product(values: Floats, starts: Indices, transposed: bool) -> Floats:
            parts = zip(self._stacks, starts, starts[1:], strict=False)
            return np.concatenate([stack.product(values[a:b], transposed) for stack, a, b in parts])

        return Prior(
            int(parameters[-1]),
            lambda point: product(_BIN_SPREAD * point, parameters, False),
            lambda table: _BIN_SPREAD * product(table, bins, True),
        )

    def centred(self, table: Floats) -> Floats:
        """Give each term a mean of zero, so that a value with no bin is like the average one."""
        starts, totals = self._layout.starts[:-1], self._totals[:, None]
        values = table[self._places]
        sums = np.add.reduceat(values * totals, starts)
        means = divide_or_zero(sums, np.add.reduceat(totals, starts))
        table[self._places] = np.where(values != 0, values - means[self._layout.part_of_each], 0.0)
        return table

    def correction(self, table: Floats, earlier: Lookup | None) -> Lookup:
        """Return the table as a term, plus an earlier correction of some of the same terms."""
        table = np.pad(table[self._places], ((0, 1), (0, 0)))
        if earlier is not None:
            table += self._layout.taken_from(earlier.layout, earlier.table)
        return Lookup(self._layout, table)


def _without_singletons(grid: Grid, design: Design) -> Grid:
    """Drop the categories that are met once: they teach nothing that another fold could use."""
    if grid.is_interaction or isinstance(grid.axes[0], Bins):
        return grid
    return grid.with_axis(grid.axes[0].keeping(np.bincount(design.bins(grid), None, grid.size) > 1))


def _bases(
    grids: Sequence[Grid], totals: Sequence[Floats], straight: bool, monotone: Container[str]
) -> list[list[Floats]]:
    """Return each term's basis on each of its axes. A category alone needs none."""
    margins: dict[Axis, Floats] = {}
    for grid, counts in zip(grids, totals, strict=True):
        margins |= zip(grid.axes, marginals(counts.reshape(grid.shape)), strict=True)
    side = cache(lambda axis: _smooth_basis(axis, margins[axis], _INTERACTION_BANDWIDTH))

    def bases(grid: Grid) -> list[Floats]:
        axis, *others = grid.axes
        if others:
            return [side(axis) * _INTERACTION_SPREAD, *map(side, others)]
        if not isinstance(axis, Bins):
            return []
        apart = np.eye(axis.size)[:, axis.ranges :]  # missing and special values
        # A shape against the order would be flattened later, and the rest had relied on it.
        if axis.feature in monotone or (straight and not len(axis.edges)):
            return [apart]
        if straight:
            return [np.column_stack([_line(axis, margins[axis]), apart])]
        return [_smooth_basis(axis, margins[axis], _BANDWIDTH) * _CURVE_SPREAD]

    return list(map(bases, grids))


def _stacked(
    grids: Sequence[Grid], bases: Sequence[list[Floats]]
) -> tuple[list[_Stack], list[Indices]]:
    """Stack terms of like shape. Also return where each term's bins are among the padded ones."""
    alike: dict[tuple[int, ...], list[int]] = {}
    for term, by_axis in enumerate(bases):
        alike.setdefault(tuple(len(basis).bit_length() // 2 for basis in by_axis), []).append(term)
    stacks, places, start = [], {}, 0
    for terms in alike.values():
        padded = []
        for of_axis in zip(*(bases[term] for term in terms), strict=True):
            padded.append(np.zeros((len(terms), *np.max([b.shape for b in of_axis], 0, initial=1))))
            for room, basis in zip(padded[-1], of_axis, strict=True):
                room[: basis.shape[0], : basis.shape[1]] = basis
        first = start
        for term in terms:
            shape = tuple(basis.shape[1] for basis in padded) or grids[term].shape
            bins = start + np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
            places[term] = bins[tuple(map(slice, grids[term].shape))].ravel()
            start += bins.size
        stacks.append(_Stack(len(terms) if padded else start - first, padded))
    return stacks, [places[term] for term in range(len(grids))]
