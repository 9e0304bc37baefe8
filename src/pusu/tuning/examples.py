"""The rows that weights are fitted on, in a form that their order and repeats cannot change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pusu.arrays import Array, Codes, Floats, Indices, Keys, divide_or_zero, scramble, sums_at
from pusu.batch import Batch, Labels
from pusu.grids import Grid
from pusu.sampling import choose_rows, class_quota, lowest_key_bound
from pusu.text import TokenSource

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


def _fingerprints(batch: Batch, codes: Codes, grid: Grid, sources: Sequence[TokenSource]) -> Keys:
    """Equal for rows that the model cannot tell apart."""
    prints = scramble(codes.astype(np.uint64))
    for cells in Grid(grid.axes).cells(batch).T:
        prints = scramble(prints + cells.astype(np.uint64))
    for source in sources:
        bag = source.bag(batch)
        tokens = scramble(bag.keys[bag.ids] + bag.amounts.astype(np.float64).view(np.uint64))
        prints = scramble(prints + np.diff(np.append(np.uint64(0), tokens.cumsum())[bag.starts]))
    return prints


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
    prints = _fingerprints(batch, labels.codes, grid, sources)
    weights = np.ones(batch.rows) if labels.weights is None else labels.weights * unit
    repeats = unit == 1 and not (weights % 1).any()
    if repeats:
        prints, rows, places = np.unique(prints, return_index=True, return_inverse=True)
        weights = sums_at(places, weights, len(rows))
    else:
        rows = np.arange(batch.rows)
    # Repeats are spread over the folds, as rows of their own would be.
    copies = np.minimum(weights, FOLDS).astype(int) if repeats else np.ones(len(rows), int)
    kept = _lowest(prints, labels[rows], max(int(most / copies.mean()), 1))
    kept = kept[np.lexsort((weights[kept], prints[kept], labels.codes[rows[kept]]))]
    kept = np.repeat(kept, copies[kept])
    weights, rows = (weights / copies)[kept], rows[kept]
    return Examples(batch[rows], labels.codes[rows], totals, weights, None if repeats else weights)
