"""The prior on the binned terms' residual tables, as a basis for each axis.

A number's residual is a line, some cosines of its rank whose size falls with their frequency,
and a step at each break. A category's has a value for each level. An interaction's is a sum of
products of its axes' functions.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Container, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pusu.core.grids import Axis, Bins, Grid, Levels
from pusu.kernels import loops
from pusu.kernels.arrays import (
    Codes,
    Floats,
    Indices,
    divide_or_zero,
    starts_of,
    sums_at,
    take_or_zero,
)
from pusu.tuned.constants import constants
from pusu.tuned.evidence import marginals
from pusu.tuned.examples import Examples

_FEW_LEVELS = 32  # with more, rotating a category's functions costs more than it saves
_FARTHEST = 4.0  # standard deviations, past which a line is level


def _number_functions(axis: Bins, totals: Floats, in_interaction: bool) -> Floats:
    """Return the functions of a number, as its ranges by functions."""
    c = constants()
    waves = c.interaction_waves if in_interaction else c.waves
    # A range is as wide as the root of its rows, or one common value would crowd out the rest.
    widths = np.sqrt(totals)
    ranks = divide_or_zero(np.cumsum(widths) - widths / 2, widths.sum())
    frequencies = np.arange(1, min(waves, axis.ranges - 1) + 1)
    decay = c.interaction_decay if in_interaction else c.decay
    cosines = np.cos(np.pi * np.outer(ranks, frequencies)) / frequencies**decay
    steps = np.arange(axis.ranges)[:, None] > np.searchsorted(axis.edges, axis.breaks)
    line = _line(axis, totals) * (c.interaction_line if in_interaction else c.line)
    if not in_interaction:
        cosines *= c.curve
    return np.column_stack([line, cosines, steps])


def _line(axis: Bins, totals: Floats) -> Floats:
    """Return the standardised middle of each range."""
    if axis.ranges <= 2:
        middles = np.arange(float(axis.ranges))
    else:
        edges = axis.edges / np.abs(axis.edges).max()  # so that no square overflows
        ends = np.concatenate([[2 * edges[0] - edges[1]], edges, [2 * edges[-1] - edges[-2]]])
        middles = (ends[:-1] + ends[1:]) / 2
    shares = divide_or_zero(totals, totals.sum())
    middles -= shares @ middles
    return divide_or_zero(middles, np.sqrt(shares @ middles**2)).clip(-_FARTHEST, _FARTHEST)


def _basis(
    axis: Axis, totals: Floats, in_interaction: bool, flat: bool = False, straight=False
) -> Floats:
    """Return bins by functions of mean zero. A `flat` number has none over its ranges.

    They are rotated to be uncorrelated over the rows. That changes no prior, and lets the solver
    treat each by itself.
    """
    functions = np.eye(axis.size) * constants().category
    if isinstance(axis, Bins):
        functions = functions[:, axis.ranges :]  # missing and special values
        if not flat:
            ranges = totals[: axis.ranges]
            curves = _number_functions(axis, ranges, in_interaction)
            if straight:
                curves = curves[:, :1]
            curves -= divide_or_zero(ranges, ranges.sum()) @ curves
            functions = np.hstack([functions, np.zeros((axis.size, curves.shape[1]))])
            functions[: axis.ranges, -curves.shape[1] :] = curves
    shares = divide_or_zero(totals, totals.sum())
    functions = functions - shares @ functions
    variances, rotation = np.linalg.eigh(functions.T @ (functions * shares[:, None]))
    functions = functions @ rotation[:, variances > 1e-9]
    return functions


def _bases(
    grids: Sequence[Grid],
    totals: Sequence[Floats],
    deviations: Floats,
    monotone: Container[str],
    straight,
) -> dict[int, list[Floats]]:
    """Return, by term, a basis for each axis. A category of many values needs none."""
    margins: dict[Axis, Floats] = {}
    for grid, counts in zip(grids, totals, strict=True):
        margins |= zip(grid.axes, marginals(counts.reshape(grid.shape)), strict=True)
    side = cache(lambda axis: _basis(axis, margins[axis], in_interaction=True))

    bases = {}
    for term, grid in enumerate(grids):
        first, *others = grid.axes
        if others:
            bases[term] = [side(first) * deviations[term], *map(side, others)]
        elif isinstance(first, Bins) or (isinstance(first, Levels) and first.size <= _FEW_LEVELS):
            # A shape against the order would be flattened later, when the rest had relied on it.
            flat = first.feature in monotone
            bases[term] = [_basis(first, margins[first], False, flat, straight) * deviations[term]]
    return bases


class _Stack(NamedTuple):
    """Terms of about one shape, padded to it, so that one product serves them all."""

    bases: Sequence[Floats]  # for each axis: terms by bins by functions

    @classmethod
    def of(cls, bases_by_term: Sequence[Sequence[Floats]]) -> _Stack:
        stacked = []
        for of_axis in zip(*bases_by_term, strict=True):
            shape = np.max([basis.shape for basis in of_axis], axis=0, initial=1)
            stacked.append(np.zeros((len(of_axis), *shape)))
            for room, basis in zip(stacked[-1], of_axis, strict=True):
                room[: basis.shape[0], : basis.shape[1]] = basis
        return cls(stacked)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of each term's padded bins."""
        return tuple(basis.shape[1] for basis in self.bases)

    @property
    def bins(self) -> int:
        return len(self.bases[0]) * math.prod(self.shape)

    @property
    def parameters(self) -> int:
        return len(self.bases[0]) * math.prod(basis.shape[2] for basis in self.bases)

    def squared(self) -> _Stack:
        return _Stack([basis**2 for basis in self.bases])

    def product(self, values: Floats, transposed: bool) -> Floats:
        """Multiply by each term's Kronecker product of bases, which is never formed."""
        terms = len(self.bases[0])
        width = values.shape[1]
        for basis in self.bases:  # each turn maps the first axis, and makes it the last
            matrix = basis if transposed else basis.mT
            values = values.reshape(terms, matrix.shape[1], -1).mT @ matrix
        return values.reshape(terms, width, -1).mT.reshape(-1, width)


