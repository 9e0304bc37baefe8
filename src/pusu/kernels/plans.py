"""Lookup terms described as plain arrays, for the kernels that score them."""

from collections.abc import Mapping
from math import inf
from typing import Any, NamedTuple

from pusu.kernels.arrays import Codes, Floats, Keys


class Crossing(NamedTuple):
    """How the bins of variables make those of grids.

    Map m turns the bins of the variable `mapped[m]` into coarser ones. It is
    `maps[map_starts[m]:map_starts[m + 1]]`, and its last entry serves any bin outside it.
    A grid's bin is the sum over its axes of a source's bin times a stride. The sources are the
    maps and then the variables. A grid with fewer axes than others is padded with strides of 0.
    """

    maps: Codes
    map_starts: Codes
    mapped: Codes
    sources: Codes  # grids by axes
    strides: Codes  # grids by axes


class RowVariable(NamedTuple):
    """How a variable's bin is found in a dict. With neither edges nor levels, any string is 0."""

    name: str
    levels: Mapping[str, int] | None = None  # a dict
    edges: Floats | None = None
    unusual: tuple[float, ...] = ()  # numbers that are codes, for which the scorer gives up
    other: str | None = None  # then the variable is name / other, or name - scale * other
    scale: float | None = None
    blank: int | None = None  # the bin of None and NaN, or -1 for no bin; with None it gives up
    bounds: tuple[float, float] = (-inf, inf)  # it gives up for a number beyond these


class RowCross(NamedTuple):
    """How the bin of a combination of values is found in a dict.

    Each value's place, plus 1, is a digit of a key, and the bin is that key's position in `keys`.
    A number that has no place gives no bin. For a string that has none, the scorer gives up.
    """

    names: tuple[str, ...]
    places: tuple[dict[Any, int], ...]  # of each name's values, and of None for a blank
    bases: Keys  # of the digits; the key wraps at 64 bits
    keys: Keys  # in rising order

    @property
    def name(self) -> str:
        return self.names[0]


class Averaging(NamedTuple):
    """How a row with a gap gets the operands of `average_softmax`.

    A variable is unknown if one that it reads is in its gap bin, and a term is unknown if one of
    its variables is. A list of variables that is shorter than others is filled up with repeats.
    """

    gap_bins: Codes  # by variable; -2, which no row has, for one with no gaps
    variable_sources: Codes  # variables by those that they read
    term_sources: Codes  # terms by their variables
    informants: Codes  # the variables that move the components' weights
    log_rows: Codes  # informants by bins: the row of `logs`; the last serves for no bin
    logs: Floats  # by components; the first row counts in every case
    moments: Floats  # terms by (each class's mean, and then the variance) by components
    prior_shift: Floats  # by class: taken from the scores before the average, and put back after
