"""A bounded, even sample of any number of rows, and the counts of their labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from pusu.core import limits
from pusu.core.sampling import (
    EVERY_KEY,
    MOST_ROWS,
    are_repeats,
    choose_rows,
    class_quota,
    lowest_key_bound,
)
from pusu.core.schema import Label, Schema
from pusu.errors import DataError
from pusu.io.cells import recode
from pusu.kernels.arrays import Flags, Keys
from pusu.preprocessing import check_labels
from pusu.preprocessing.batches import conform
from pusu.training.data import Labelled

_FEWEST_ROWS = 100
_MOST_BYTES = 96 << 20
_MOST_PIECES = 64


@dataclass(frozen=True)
class LabelCounts:
    """Of all rows, sampled or not."""

    rows: Counter[Any] = field(default_factory=Counter)  # by label
    unlabelled: int = 0
    weight: float = 0.0
    squares: float = 0.0  # of the weights
    whole: bool = True  # every weight is a whole number
    from_text: bool = False

    @classmethod
    def of(cls, rows: Labelled) -> LabelCounts:
        counts = rows.labels.counts().tolist()
        by_label = Counter({raw: n for raw, n in zip(rows.labels.values, counts, strict=True) if n})
        labelled = by_label.total()
        unlabelled = len(rows) - labelled
        label_counts = cls(by_label, unlabelled, labelled, labelled, True, rows.table.from_text)
        if rows.weights is None:
            return label_counts
        weights = rows.weights[rows.labels.codes >= 0]
        with np.errstate(over="ignore"):
            weight, squares = float(weights.sum()), float(np.square(weights).sum())
        if weight and not 1e-200 < squares < 1e200:
            raise DataError(f"weights such as {weights.max():g} are too extreme. Rescale them.")
        return replace(label_counts, weight=weight, squares=squares, whole=are_repeats(weights))

    def merge(self, other: LabelCounts) -> LabelCounts:
        rows = self.rows + other.rows
        if len(rows) > 2 * limits.MAX_CLASSES:  # too many even if each has two spellings
            check_labels(rows, "target")
        return LabelCounts(
            rows,
            self.unlabelled + other.unlabelled,
            self.weight + other.weight,
            self.squares + other.squares,
            self.whole and other.whole,
            self.from_text or other.from_text,
        )

    @property
    def read(self) -> int:
        return self.rows.total() + self.unlabelled

    @property
    def unit(self) -> float:
        """Whole weights are repeats. Others are scaled to the number of rows they are worth."""
        return 1.0 if self.whole or not self.squares else self.weight / self.squares


@dataclass(frozen=True)
class Sample:
    """The rows whose keys are at most `bound`, and enough more of each rare class.

    Which rows those are does not depend on their order, and so samples merge.
    """

    label_counts: LabelCounts = LabelCounts()
    pieces: tuple[Labelled, ...] = ()
    bound: int = EVERY_KEY
    size: int = MOST_ROWS
    plentiful: frozenset[Any] = frozenset()  # labels that need no rows past the bound

    def add(self, rows: Labelled) -> Sample:
        label_counts = self.label_counts.merge(LabelCounts.of(rows))
        size = self.size if len(rows) < _FEWEST_ROWS else self._size_for(rows)
        usable = rows.labels.codes >= 0
        if rows.weights is not None:
            usable &= rows.weights > 0
        piece, bound = replace(self, label_counts=label_counts, size=size)._chosen(rows, usable)
        return replace(self, label_counts=LabelCounts()).merge(
            Sample(label_counts, (piece,), bound, size)
        )

    def _size_for(self, rows: Labelled) -> int:
        """Return how many rows as wide as these the sample may hold."""
        return min(self.size, max(_MOST_BYTES * len(rows) // (rows.table.nbytes + 1), _FEWEST_ROWS))

    def _chosen(self, rows: Labelled, usable: Flags | None = None) -> tuple[Labelled, int]:
        places = None if usable is None or usable.all() else np.flatnonzero(usable)
        keys, codes = rows.keys, rows.labels.codes
        if places is not None:
            keys, codes = keys[places], codes[places]
        bound = min(self.bound, lowest_key_bound(keys, self.size))
        quota = class_quota(self.size, len(self.label_counts.rows))
        quotas = np.array(
            [0 if raw in self.plentiful else quota for raw in rows.labels.values], int
        )
        chosen = np.flatnonzero(choose_rows(keys, codes, len(quotas), bound, quotas))
        return rows[chosen if places is None else places[chosen]], bound

    def merge(self, other: Sample) -> Sample:
        merged = Sample(
            self.label_counts.merge(other.label_counts),
            self.pieces + other.pieces,
            min(self.bound, other.bound),
            min(self.size, other.size),
            self.plentiful | other.plentiful,
        )
        crowded = sum(map(len, merged.pieces)) > 1.5 * merged.size
        return merged.settled() if crowded or len(merged.pieces) > _MOST_PIECES else merged

    def settled(self) -> Sample:
        """Return the sample in one piece, with no more rows than are due."""
        if len(self.pieces) < 2:
            return self
        rows = Labelled.concat(self.pieces)
        size = self._size_for(rows) if len(rows) else self.size
        if self.bound == EVERY_KEY and len(rows) <= size:
            return replace(self, pieces=(rows,))
        rows, bound = replace(self, size=size, plentiful=frozenset())._chosen(rows)
        within = rows.labels[np.flatnonzero(rows.keys <= np.uint64(bound))].counts()
        enough = within >= class_quota(size, len(self.label_counts.rows))
        plentiful = frozenset(compress(rows.labels.values, enough))
        return Sample(self.label_counts, (rows,), bound, size, plentiful)

    @property
    def rows(self) -> Labelled:
        """Of a `settled` sample."""
        (rows,) = self.pieces
        return rows

    @property
    def complete(self) -> bool:
        return self.bound == EVERY_KEY

    def prepared(self, schema: Schema, classes: Mapping[Any, Label | None]) -> Sample:
        """Return the sample with just the schema's columns, and classes in place of raw labels."""
        labels = recode(self.rows.labels, [classes.get(raw) for raw in self.rows.labels.values])
        rows = replace(self.rows, table=conform(self.rows.table, schema), labels=labels)
        by_class: Counter[Any] = Counter()
        for raw, count in self.label_counts.rows.items():
            by_class[classes[raw]] += count
        unlabelled = self.label_counts.unlabelled + by_class.pop(None, 0)
        if (labels.codes < 0).any():
            rows = rows[np.flatnonzero(labels.codes >= 0)]
        label_counts = replace(self.label_counts, rows=by_class, unlabelled=unlabelled)
        return Sample(label_counts, (rows,), self.bound, self.size)


def held_out(keys: Keys, bound: int) -> Flags:
    """Flag the quarter of an incomplete sample that stays out of tuning, to judge the model by."""
    return (keys <= np.uint64(bound)) & (keys & np.uint64(3) == 0)
