"""A uniform sample of a stream of forecasts, for the figures that need them sorted."""

import numpy as np

from pusu.kernels.arrays import Array
from pusu.metrics.forecasts import Forecasts


class Reservoir:
    """Each row draws a seeded lot and the lowest lots stay, however the rows come in batches."""

    def __init__(self, most_rows: int) -> None:
        self._most_rows = most_rows
        self._random = np.random.default_rng(0)
        self._cutoff = 1.0
        self._parts: list[list[Array]] = []  # lots, codes, probabilities, weights, groups
        self._held = 0
        self._weighted = self._grouped = False

    def add(self, batch: Forecasts) -> None:
        lots = self._random.random(len(batch.codes))
        weights = np.ones(len(lots)) if batch.weights is None else batch.weights
        groups = np.zeros(len(lots), np.uint64) if batch.groups is None else batch.groups
        kept = np.flatnonzero(lots <= self._cutoff)
        if len(kept):
            arrays = lots, batch.codes, batch.probabilities, weights, groups
            self._parts.append([array[kept] for array in arrays])
        self._grouped |= batch.groups is not None
        self._held += len(kept)
        self._weighted |= batch.weights is not None
        if self._held > 1.5 * self._most_rows:
            self._shrink()

    def result(self, positive: int | None) -> Forecasts:
        self._shrink()
        _, codes, probabilities, weights, groups = self._parts[0]
        return Forecasts(
            codes,
            probabilities,
            weights if self._weighted else None,
            positive,
            groups if self._grouped else None,
        )

    def _shrink(self) -> None:
        if self._held > self._most_rows:
            lots = np.concatenate([part[0] for part in self._parts])
            self._cutoff = np.partition(lots, self._most_rows - 1)[self._most_rows - 1]
            for part in self._parts:
                kept = part[0] <= self._cutoff
                part[:] = [array[kept] for array in part]
        self._parts = [[np.concatenate(arrays) for arrays in zip(*self._parts, strict=True)]]
        self._held = len(self._parts[0][0])
