"""The arithmetic in which terms describe themselves to exporters, which print it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple, TypeAlias

from pusu.kernels.arrays import Array, Floats

Operand: TypeAlias = "Formula | float | Array"

MISSING = math.nan
# PostgreSQL raises an error where a product overflows or underflows, so formulas keep clear.
NEGLIGIBLE = 1e-60
LARGEST_VALUE = 1e300


class Formula:
    """An operation on operands. For each row it gives one value, or a vector, as one by class.

    One value goes with a vector of any length. Arithmetic on a missing value gives a missing
    value, and a comparison with one is never true. The other operations may give anything for
    it, so a caller asks `is_missing` first.
    """

    __array_ufunc__ = None  # makes NumPy leave `array * formula` to this class

    def __init__(self, operation: str, *operands: Any) -> None:
        self.operation = operation
        self.operands = operands

    def __add__(self, other: Operand) -> Formula:
        return apply("+", self, other)

    def __sub__(self, other: Operand) -> Formula:
        return apply("-", self, other)

    def __mul__(self, other: Operand) -> Formula:
        return apply("*", self, other)

    def __truediv__(self, other: Operand) -> Formula:
        return apply("/", self, other)

    def __lt__(self, other: float) -> Formula:
        return apply("<", self, other)

    def __le__(self, other: float) -> Formula:
        return apply("<=", self, other)

    def __gt__(self, other: float) -> Formula:
        return apply(">", self, other)

    def equals(self, other: Operand) -> Formula:
        return apply("=", self, other)

    def is_missing(self) -> Formula:
        return apply("is_missing", self)

    def unchecked(self, operator: Literal["*", "/", "-"], other: Operand) -> Formula:
        """Calculate as NumPy does: an overflow gives infinity, and an underflow 0."""
        return Formula("unchecked", operator, self, constant(other))

    def clip(self, low: float, high: float) -> Formula:
        return Formula("clip", self, low, high)

    def clip_size(self, low: float, high: float) -> Formula:
        """Clip the absolute value and keep the sign, so that 0 stays 0."""
        return apply("sign", self) * apply("abs", self).clip(low, high)

    def bin(self, edges: Floats) -> Formula:
        """Count the edges at or below the value."""
        return Formula("bin", self, edges)

    def match(self, bins: Mapping[float, int], otherwise: int) -> Formula:
        """Look the value up among the keys."""
        return Formula("match", self, bins, otherwise)

    def pick(self, table: Array, exactly: bool = False) -> Formula:
        """Take the table's row at this position. Unless `exactly`, its last bit may be off."""
        return Formula("pick", self, table.reshape(len(table), -1), exactly)

    def dot(self, matrix: Floats) -> Formula:
        return Formula("dot", self, matrix)

    def reduce(self, how: Literal["sum", "max", "argmax"]) -> Formula:
        """Make one value of a vector."""
        return Formula("reduce", self, how)

    def named(self, stem: str, about: str | Sequence[str] = "") -> Formula:
        """Work the value out once, for every row, under a name and with a comment on each entry."""
        return Formula("named", self, stem, about)

    def refusing(self, condition: Formula) -> Formula:
        """Keep the value, and refuse the rows that meet the condition, as Python does."""
        return Formula("refusing", self, condition)

    def unless_refused(self) -> Formula:
        """Make the value missing for the rows that were refused on the way to it."""
        return Formula("unless_refused", self)


def constant(value: Operand) -> Formula:
    """Return the value as a formula, if it is not one already."""
    return value if isinstance(value, Formula) else Formula("constant", value)


def numbers(*columns: str) -> Formula:
    """Read columns of numbers, or of dates as days since 1970. Infinity is refused."""
    return Formula("numbers", columns)


def apply(function: str, *operands: Operand) -> Formula:
    """Apply an operator, or abs, sign, floor, ln, exp, sqrt, integer or double, to each entry."""
    return Formula("apply", function, *map(constant, operands))


def cases(branches: Iterable[tuple[Formula, Operand]], otherwise: Operand) -> Formula:
    """Give the result of the first test that is true. The other results need not be defined."""
    return Formula("cases", *map(constant, [*chain.from_iterable(branches), otherwise]))


def where(test: Formula, result: Operand, otherwise: Operand) -> Formula:
    return cases([(test, result)], otherwise)


def total(parts: Iterable[tuple[str, Operand]]) -> Formula:
    """Add up any number of parts, each with a name for a reader."""
    names, values = zip(*parts, strict=True)
    return Formula("total", names, *map(constant, values))


def any_of(tests: Sequence[Formula]) -> Formula:
    """Test whether any of these is true."""
    return tests[0] if len(tests) == 1 else Formula("any_of", list(tests))


class Average(NamedTuple):
    """The tables of `average_softmax`. The last axis of each is the components."""

    log_shares: Floats
    log_lifts: Sequence[Floats]  # for each informant, by its position
    means: Floats  # of the terms, by classes
    variances: Floats  # of the terms


def average_softmax(
    average: Average,
    wanted: Formula,
    known: Formula,
    positions: Sequence[Formula],
    unknown: Sequence[Formula],
) -> Formula:
    """Average each class's probability over the components z of a mixture.

        Σ_z weight_z softmax((known + mean_z) / sqrt(1 + π variance_z / 8))

    The log of weight_z is z's log share, plus each informant's log lift at its position. The mean
    and the variance are sums over the terms that are `unknown`. The result is above 0, and is
    right up to a factor that the classes share. It is defined only for the rows that are `wanted`.
    """
    return Formula("average_softmax", average, wanted, known, list(positions), list(unknown))


def distance(value: Formula, centre: Formula, sizes: tuple[float, float]) -> Formula:
    """Return `value - centre`, with its size clipped to `sizes`."""
    away = (value.clip(-LARGEST_VALUE, LARGEST_VALUE) - centre).named("distance")
    return away.clip_size(*sizes).named("away")


def safe_sizes(factors: Floats, largest: float) -> tuple[float, float]:
    """Return the sizes between which a value times the factors is not negligible nor `largest`."""
    most = max(float(abs(factors).max()), 1 / LARGEST_VALUE)
    return NEGLIGIBLE / most, min(largest / most, LARGEST_VALUE)


def flushed(values: Floats, least: float) -> Floats:
    """Return the values with 0 in place of those whose size is below `least`."""
    return values * (abs(values) >= least)
