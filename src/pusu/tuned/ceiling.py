"""A bound on the evidence for a class of one row.

Leaving that row out leaves nothing of its class, so no fit can test how far its counts may be
trusted. Evidence is bounded above the other classes' mean. By Jensen's inequality that bounds the
class's odds, and the bounds of several terms add up.
"""

from __future__ import annotations

import numpy as np

from pusu.core.records import record
from pusu.kernels.arrays import Floats, Indices

_ONE_ROW = 1.5  # weights make counts fractional
_HIGHEST_ODDS = 2.0  # Laplace's rule of succession, after one row


@record("ceiling")
class Ceiling:
    classes: Indices  # of one row
    lifts: Floats  # the most evidence for each of those
    shares: Floats  # by class, among the rows of the other classes

    @classmethod
    def of(cls, rows: Floats, part: float) -> Ceiling | None:
        """Return `part` of the bound for classes with so many rows, or None if none needs one."""
        lone, others = np.flatnonzero((rows > 0) & (rows < _ONE_ROW)), rows * (rows >= _ONE_ROW)
        if not (len(lone) and others.any()):
            return None
        lifts = part * np.log(_HIGHEST_ODDS * others.sum() / rows[lone])
        return cls(lone, lifts, others / others.sum())

    def _excess(self, evidence: Floats) -> Floats:
        """Return how far the evidence of each class of one row exceeds the others' mean."""
        return np.maximum(evidence[:, self.classes] - (evidence @ self.shares)[:, None], 0)

    def clip(self, scores: Floats) -> None:
        """Bound each row's evidence, in place."""
        scores[:, self.classes] -= np.maximum(self._excess(scores) - self.lifts, 0)

    def scale(self, table: Floats, starts: Indices) -> None:
        """Bound, in place, any sum of one bin from each of the terms that begin at `starts`."""
        excess = self._excess(table)
        most = np.maximum.reduceat(excess, starts).sum(axis=0)
        table[:, self.classes] -= excess * np.maximum(1 - self.lifts / np.maximum(most, 1e-9), 0)
