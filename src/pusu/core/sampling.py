"""The effective size of weighted rows, and stratified sampling by random keys."""

from typing import Any

import numpy as np

from pusu.core.batch import Labels
from pusu.kernels.arrays import Codes, Flags, Floats, Indices, Keys

MOST_ROWS = 40_000  # of a sample
EVERY_KEY = (1 << 64) - 1
_ENOUGH_OF_A_CLASS = 200


def are_repeats(weights: Floats) -> bool:
    """Return whether these are frequency weights: whole numbers of a size that counts have."""
    return bool(((weights == np.floor(weights)) & (weights < 1e12)).all())


def row_unit(labels: Labels) -> float:
    """Return what a row of weight 1 counts as: 1 for repeats, else by Kish's effective size."""
    weights = labels.row_weights
    return 1.0 if are_repeats(weights) else float(weights.sum() / (weights @ weights))


def class_quota(size: int, classes: int) -> int:
    """Return how many rows of each class a sample of this size should hold at least."""
    return max(min(_ENOUGH_OF_A_CLASS, size // (4 * max(classes, 1))), 1)


def lowest_key_bound(keys: Keys, size: int) -> int:
    """Return the highest of the `size` lowest keys."""
    return EVERY_KEY if len(keys) <= size else int(np.partition(keys, size - 1)[size - 1])


def choose_rows(keys: Keys, codes: Codes, classes: int, bound: int, quota: Any) -> Flags:
    """Flag the rows with a key up to `bound`, and each class's lowest up to its `quota`."""
    chosen = keys <= np.uint64(bound)
    short = np.bincount(codes[chosen], minlength=classes) < quota
    if short.any() and bound < EVERY_KEY:
        rows = np.flatnonzero(short[codes])
        rows = rows[np.lexsort((keys[rows], codes[rows]))]
        ranks = np.arange(len(rows)) - np.searchsorted(codes[rows], codes[rows])
        chosen[rows[ranks < np.broadcast_to(quota, classes)[codes[rows]]]] = True
    return chosen


def lowest_rows(keys: Keys, labels: Labels, size: int) -> Indices:
    """Return the rows of the lowest keys, and some of each class if there is room for that."""
    quota = class_quota(size, labels.classes) * (labels.classes <= size)
    bound = lowest_key_bound(keys, size)
    return np.flatnonzero(choose_rows(keys, labels.codes, labels.classes, bound, quota))
