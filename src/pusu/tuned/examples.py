"""The rows that a model is fitted on, in a form that their order and repeats cannot change."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pusu.core.batch import Labels
from pusu.core.fingerprints import fingerprints
from pusu.core.sampling import lowest_rows
from pusu.kernels.arrays import Array, Codes, Floats, Indices, Keys, divide_or_zero, sums_at
from pusu.tuned.constants import constants


@dataclass(frozen=True)
class Examples:
    """Some of the sample's rows. Weights are in observations."""

    rows: Indices  # in the sample
    codes: Codes
    totals: Floats  # each class's count among all rows, and not only these
    weights: Floats  # how much of the counts each stands for
    residual_folds: Codes
    removed: Floats | None = None  # what leaving one out takes from the counts, if not 1
    folds: Codes | None = None  # where whole folds are left out of the counts, and not single rows

    @property
    def classes(self) -> int:
        return len(self.totals)

    @property
    def width(self) -> int:
        """How many scores a residual gives a row: one for each class, or just the log odds."""
        return 1 if self.classes == 2 else self.classes

    @cached_property
    def balanced_weights(self) -> Floats:
        """The weights, but with each class at its share of all rows."""
        sampled = np.bincount(self.codes, self.weights, self.classes)
        shares = self.totals / self.totals[sampled > 0].sum()
        return self.weights * divide_or_zero(shares, sampled / sampled.sum())[self.codes]

    @cached_property
    def outcomes(self) -> Array:
        """The labels one-hot encoded, as classes by rows."""
        return self.codes == np.arange(self.classes)[:, None]

    @cached_property
    def true_places(self) -> Indices:
        """Where each row's class is in a flat array of classes by rows."""
        return self.codes * np.int64(len(self.codes)) + np.arange(len(self.codes))

    @cached_property
    def own_counts(self) -> Array:
        """What leaving each row out takes from the counts, as classes by rows."""
        return (self.outcomes * (1 if self.removed is None else self.removed)).astype(np.float32)

    @cached_property
    def log_shares(self) -> Floats:
        return np.log(self.totals / self.totals.sum())


def choose_examples(
    patterns: Keys,
    labels: Labels,
    observation_weights: Floats,
    folds: Codes | None,
    totals: Floats,
    unit: float,
    most: int,
) -> Examples:
    """Choose about `most` examples. Rows of one class with equal `patterns` become one.

    `observation_weights` is, for each row, the weight of one observation of its kind: 1 where
    weights are counts, and that of all its copies where it has some.
    """
    keys = fingerprints([labels.codes, patterns], len(patterns))
    traits = [keys, observation_weights] + ([] if folds is None else [folds])
    identities = fingerprints(traits, len(keys))
    _, rows, places = np.unique(identities, return_index=True, return_inverse=True)
    weights = sums_at(places, labels.row_weights, len(rows))
    kept = lowest_rows(keys[rows], labels[rows], most)
    kept = kept[np.lexsort((keys[rows[kept]], labels.codes[rows[kept]]))]
    rows = rows[kept]
    weights = weights[kept]

    count = constants().folds if len(rows) < constants().many_rows else 2
    if folds is not None:
        folds = folds[rows]
        codes = labels.codes[rows]
        return Examples(rows, codes, totals * unit, weights * unit, folds % count, folds=folds)
    shares = _dealt(np.round(weights / observation_weights[rows]).astype(np.int64).clip(1), count)
    kept, residual_folds = np.nonzero(shares)
    rows = rows[kept]
    removed = observation_weights[rows] * unit
    return Examples(
        rows,
        labels.codes[rows],
        totals * unit,
        weights[kept] * shares[kept, residual_folds] * unit,
        residual_folds.astype(np.int32),
        None if (removed == 1).all() else removed,
    )


def _dealt(observations: Indices, folds: int) -> Floats:
    """Return each example's share in each fold.

    Single observations are dealt in turn, which keeps the classes even. Several go at random, as
    rows of their own would: shared out evenly, they would make all folds alike.
    """
    shares = np.zeros((len(observations), folds))
    singles = np.flatnonzero(observations == 1)
    shares[singles, np.arange(len(singles)) % folds] = 1
    several = observations > 1
    drawn = np.random.default_rng(0).multinomial(observations[several], np.full(folds, 1 / folds))
    shares[several] = drawn / observations[several, None]
    return shares
