"""A uniform sample of a stream of rows, for the figures that need them all at once."""

import numpy as np

from pusu.kernels.arrays import Array


class Reservoir:
    """Each row draws a seeded lot and the lowest lots stay, however the rows come in batches."""

    def __init__(self, most_rows: int) -> None:
        self._most_rows = most_rows
        self._cutoff = 1.0
        self._random = np.random.default_rng(0)
        self._parts: list[list[Array]] = []  # the lots, and then the arrays that were added
        self._held = 0

    def add(self, *arrays: Array) -> None:
        """Add a batch, as arrays of one length."""
        lots = self._random.random(len(arrays[0]))
        if len(kept := np.flatnonzero(lots <= self._cutoff)):
            self._parts.append([array[kept] for array in (lots, *arrays)])
        self._held += len(kept)
        if self._held > 1.5 * self._most_rows:
            self.result()

    def result(self) -> list[Array]:
        """Drop all but the sample, and return its arrays."""
        if self._held > self._most_rows:
            lots = np.concatenate([part[0] for part in self._parts])
            self._cutoff = np.partition(lots, self._most_rows - 1)[self._most_rows - 1]
            for part in self._parts:
                kept = part[0] <= self._cutoff
                part[:] = [array[kept] for array in part]
        self._parts = [[np.concatenate(arrays) for arrays in zip(*self._parts, strict=True)]]
        self._held = len(self._parts[0][0])
        return self._parts[0][1:]
