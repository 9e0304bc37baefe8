"""Evidence that is straight between knots."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from pusu.core.batch import Batch
from pusu.core.records import record
from pusu.core.terms.base import LARGEST_EVIDENCE, Term
from pusu.kernels.arrays import Floats


@record("curve")
class Curve(Term):
    """The first and the last piece go on past their knots."""

    name: str
    knots: Floats  # two or more, rising
    heights: Floats  # knots by classes

    @property
    def parts(self) -> Sequence[str]:
        return (self.name,)

    @cached_property
    def slopes(self) -> Floats:
        """Pieces by classes."""
        return np.diff(self.heights, axis=0) / np.diff(self.knots)[:, None]

    @np.errstate(over="ignore")
    def evidence(self, batch: Batch, exact: bool = False) -> Floats:
        values = batch.number(self.name)
        if np.isinf(values).any():
            batch.refuse_infinity(self.parts)
        pieces = np.searchsorted(self.knots[1:-1], values, "right")
        heights, slopes = self.heights[pieces], self.slopes[pieces]
        away = (values - self.knots[pieces])[:, None]
        if not exact:  # what the classes share would swamp the rest, far from every knot
            best = (slopes * np.sign(away)).argmax(axis=1)[:, None]
            heights = heights - np.take_along_axis(heights, best, 1)
            slopes = slopes - np.take_along_axis(slopes, best, 1)
        found = (heights + slopes * away).clip(-LARGEST_EVIDENCE, LARGEST_EVIDENCE)
        return np.nan_to_num(found)[:, None, :]
