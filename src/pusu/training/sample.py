"""A bounded, even sample of any number of rows, and the counts of their labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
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
from pusu.kernels.arrays import Flags, Indices, Keys
from pusu.preprocessing import check_labels
from pusu.preprocessing.batches import conform
from pusu.training.data import Labelled

_FEWEST_ROWS = 100
_MOST_BYTES = 96 << 20
_MOST_PIECES = 64


@dataclass(frozen=True)
class LabelCounts:
    """The labels and the weights of all rows, sampled or not."""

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
        label_counts = cls(
            by_label, unlabelled, weight=labelled, squares=labelled, from_text=rows.table.from_text
        )
        if rows.weights is None:
            return label_counts
        weights = rows.weights[rows.labels.codes >= 0]
        with np.errstate(over="ignore"):
            weight = float(weights.sum())
            squares = float(np.square(weights).sum())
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

    def rows_of(self, labels: Sequence[Label]) -> Indices:
        """Return how many rows have each of these labels."""
        return np.array([self.rows[label] for label in labels])

    @property
    def read(self) -> int:
        """How many rows were read, with a label or without."""
        return self.rows.total() + self.unlabelled

    @property
    def unit(self) -> float:
        """What a row of weight 1 counts as: 1 for repeats, else Σ w / Σ w², as in `row_unit`."""
        if self.whole or not self.squares:
            return 1.0
        return self.weight / self.squares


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
        grown = replace(self, label_counts=label_counts, size=size)
        piece, bound = grown._chosen(rows, usable)
        return replace(grown, pieces=(*self.pieces, piece), bound=bound)._uncrowded()

    def _size_for(self, rows: Labelled) -> int:
        """Return how many rows as wide as these the sample may hold."""
        affordable = _MOST_BYTES * len(rows) // (rows.table.nbytes + 1)
        return min(self.size, max(affordable, _FEWEST_ROWS))

    def _chosen(self, rows: Labelled, usable: Flags | None = None) -> tuple[Labelled, int]:
        """Return those of the usable rows that belong in the sample, and its bound with them."""
        keys = rows.keys
        codes = rows.labels.codes
        places = None
        if usable is not None and not usable.all():
            places = np.flatnonzero(usable)
            keys = keys[places]
            codes = codes[places]

        bound = min(self.bound, lowest_key_bound(keys, self.size))
        quota = class_quota(self.size, len(self.label_counts.rows))
        quotas = quota * np.array([raw not in self.plentiful for raw in rows.labels.values], int)
        chosen = np.flatnonzero(choose_rows(keys, codes, len(quotas), bound, quotas))
        if places is not None:
            chosen = places[chosen]
        return rows[chosen], bound

    def merge(self, other: Sample) -> Sample:
        merged = Sample(
            self.label_counts.merge(other.label_counts),
            self.pieces + other.pieces,
            min(self.bound, other.bound),
            min(self.size, other.size),
            self.plentiful | other.plentiful,
        )
        return merged._uncrowded()

    def _uncrowded(self) -> Sample:
        """Settle the sample once it has far too many rows or pieces. Settling copies them all."""
        if sum(map(len, self.pieces)) > 1.5 * self.size or len(self.pieces) > _MOST_PIECES:
            return self.settled()
        return self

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
        """The sampled rows. The sample must be `settled`."""
        (rows,) = self.pieces
        return rows

    @property
    def complete(self) -> bool:
        """Whether the sample holds every row that has a label and a weight."""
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
