"""One event's forecasts in rising order, which is all that recalibration and ranking need."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pusu.kernels.arrays import Flags, Floats, Indices


class Ranking(NamedTuple):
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
            stated = (keys >> 1).view(np.float64)
            hits = (keys & 1).astype(np.float64)
            weights = np.ones(len(keys))
        else:
            order = np.argsort(stated)
            stated = stated[order]
            weights = weights[order]
            hits = weights * happened[order]
        differs = stated[1:] != stated[:-1]
        if differs.all():
            return cls(stated, weights, hits)
        starts = np.flatnonzero(np.r_[True, differs])
        return cls(stated[starts], np.add.reduceat(weights, starts), np.add.reduceat(hits, starts))

    def bin_starts(self, most: int) -> Indices:
        """Cut by rank and by value, so that no bin holds many forecasts or spans a wide range."""
        count = len(self.stated)
        if count <= most:
            return np.arange(count)
        steps = np.linspace(0, 1, most // 2, endpoint=False)
        starts = np.union1d((steps * count).astype(np.int64), np.searchsorted(self.stated, steps))
        return starts[starts < count]

    def binned(self, starts: Indices) -> Ranking:
        """Return the ranking with each run of forecasts replaced by its mean."""
        if len(starts) == len(self.stated):
            return self
        expected = np.add.reduceat(self.stated * self.weight, starts)
        weight = np.add.reduceat(self.weight, starts)
        hits = np.add.reduceat(self.hits, starts)
        return Ranking(np.minimum(expected / weight, 1), weight, hits)

    @property
    def rate(self) -> float:
        """The share of the rows in which the event happened."""
        return float(self.hits.sum() / self.weight.sum())

    def recalibrated(self) -> Floats:
        """Return the rising curve nearest to the outcomes, at each distinct forecast."""
        return isotonic(self.hits / self.weight, self.weight)

    def _shares(self) -> tuple[Floats, Floats] | None:
        """Return how the hits and the misses are spread over the forecasts. None without both."""
        misses = self.weight - self.hits
        if not (self.hits.any() and misses.any()):
            return None
        return self.hits / self.hits.sum(), misses / misses.sum()

    def auc(self) -> float | None:
        """Return the probability that a hit ranks above a miss, a tie counting half."""
        if (shares := self._shares()) is None:
            return None
        hits, misses = shares
        return min(float(hits @ (np.cumsum(misses) - misses / 2)), 1.0)

    def placements(self, stated: Floats, happened: Flags) -> Floats:
        """Return the share of the rows of the other outcome that each row is ranked rightly with.

        Among the hits, as among the misses, their mean is the AUC.

        Source: DeLong, DeLong and Clarke-Pearson 1988, Comparing the areas under two or more
        correlated receiver operating characteristic curves.
        """
        shares = self._shares()
        assert shares is not None
        hits, misses = shares
        misses_below = np.cumsum(misses) - misses / 2
        hits_above = 1 - np.cumsum(hits) + hits / 2
        places = np.searchsorted(self.stated, stated)
        return np.where(happened, misses_below[places], hits_above[places])

    def ks(self) -> float | None:
        """Return the Kolmogorov-Smirnov distance, max |F_hits(p) - F_misses(p)|."""
        if (shares := self._shares()) is None:
            return None
        return min(float(np.abs(np.cumsum(shares[0] - shares[1])).max()), 1.0)

    def deciles(self) -> Floats:
        """Return each tenth's weight, expected hits and hits, the highest forecasts first.

        Tied rows that straddle two tenths are shared between them. The shape is (3, 10).
        """
        totals = [
            np.r_[0, np.cumsum(values[::-1])]
            for values in (self.weight, self.stated * self.weight, self.hits)
        ]
        edges = np.linspace(0, totals[0][-1], 11)
        if totals[0][-1] % 1 == 0 and totals[0][-1] >= 10:
            edges = edges.round()
        return np.array([np.diff(np.interp(edges, totals[0], total)) for total in totals])


def isotonic(rates: Floats, weights: Floats) -> Floats:
    from scipy.optimize import isotonic_regression

    return isotonic_regression(rates, weights=weights).x
