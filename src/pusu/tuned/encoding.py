"""The sample as bin codes, found once for all the steps of a fit."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Batch, Labels
from pusu.core.grids import Axis, Grid
from pusu.core.grids.grid import bin_map
from pusu.core.learner import LEFT_OUT_FOLDS
from pusu.kernels import loops
from pusu.kernels.arrays import Codes, Floats, sums_at


class CountedGrid(NamedTuple):
    grid: Grid
    counts: Floats  # classes by bins
    fold_counts: Floats | None  # classes by folds by bins, where whole folds are left out


class EncodedSample:
    """Each variable's bins. Those of any coarser axis, and of any grid, follow from these."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self._finest: dict[Hashable, tuple[Axis, Codes]] = {}
        self._coarse: dict[Axis, Codes] = {}

    def add(self, axis: Axis) -> None:
        """Bin every row on the finest axis of a variable."""
        if self._finest.get(axis.key, (None,))[0] is axis:
            return
        bins = np.empty(self.batch.rows, np.int32)
        axis.fill(self.batch, bins)
        self._finest[axis.key] = axis, bins

    def axis_bins(self, axis: Axis) -> Codes:
        """Return each row's bin on an axis, or `NO_BIN`."""
        if axis not in self._coarse:
            finest, bins = self._finest[axis.key]
            coarse = np.empty_like(bins)
            loops.map_codes(bins, bin_map(finest, axis), coarse)
            self._coarse[axis] = coarse
        return self._coarse[axis]

    def bins(self, grid: Grid) -> Codes:
        """Return each row's bin in a grid. A row that has none gets one past the last."""
        bins = grid.cross([self.axis_bins(axis) for axis in grid.axes])
        return np.where(bins < 0, np.int32(grid.size), bins)

    def count(self, grid: Grid, labels: Labels, folds: Codes | None) -> CountedGrid:
        """Count the rows by class and bin, and also by fold if `folds` is given."""
        size = grid.size + 1
        if folds is None:
            places = labels.codes * np.int64(size) + self.bins(grid)
            counts = sums_at(places, labels.weights, labels.classes * size).reshape(-1, size)
            return CountedGrid(grid, counts[:, :-1], None)
        places = (labels.codes * LEFT_OUT_FOLDS + folds) * np.int64(size) + self.bins(grid)
        by_fold = sums_at(places, labels.weights, labels.classes * LEFT_OUT_FOLDS * size)
        by_fold = by_fold.reshape(-1, LEFT_OUT_FOLDS, size)[..., :-1]
        return CountedGrid(grid, by_fold.sum(axis=1), by_fold)
