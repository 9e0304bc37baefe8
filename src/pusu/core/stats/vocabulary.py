"""Tokens sorted by key, with their counts."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.records import record
from pusu.core.text import Pairs
from pusu.kernels.arrays import Array, Codes, Flags, Floats, Indices, Keys


@record("vocabulary")
class Vocabulary:
    """A token is known by its key, which is a hash. Its spelling is kept only to be shown."""

    keys: Keys
    counts: Pairs
    occurrences: Codes  # whatever their weights: if a token counts once in a text, its texts
    spelled: Flags
    spellings: Array  # of the tokens that are `spelled`

    def __post_init__(self) -> None:
        by_token = {self.keys.shape, self.occurrences.shape, self.spelled.shape}
        if by_token != {(len(self.counts),)} or self.spellings.dtype.kind != "S":
            raise ValueError("a vocabulary's keys, counts and spellings do not fit each other")

    def check(self) -> None:
        """Refuse a vocabulary that is out of order, as a file's may be."""
        self.counts.check()
        ordered = (self.keys[1:] > self.keys[:-1]).all()
        if not ordered or self.spellings.shape != (np.count_nonzero(self.spelled),):
            raise ValueError("a vocabulary's keys, counts and spellings do not fit each other")

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def totals(self) -> Floats:
        """Each token's count in all classes."""
        return self.counts.token_sums()

    def take(self, places: Indices) -> Vocabulary:
        return _gathered([self], places)

    def keeping(self, kept: Flags) -> Vocabulary:
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def counted(self) -> Vocabulary:
        """Return the tokens that have a count, and so are not forgotten."""
        return self.keeping(self.counts.sizes > 0)

    def spelling_only(self, shown: Flags) -> Vocabulary:
        """Return the same tokens, without the spelling of any that is not flagged."""
        spellings = self.spellings[shown[self.spelled]]
        return replace(self, spelled=self.spelled & shown, spellings=spellings)

    def overlaid(self, newer: Vocabulary) -> Vocabulary:
        """Return the tokens of both, with the newer's counts for those that they share."""
        if not len(self):
            return newer
        places = np.searchsorted(self.keys, newer.keys)
        added = self.keys.take(places, mode="clip") != newer.keys
        # Each token moves up by the number of those that are added before it.
        places += np.cumsum(added) - added
        is_older = np.ones(len(self) + np.count_nonzero(added), bool)
        is_older[places[added]] = False
        sources = np.cumsum(is_older) - 1
        sources[places] = len(self) + np.arange(len(newer))
        return _gathered([self, newer], sources)


def _gathered(parts: list[Vocabulary], places: Indices) -> Vocabulary:
    """Return the tokens at `places` among those of all the parts."""

    def joined(field: str) -> Array:
        arrays = [getattr(part, field) for part in parts]
        return arrays[0] if len(parts) == 1 else np.concatenate(arrays)

    all_spelled = joined("spelled")
    spelled = all_spelled.take(places)
    spelling_places = np.cumsum(all_spelled).take(places[spelled]) - 1
    return Vocabulary(
        joined("keys").take(places),
        Pairs.gathered([part.counts for part in parts], places),
        joined("occurrences").take(places),
        spelled,
        joined("spellings").take(spelling_places),
    )
