"""The rows that weights are fitted on, in a form that their order and repeats cannot change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pusu.core.batch import Batch, Labels
from pusu.core.grids import Grid
from pusu.core.sampling import choose_rows, class_quota, lowest_key_bound
from pusu.core.text import TokenSource
from pusu.kernels.arrays import (
    Array,
    Codes,
    Floats,
    Indices,
    Keys,
    divide_or_zero,
    scramble,
    sums_at,
)
from pusu.tuned.copies import bag_prints, find_copies, fingerprints

FOLDS = 4
_MOST_TEXT = 24 << 20  # in the units of `TokenSource.ends`: about five million tokens


@dataclass(frozen=True)
class Examples:
    """Sorted by class, so that every fourth row makes a fold with a fair share of each."""

    batch: Batch
    codes: Codes
    totals: Floats  # each class's count among all rows, and not only these
    weights: Floats  # how many rows each stands for in the counts
    removed: Floats | None  # what leaving one out takes from the counts, if not 1

    @property
    def classes(self) -> int:
        return len(self.totals)

    @cached_property
    def influence(self) -> Floats:
        """The weights, but with each class at its share of all rows."""
        sampled = np.bincount(self.codes, self.weights, self.classes)
        boost = divide_or_zero(self.totals / self.totals.sum(), sampled / sampled.sum())
        return self.weights * boost[self.codes]

    @cached_property
    def outcomes(self) -> Array:
        """Classes by rows."""
        return self.codes == np.arange(self.classes)[:, None]

    @property
    def log_shares(self) -> Floats:
        return np.log(self.totals / self.totals.sum())


def _lowest(keys: Keys, labels: Labels, size: int) -> Indices:
    bound, quota = lowest_key_bound(keys, size), class_quota(size, labels.classes)
    return np.flatnonzero(choose_rows(keys, labels.codes, labels.classes, bound, quota))


def choose_examples(
    batch: Batch,
    labels: Labels,
    totals: Floats,
    unit: float,
    grid: Grid,
    sources: Sequence[TokenSource],
    most: int,
) -> Examples:
    text = sum(int(source.ends(batch)[-1]) for source in sources)
    if text > _MOST_TEXT:
        keys = scramble(np.arange(batch.rows, dtype=np.uint64))
        rows = _lowest(keys, labels, max(batch.rows * _MOST_TEXT // text, 1))
        batch, labels = batch[rows], labels[rows]
    weights = labels.row_weights
    shared, each = find_copies(batch, labels)
    # Rows that the model cannot tell apart become one, with their weights added.
    seen = [*Grid(grid.axes).cells(batch).T, *(bag_prints(own.bag(batch)) for own in sources)]
    prints = fingerprints([labels.codes, *seen, shared, each], batch.rows)
    prints, rows, places = np.unique(prints, return_index=True, return_inverse=True)
    weights, each = sums_at(places, weights, len(rows)), each[rows]
    # Observations are spread over the folds, as rows of their own would be.
    times = np.round(weights / each).clip(1, FOLDS).astype(int)
    kept = _lowest(prints, labels[rows], max(int(most / times.mean()), 1))
    kept = kept[np.argsort(labels.codes[rows[kept]], kind="stable")]
    kept = np.repeat(kept, times[kept])
    rows, removed = rows[kept], each[kept] * unit
    weights = (weights / times)[kept] * unit
    return Examples(
        batch[rows], labels.codes[rows], totals, weights, None if (removed == 1).all() else removed
    )
