"""Tokens sorted by key, with their counts."""

from __future__ import annotations

import numpy as np

from pusu.core.records import record
from pusu.kernels.arrays import Array, Flags, Floats, Indices, Keys


def find_keys(known: Keys, keys: Keys) -> tuple[Indices, Flags]:
    """Return where each key is or would go among the sorted `known`, and whether it is there."""
    if len(keys) > 1000 and not (keys[1:] >= keys[:-1]).all():
        order = np.argsort(keys)  # searches in order stay in the cache
        places = np.empty(len(keys), np.int64)
        places[order] = np.searchsorted(known, keys[order])
    else:
        places = np.searchsorted(known, keys)
    if not len(known):
        return places, np.zeros(len(keys), bool)
    return places, known.take(places, mode="clip") == keys


def row_totals(counts: Floats) -> Floats:
    return np.einsum("ij->i", counts)  # several times faster than sum, over few classes


@record("vocabulary")
class Vocabulary:
    keys: Keys
    counts: Floats  # keys by classes
    spellings: Array

    def __post_init__(self) -> None:
        if not self.keys.shape == self.counts.shape[:-1] == self.spellings.shape:
            raise ValueError("a vocabulary's keys, counts and spellings do not fit each other")

    def __len__(self) -> int:
        return len(self.keys)

    def take(self, places: Indices) -> Vocabulary:
        return Vocabulary(
            self.keys[places], self.counts.take(places, 0), self.spellings.take(places)
        )

    def above(self, floor: float) -> Vocabulary:
        """Return the tokens whose total count is above `floor`."""
        kept = row_totals(self.counts) > floor
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def overlaid(self, newer: Vocabulary) -> Vocabulary:
        """Return the tokens of both, with the newer's counts for those that they share."""
        if not len(self):
            return newer
        places, shared = find_keys(self.keys, newer.keys)
        added = ~shared
        # Each token moves up by the number of those that are added before it.
        places += np.cumsum(added) - added
        is_added = np.zeros(len(self) + np.count_nonzero(added), bool)
        is_added[places[added]] = True
        merged = self.take(np.cumsum(~is_added) - 1)
        merged.keys[places], merged.counts[places] = newer.keys, newer.counts
        merged.spellings[places] = newer.spellings
        return merged