class _Levels(NamedTuple):
    """The values of all categories of many values. Each is a parameter by itself."""

    deviations: Floats

    @property
    def bins(self) -> int:
        return len(self.deviations)

    @property
    def parameters(self) -> int:
        return len(self.deviations)

    def squared(self) -> _Levels:
        return _Levels(self.deviations**2)

    def product(self, values: Floats, transposed: bool) -> Floats:
        return values * self.deviations[:, None]


class BinBlock:
    """The residuals of the binned terms. A cross has none, as its bins are too thin for one."""

    def __init__(
        self,
        grids: Sequence[Grid],
        bins: Sequence[Codes],
        deviations: Floats,
        monotone: Container[str],
        examples: Examples,
        straight: bool,
    ) -> None:
        """`bins` has the examples' bins in each grid, with one past the last for none."""
        self.width = examples.width
        self.parts: list[_Stack | _Levels] = []  # whose bins make up the table, end to end
        self._places: dict[int, Indices] = {}  # by term: each bin's place in the term's slot
        slots: list[int] = []

        weights = examples.balanced_weights
        totals = [sums_at(b, weights, g.size + 1)[:-1] for g, b in zip(grids, bins, strict=True)]
        bases = _bases(grids, totals, deviations, monotone, straight)
        alike = defaultdict(list)
        for term, by_axis in bases.items():
            alike[tuple(len(basis).bit_length() // 2 for basis in by_axis)].append(term)
        for terms in alike.values():
            stack = _Stack.of([bases[term] for term in terms])
            self.parts.append(stack)
            padded = np.arange(math.prod(stack.shape)).reshape(stack.shape)
            for term in terms:
                self._places[term] = padded[tuple(map(slice, grids[term].shape))].ravel()
                slots.append(padded.size)

        level_deviations = [np.zeros(0)]
        for term, grid in enumerate(grids):
            if term not in bases and (
                constants().cross_residual or isinstance(grid.axes[0], Levels)
            ):
                # A value that is met once teaches nothing that another fold could use.
                repeats = np.bincount(bins[term], minlength=grid.size + 1)[:-1] > 1
                self._places[term] = np.where(repeats, np.cumsum(repeats) - 1, -1)
                slots.append(int(repeats.sum()))
                level_deviations.append(np.full(slots[-1], deviations[term] * constants().category))
        self.parts.append(_Levels(np.concatenate(level_deviations)))

        self.starts = starts_of(slots)
        self.bins = np.empty((len(slots), len(examples.codes)), np.int32)
        for (term, places), in_slot in zip(self._places.items(), self.bins, strict=True):
            loops.map_codes(bins[term], np.append(places, -1).astype(np.int32), in_slot)

    def regressors(self, rows: Indices) -> Regressors:
        return Regressors(self, rows)

    def scores(self, table: Floats) -> Floats:
        """Return what a table gives each example."""
        scores = np.zeros((self.bins.shape[1], self.width))
        loops.add_lookups(self.bins.T, self.starts, table, scores)
        return scores

    def by_term(self, table: Floats) -> dict[int, Floats]:
        """Return each term's part of a table, as its own bins by `width`."""
        return {
            term: take_or_zero(table[start:], places, axis=0)
            for (term, places), start in zip(self._places.items(), self.starts, strict=False)
        }


class Regressors:
    """The map from a `BinBlock`'s parameters to the scores of some examples."""

    def __init__(self, block: BinBlock, rows: Indices) -> None:
        self._block = block
        self._bins = block.bins.take(rows, axis=1)
        self._bin_slices = _slices([part.bins for part in block.parts])
        self._parameter_slices = _slices([part.parameters for part in block.parts])
        self.size = self._parameter_slices[-1].stop * block.width

    def table(self, parameters: Floats) -> Floats:
        block = self._block
        parameters = parameters.reshape(-1, block.width)
        pieces = [
            part.product(parameters[of_part], transposed=False)
            for part, of_part in zip(block.parts, self._parameter_slices, strict=True)
        ]
        return np.concatenate([*pieces, np.zeros((1, block.width))])  # the last is for no bin

    def add_scores(self, parameters: Floats, scores: Floats) -> None:
        loops.add_lookups(self._bins.T, self._block.starts, self.table(parameters), scores)

    def gradient(self, errors: Floats) -> Floats:
        return self._transposed(self._block.parts, errors)

    def curvature(self, variances: Floats) -> Floats:
        return self._transposed([part.squared() for part in self._block.parts], variances)

    def _transposed(self, parts: Sequence[_Stack | _Levels], by_row: Floats) -> Floats:
        starts = self._block.starts
        by_bin = np.zeros((starts[-1] + 1, by_row.shape[1]))
        loops.sum_by_bin(self._bins, starts, by_row, by_bin)
        pieces = [
            part.product(by_bin[of_part], transposed=True)
            for part, of_part in zip(parts, self._bin_slices, strict=True)
        ]
        return np.concatenate(pieces).ravel()


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(starts_of(sizes).tolist())]
