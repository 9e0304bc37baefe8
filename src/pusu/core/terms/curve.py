"""Evidence that is straight between knots."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pusu.core.batch import Batch
from pusu.core.formula import NEGLIGIBLE, Formula, distance, flushed, numbers, safe_sizes, where
from pusu.core.records import record
from pusu.core.terms.base import LARGEST_EVIDENCE, Term
from pusu.kernels.arrays import Floats, Indices


def _against(by_class: Floats, best: Indices) -> Floats:
    """Subtract from each row its entry for the `best` class."""
    return by_class - np.take_along_axis(by_class, best[:, None], axis=1)


@record("curve")
class Curve(Term):
    """Piecewise linear evidence. The first and the last piece go on past their knots."""

    name: str
    knots: Floats  # two or more, rising
    heights: Floats  # knots by classes

    @property
    def parts(self) -> Sequence[str]:
        return (self.name,)

    @cached_property
    def slopes(self) -> Floats:
        """The slope of each piece, as pieces by classes."""
        return np.diff(self.heights, axis=0) / np.diff(self.knots)[:, None]

    @np.errstate(over="ignore")
    def evidence(self, batch: Batch, exact: bool = False) -> Floats:
        values = batch.number(self.name)
        if np.isinf(values).any():
            batch.refuse_infinity(self.parts)
        pieces = np.searchsorted(self.knots[1:-1], values, "right")
        heights = self.heights[pieces]
        slopes = self.slopes[pieces]
        away = (values - self.knots[pieces])[:, None]
        if not exact:  # what the classes share would swamp the rest, far from every knot
            best = (slopes * np.sign(away)).argmax(axis=1)
            heights = _against(heights, best)
            slopes = _against(slopes, best)
        evidence = (heights + slopes * away).clip(-LARGEST_EVIDENCE, LARGEST_EVIDENCE)
        return np.nan_to_num(evidence)[:, None, :]

    def formulas(self) -> list[tuple[str, Formula]]:
        # The first piece comes twice: below its knot, another class has the best slope.
        pieces = np.append(0, np.arange(len(self.slopes)))
        best = np.append(self.slopes[0].argmin(), self.slopes.argmax(axis=1))
        heights = _against(self.heights[pieces], best)
        slopes = _against(self.slopes[pieces], best)
        slopes = flushed(slopes, NEGLIGIBLE * abs(slopes).max())
        value = numbers(self.name)
        piece = value.bin(self.knots[:-1]).named("piece", self.name)
        knot = piece.pick(self.knots[pieces], exactly=True)
        away = distance(value, knot, safe_sizes(slopes, LARGEST_EVIDENCE))
        line = piece.pick(heights) + away * piece.pick(slopes)
        return [(self.name, where(value.is_missing(), 0.0, line))]
