"""One event's forecasts in rising order, which is all that recalibration and AUC need."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from pusu.kernels.arrays import Flags, Floats


@dataclass(frozen=True)
class Ranking:
    """For each distinct forecast: the weight of its rows, and of those where the event happened."""

    stated: Floats
    weight: Floats
    hits: Floats

    @classmethod
    def of(cls, stated: Floats, happened: Flags, weights: Floats | None) -> Ranking:
        if weights is None:
            # Floats of 0 or more order as their bits do. With the outcome as one more bit,
            # a plain sort serves, which is several times as fast as argsort.
            keys = stated.view(np.uint64) << 1
            keys |= happened
            keys.sort()
            stated, hits = (keys >> 1).view(np.float64), (keys & 1).astype(np.float64)
            weights = np.ones(len(keys))
        else:
            order = np.argsort(stated)
            stated, weights = stated[order], weights[order]
            hits = weights * happened[order]
        differs = stated[1:] != stated[:-1]
        if differs.all():
            return cls(stated, weights, hits)
        starts = np.flatnonzero(np.r_[True, differs])
        return cls(stated[starts], np.add.reduceat(weights, starts), np.add.reduceat(hits, starts))

    def recalibrated(self) -> Floats:
        """The rising curve nearest to the outcomes, at each distinct forecast."""
        return isotonic(self.hits / self.weight, self.weight)

    def auc(self) -> float | None:
        """The chance that a hit ranks above a miss, a tie counting half. None without both."""
        misses = self.weight - self.hits
        if not (self.hits.any() and misses.any()):
            return None
        misses /= misses.sum()
        return min(float(self.hits @ (np.cumsum(misses) - misses / 2) / self.hits.sum()), 1.0)


def isotonic(rates: Floats, weights: Floats) -> Floats:
    from scipy.optimize import isotonic_regression

    return isotonic_regression(rates, weights=weights).x
