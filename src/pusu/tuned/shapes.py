"""The prior on the residual tables: the functions that each is a random sum of.

A category has a function for each value. A number has a line and, in the curved residual, some
cosines of its rank and a step at each break. An interaction has the products of its axes'.
"""

from __future__ import annotations

from collections.abc import Container, Mapping
from functools import cache
from typing import TypeAlias

import numpy as np

from pusu.core.grids import Axis, Bins, Grid
from pusu.kernels.arrays import Array, Floats, divide_or_zero
from pusu.tuned.constants import constants
from pusu.tuned.evidence import marginals

# For each axis, its bins by functions. A term of many values has none: each is a function.
Bases: TypeAlias = list[Floats]

_FEW_VALUES = 32  # with more, rotating a category's functions costs more than it saves
_FARTHEST = 4.0  # standard deviations, past which a line is level


def bases_of(
    totals: Mapping[Grid, Floats], curved: bool, monotone: Container[str]
) -> dict[Grid, Bases]:
    """Return the bases of each term, given the examples' total weight in each of its bins."""
    margins: dict[Axis, Floats] = {}
    for grid, by_bin in totals.items():
        margins |= zip(grid.axes, marginals(by_bin.reshape(grid.shape)), strict=True)

    @cache
    def basis(axis: Axis, axes: int) -> Floats:
        functions = np.eye(axis.size)
        if isinstance(axis, Bins):
            functions = functions[:, axis.ranges :]  # missing and special values stand alone
            # A shape against the order would be flattened later, when the rest had relied on it.
            if axis.key not in monotone:
                of_ranges = _number_functions(axis, margins[axis], curved, axes)
                functions = np.hstack([of_ranges, functions])
        return _uncorrelated(functions, margins[axis])

    bases: dict[Grid, Bases] = {}
    for grid in totals:
        first = grid.axes[0]
        if grid.is_interaction or isinstance(first, Bins) or 0 < first.size <= _FEW_VALUES:
            bases[grid] = [basis(axis, len(grid.axes)) for axis in grid.axes]
        else:
            bases[grid] = []
    return bases


def _number_functions(axis: Bins, totals: Floats, curved: bool, axes: int) -> Floats:
    """Return bins by functions, which have a mean of 0 over the ranges and are 0 outside them.

    `axes` is how many the term has.
    """
    totals = totals[: axis.ranges]
    shares = divide_or_zero(totals, totals.sum())
    functions: list[Array] = [_line(axis, shares)]
    if curved:
        # A range is as wide as the root of its rows, or one common value would crowd out the rest.
        widths = np.sqrt(totals)
        ranks = divide_or_zero(np.cumsum(widths) - widths / 2, widths.sum())
        waves = constants().waves // axes
        frequencies = np.arange(1, min(waves, axis.ranges - 1) + 1)
        # With sizes of 1 / frequency, |θ|² is the curve's roughness: the integral of its slope².
        sizes = frequencies ** (-1.0 if axes == 1 else -0.5)
        functions.append(np.cos(np.pi * np.outer(ranks, frequencies)) * sizes)
        functions.append(np.arange(axis.ranges)[:, None] > np.searchsorted(axis.edges, axis.breaks))
    of_ranges = np.column_stack(functions)
    of_bins = np.zeros((axis.size, of_ranges.shape[1]))
    of_bins[: axis.ranges] = of_ranges - shares @ of_ranges
    return of_bins


def _line(axis: Bins, shares: Floats) -> Floats:
    """Return the standardised middle of each range. An open one is as wide as its neighbour."""
    if axis.ranges <= 2:
        middles = np.arange(float(axis.ranges))
    else:
        edges = axis.edges / np.abs(axis.edges).max()  # so that no square overflows
        ends = np.concatenate([[2 * edges[0] - edges[1]], edges, [2 * edges[-1] - edges[-2]]])
        middles = (ends[:-1] + ends[1:]) / 2
    middles -= shares @ middles
    return divide_or_zero(middles, np.sqrt(shares @ middles**2)).clip(-_FARTHEST, _FARTHEST)


def _uncorrelated(functions: Floats, totals: Floats) -> Floats:
    """Centre the functions, and rotate them to be uncorrelated over the rows.

    A rotation changes no prior, and lets the solver treat each function by itself.
    """
    shares = divide_or_zero(totals, totals.sum())
    functions = functions - shares @ functions
    variances, rotation = np.linalg.eigh(functions.T @ (functions * shares[:, None]))
    return functions @ rotation[:, variances > 1e-9]
