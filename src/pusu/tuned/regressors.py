"""The linear map from the residuals' standard normal parameters to the examples' scores.

It goes in two steps. Each term's bases turn its parameters into its table, and each row then looks
its bins up. All parameters and tables have a column for each of the `width` scores.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pusu.core.grids import Grid
from pusu.kernels import loops
from pusu.kernels.arrays import Codes, Floats, Indices, starts_of, take_or_zero
from pusu.tuned.shapes import Bases


class _Stack(NamedTuple):
    """Terms of about one shape, padded to it, so that one product serves them all."""

    bases: Sequence[Floats]  # for each axis: terms by bins by functions

    @classmethod
    def of(cls, bases_by_term: Sequence[Bases], deviations: Sequence[float]) -> _Stack:
        stacked = []
        for of_axis in zip(*bases_by_term, strict=True):
            shape = np.max([basis.shape for basis in of_axis], axis=0, initial=1)
            stacked.append(np.zeros((len(of_axis), *shape)))
            for room, basis in zip(stacked[-1], of_axis, strict=True):
                room[: basis.shape[0], : basis.shape[1]] = basis
        stacked[0] *= np.reshape(deviations, (-1, 1, 1))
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


class _Diagonal(NamedTuple):
    """The bins of all terms of many values. Each has a parameter to itself."""

    deviations: Floats

    @property
    def bins(self) -> int:
        return len(self.deviations)

    @property
    def parameters(self) -> int:
        return len(self.deviations)

    def squared(self) -> _Diagonal:
        return _Diagonal(self.deviations**2)

    def product(self, values: Floats, transposed: bool) -> Floats:
        return values * self.deviations[:, None]


@dataclass(frozen=True)
class Regressors:
    """The terms' tables lie end to end in one table, whose last row stands for no bin."""

    width: int
    parts: Sequence[_Stack | _Diagonal]
    part_bins: Sequence[slice]
    part_parameters: Sequence[slice]
    places: Mapping[Grid, Indices]  # where each of a term's bins is in the term's slot, or -1
    starts: Indices  # of those slots
    bins: Codes  # terms by examples: each example's place in each slot

    @classmethod
    def of(
        cls,
        bases: Mapping[Grid, Bases],
        deviations: Mapping[Grid, float],
        bins: Mapping[Grid, Codes],
        width: int,
    ) -> Regressors:
        """`bins` has the examples' bins in each grid, with one past the last for none."""
        alike = defaultdict(list)
        for grid, by_axis in bases.items():
            alike[tuple(len(basis).bit_length() // 2 for basis in by_axis)].append(grid)
        of_many_values = alike.pop((), [])

        parts: list[_Stack | _Diagonal] = []
        places: dict[Grid, Indices] = {}
        slots = []
        for grids in alike.values():
            stack = _Stack.of([bases[g] for g in grids], [deviations[g] for g in grids])
            parts.append(stack)
            padded = np.arange(math.prod(stack.shape)).reshape(stack.shape)
            for grid in grids:
                places[grid] = padded[tuple(map(slice, grid.shape))].ravel()
                slots.append(padded.size)
        diagonal = [np.zeros(0)]
        for grid in of_many_values:
            # A value that is met once teaches nothing that another fold could use.
            repeats = np.bincount(bins[grid], minlength=grid.size + 1)[:-1] > 1
            places[grid] = np.where(repeats, np.cumsum(repeats) - 1, -1)
            slots.append(int(repeats.sum()))
            diagonal.append(np.full(slots[-1], deviations[grid]))
        parts.append(_Diagonal(np.concatenate(diagonal)))

        in_slots = [
            np.append(places[grid], -1).astype(np.int32).take(bins[grid]) for grid in places
        ]
        return cls(
            width,
            parts,
            _slices([part.bins for part in parts]),
            _slices([part.parameters for part in parts]),
            places,
            starts_of(slots),
            np.array(in_slots),
        )

    @property
    def size(self) -> int:
        """The number of parameters."""
        return self.part_parameters[-1].stop * self.width

    def on(self, examples: Indices) -> Regressors:
        """Return the map to the scores of only these examples."""
        return replace(self, bins=self.bins.take(examples, axis=1))

    def table(self, parameters: Floats) -> Floats:
        parameters = parameters.reshape(-1, self.width)
        pieces = [
            part.product(parameters[of_part], transposed=False)
            for part, of_part in zip(self.parts, self.part_parameters, strict=True)
        ]
        return np.concatenate([*pieces, np.zeros((1, self.width))])

    def add_scores(self, table: Floats, scores: Floats) -> None:
        loops.add_lookups(self.bins.T, self.starts, table, scores)

    def by_term(self, table: Floats) -> dict[Grid, Floats]:
        """Return each term's own bins of a table."""
        slots = zip(self.places.items(), pairwise(self.starts), strict=True)
        return {
            grid: take_or_zero(table[start:stop], places, axis=0)
            for (grid, places), (start, stop) in slots
        }

    def transposed(self, by_example: Floats, squared: bool = False) -> Floats:
        """Apply the transposed map, or that with each coefficient `squared`."""
        by_bin = np.zeros((self.starts[-1] + 1, self.width))
        loops.sum_by_bin(self.bins, self.starts, by_example, by_bin)
        pieces = [
            (part.squared() if squared else part).product(by_bin[of_part], transposed=True)
            for part, of_part in zip(self.parts, self.part_bins, strict=True)
        ]
        return np.concatenate(pieces).ravel()


def _slices(sizes: Sequence[int]) -> list[slice]:
    return [slice(start, stop) for start, stop in pairwise(starts_of(sizes).tolist())]
