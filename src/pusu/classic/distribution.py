"""What a family supplies."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from pusu.core.family import Family
from pusu.core.grids import Bins
from pusu.core.records import record
from pusu.core.schema import Schema
from pusu.core.settings import Settings
from pusu.core.terms import Tabulation, Term
from pusu.kernels.arrays import Floats, log_or_minus_infinity


class DerivationStep(NamedTuple):
    """How one class's factor comes about, for a student to follow."""

    text: str
    saved_zero: bool = False


@record()
class Distribution(Family):
    """A family of the classic model."""

    label: ClassVar[str]  # its name in `columns=`
    kind: ClassVar[str] = "number"  # of the features that it reads
    alone: ClassVar[bool] = False  # each column has a family of its own

    @classmethod
    def of(cls, names: Sequence[str], schema: Schema, settings: Settings) -> Self:
        return cls(names)

    @abstractmethod
    def working(self, stats: Any, part: int, value: Any) -> list[DerivationStep]:
        """For each class, of a value that is not missing."""


@record()
class Ordered(Distribution):
    """A distribution over numbers, which gives intervals a probability."""

    whole: ClassVar[bool] = False  # it takes only whole numbers

    @abstractmethod
    def tails(self, stats: Any, part: int, values: Floats) -> tuple[Floats, Floats]:
        """P(x <= value) and P(x > value), each values by classes."""

    @abstractmethod
    def cuts(self, stats: Any, part: int) -> Floats:
        """Rising values that cut the likely range into pieces fine enough to draw."""

    def between(self, stats: Any, part: int, cuts: Floats) -> Floats:
        """The probability from each cut to the next, from the tail that keeps more digits."""
        below, above = self.tails(stats, part, cuts)
        return np.where(below[:-1] < 0.5, np.diff(below, axis=0), -np.diff(above, axis=0)) + 0.0

    def tabulate(self, stats: Any, term: Term, weights: Floats) -> Iterator[Tabulation]:
        for part, name in enumerate(self.names):
            edges = self.cuts(stats, part)[1:-1]
            shares = self.between(stats, part, np.array([-np.inf, *edges, np.inf]))
            shares = np.pad(np.maximum(shares, 0), [(0, 1), (0, 0)])  # none is missing
            evidence = log_or_minus_infinity(shares)
            yield Tabulation(name, [name], (Bins(name, edges),), shares, evidence)


def columns_of(names: Sequence[str], schema: Schema) -> Sequence[str]:
    return names if names is schema.names else [schema.features[name].column for name in names]


def alpha_at(alpha: float | Floats, part: int) -> float:
    return float(alpha[part]) if isinstance(alpha, np.ndarray) else alpha


def figure(value: float) -> str:
    return f"{value:.0f}" if float(value).is_integer() and abs(value) < 1e15 else f"{value:.6g}"


def fractions(
    counts: Floats, totals: Floats, alpha: float, outcomes: int, all_alphas: float | None = None
) -> list[DerivationStep]:
    """Each class's smoothed share, written out."""
    even = all_alphas is None or np.isclose(all_alphas, alpha * outcomes)
    if not even:
        added = figure(all_alphas or 0)
    else:
        added = str(outcomes) if alpha == 1 else f"{figure(alpha)}×{outcomes}"
    return [
        DerivationStep(
            f"({figure(count)} + {figure(alpha)})/({figure(total)} + {added})", count == 0
        )
        if alpha or not even
        else DerivationStep(
            f"{figure(count)}/{figure(total)}" if total else f"no values, so 1/{outcomes}"
        )
        for count, total in zip(counts, totals, strict=True)
    ]
