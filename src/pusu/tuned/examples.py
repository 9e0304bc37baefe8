"""The rows that weights are fitted on, in a form that their order and repeats cannot change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pusu.core.batch import Labels
from pusu.core.sampling import lowest_rows
from pusu.kernels.arrays import Array, Codes, Floats, Indices, divide_or_zero, sums_at
from pusu.tuned.copies import Copies, fingerprints

FOLDS = 4  # of the correction


@dataclass(frozen=True)
class Examples:
    """The training rows, sorted by class so that every fourth row makes a stratified fold."""

    rows: Indices  # in the sample
    codes: Codes
    totals: Floats  # each class's count among all rows, and not only these
    weights: Floats  # how many rows each stands for in the counts
    removed: Floats | None = None  # what leaving one out takes from the counts, if not 1
    folds: Codes | None = None  # where whole folds are left out, and not single rows

    @property
    def classes(self) -> int:
        return len(self.totals)

    @cached_property
    def balanced_weights(self) -> Floats:
        """The weights, but with each class at its share of all rows."""
        sampled = np.bincount(self.codes, self.weights, self.classes)
        boost = divide_or_zero(
            self.totals / self.totals[sampled > 0].sum(), sampled / sampled.sum()
        )
        return self.weights * boost[self.codes]

    @cached_property
    def outcomes(self) -> Array:
        """The labels one-hot encoded, as classes by rows."""
        return self.codes == np.arange(self.classes)[:, None]

    @property
    def log_shares(self) -> Floats:
        return np.log(self.totals / self.totals.sum())


def choose_examples(
    encoded: Sequence[Array],
    labels: Labels,
    copies: Copies,
    folds: Codes | None,
    totals: Floats,
    unit: float,
    most: int,
) -> Examples:
    """Choose about `most` examples. Rows that are equal in all that is `encoded` become one."""
    keys = fingerprints([labels.codes, *encoded], len(labels.codes))
    prints = fingerprints([keys, *copies, *([] if folds is None else [folds])], len(keys))
    _, rows, places = np.unique(prints, return_index=True, return_inverse=True)
    weights, each = sums_at(places, labels.row_weights, len(rows)), copies.weights[rows]
    # Observations are spread over the correction's folds, as rows of their own would be.
    times = np.round(weights / each).clip(1, FOLDS if folds is None else 1).astype(int)
    kept = lowest_rows(keys[rows], labels[rows], max(int(most / times.mean()), 1))
    kept = kept[np.lexsort((keys[rows[kept]], labels.codes[rows[kept]]))]
    kept = np.repeat(kept, times[kept])
    rows, removed = rows[kept], each[kept] * unit
    return Examples(
        rows,
        labels.codes[rows],
        totals * unit,
        (weights / times)[kept] * unit,
        None if folds is not None or (removed == 1).all() else removed,
        None if folds is None else folds[rows],
    )
