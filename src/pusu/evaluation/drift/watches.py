"""For each kind of marginal: how new rows are read, and how they are held against it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from pusu.core.batch import Batch
from pusu.core.fitted.reference import ColumnReference
from pusu.core.grids import Bins
from pusu.core.grids.scale import MISSING, date_of_days, range_labels
from pusu.core.marginals import Categories, Marginal, Ranges, Spread, Wording
from pusu.core.schema import Column
from pusu.core.spelling import category_key
from pusu.core.text import token_chunks
from pusu.core.wording import share, shown
from pusu.evaluation.drift.shifts import LARGE_PSI, Shift, tenths
from pusu.kernels.arrays import Floats, Indices, divide_or_zero, sums_at

_NAMED_CATEGORIES = 20
_ROWS_TO_BE_NAMED = 5  # a rarer value tells little, and may be one person's
_THIN = 50  # rows for each value, below which luck decides much of its count
_MOST_NEW_VALUES = 100_000  # that are told apart, in one column
_ONCE = 1.5  # the count below which a category or a token has been met just once


class Reading(NamedTuple):
    """Some rows of one column."""

    values: Floats  # NaN is a blank
    unseen: Floats  # how many of a row's items training has not met
    items: Floats | None = None  # how many a row has, where that is not one: a text's tokens


class Sample(NamedTuple):
    """A sample of a column's new values, scaled so that counts are effective rows."""

    values: Floats
    rows: Floats  # what each value counts as
    rows_per_weight: float  # the same, for a weight of 1 in training


class Change(NamedTuple):
    psi: float
    words: str


class Watch(ABC):
    """Compares new rows with one column of training, whose classes had these weights."""

    def __init__(self, column: Column, reference: ColumnReference, classes: Floats) -> None:
        self.column = column
        self.reference = reference
        self.classes = classes

    @property
    @abstractmethod
    def blanks(self) -> Floats:
        """The weight of each class's blanks in training."""

    @property
    def novelty(self) -> float:
        """The share of items that should be unseen, if nothing has changed."""
        return self.reference.novelty or 0.0

    def luck(self, sample: Sample) -> float:
        """Return how many times a cell's variance in training exceeds that of a plain count."""
        return 1.0

    @abstractmethod
    def read(self, batch: Batch) -> Reading: ...

    def cells(self, sample: Sample) -> tuple[list[str], Floats, Floats]:
        """Cut the values into cells. Return their labels, weights by class then, and rows now."""
        present = self.classes - self.blanks
        return ["a value"], present[None], sample.rows[~np.isnan(sample.values)].sum()[None]

    def table(self, sample: Sample) -> tuple[list[str], Floats, Floats]:
        """Return the `cells`, and a last one of blanks."""
        labels, then, now = self.cells(sample)
        blank_rows = sample.rows[np.isnan(sample.values)].sum()
        return [*labels, MISSING], np.vstack([then, self.blanks]), np.append(now, blank_rows)

    def finer_change(self, sample: Sample, level: float) -> Change | None:
        """Return a change that is large and beyond chance, and which the cells may hide."""
        return None

    def added_psi(self, sample: Sample) -> float:
        """Return the part of the PSI that the cells cannot show."""
        return 0.0

    def equations(self, sample: Sample) -> tuple[Floats, Floats] | None:
        """Return each class's means of some statistics, and their means now, standardised."""
        _, then, now = self.table(sample)
        scale = np.sqrt(divide_or_zero(then.sum(), then.sum(axis=1)))
        by_class = divide_or_zero(then, then.sum(axis=0))
        return by_class * scale[:, None], now / now.sum() * scale

    @abstractmethod
    def typical_values(self, sample: Sample) -> tuple[Sequence[Any], Sequence[Any]]:
        """Return values that are spread as those of training were, and likewise as the new."""

    def _rest(self, counts: Floats) -> Floats:
        """Return each class's weight that these counts leave over."""
        rest = self.classes - counts.sum(axis=0)
        return np.where(rest > 1e-9 * self.classes, rest, 0)


_LEVELS = (np.arange(100) + 0.5) / 100  # of the quantiles that stand for a distribution


def _quantile_bins(totals: Floats) -> Indices:
    """Return the bins in which the quantiles lie."""
    if not totals.any():
        return np.zeros(0, np.int64)
    return np.searchsorted(np.cumsum(totals), _LEVELS * totals.sum())


class NumberWatch(Watch):
    def read(self, batch: Batch) -> Reading:
        values = batch.number(self.column.name)
        unseen = np.zeros(batch.rows)
        if self.reference.values is not None:
            unseen[~np.isnan(values) & ~np.isin(values, self.reference.values)] = 1
        return Reading(values, unseen)

    @abstractmethod
    def _quantiles(self) -> Floats: ...

    def typical_values(self, sample: Sample) -> tuple[Sequence[Any], Sequence[Any]]:
        then = self.reference.values or self._quantiles().tolist()
        return then, sample.values[~np.isnan(sample.values)].tolist()


class RangeWatch(NumberWatch):
    """A number's cells are its tenths in training, and then its special values."""

    def __init__(self, marginal: Ranges, *rest: Any) -> None:
        super().__init__(*rest)
        self._axis = marginal.axis
        self._counts = marginal.counts

    @property
    def blanks(self) -> Floats:
        return self._counts[self._axis.missing_bin] + self._rest(self._counts)

    def cells(self, sample: Sample) -> tuple[list[str], Floats, Floats]:
        axis = self._axis
        by_range = self._counts[: axis.ranges]
        cell_of_range = tenths(by_range.sum(axis=1))
        starts = np.flatnonzero(np.diff(cell_of_range, prepend=-1))
        edges = axis.edges[starts[1:] - 1]
        labels = range_labels([self._written(edge) for edge in edges.tolist()])
        labels += [f"{code:.15g}" for code in axis.special]
        then = np.vstack([np.add.reduceat(by_range, starts), self._counts[axis.ranges + 1 :]])

        filled = ~np.isnan(sample.values)
        values = sample.values[filled]
        cells = np.searchsorted(edges, values, "right")
        for cell, code in enumerate(axis.special, len(starts)):
            cells[values == code] = cell
        return labels, then, sums_at(cells, sample.rows[filled], len(labels))

    def _written(self, edge: float) -> str:
        if self.column.kind == "date":
            return date_of_days(round(edge))
        return f"{edge:.6g}" if abs(edge) < 1e5 else f"{edge:,.0f}"

    def _quantiles(self) -> Floats:
        edges = self._axis.edges
        totals = self._counts[: self._axis.ranges].sum(axis=1)
        if not len(edges) or not totals.any():
            return np.zeros(0)
        return np.interp(_LEVELS * totals.sum(), np.cumsum(totals)[:-1], edges)


class MeanWatch(NumberWatch):
    """A number of a classic model, which has kept its mean but not its shape."""

    def __init__(self, marginal: Spread, *rest: Any) -> None:
        super().__init__(*rest)
        self._marginal = marginal
        present = marginal.present
        self._mean = float(divide_or_zero(marginal.means @ present, present.sum()))

    @property
    def blanks(self) -> Floats:
        return self._rest(self._marginal.present[None])

    def _moments(self, sample: Sample) -> tuple[float, float, float]:
        """Return the shift of the mean, and the variances then and now."""
        filled = ~np.isnan(sample.values)
        rows = sample.rows[filled]
        if not rows.any() or not self._marginal.present.any():
            return 0.0, 0.0, 0.0
        away = (self._marginal.transform(sample.values[filled]) - self._mean).clip(-1e100, 1e100)
        away[np.abs(away) < 1e-12 * abs(self._mean)] = 0  # a constant's mean has been rounded
        shift = float(np.average(away, weights=rows))
        now = float(np.average((away - shift) ** 2, weights=rows))
        then = self._marginal.variance
        if then is None:  # a count, whose variance is at least about its mean
            then = max(now, self._mean)
        # A constant has no scale of its own, so it takes that of the values that left it.
        return shift, then or now + shift**2, now

    def added_psi(self, sample: Sample) -> float:
        """Return shift² / variance, which is the PSI between two normals of one variance."""
        shift, variance, _ = self._moments(sample)
        return shift**2 / variance if variance else 0.0

    def finer_change(self, sample: Sample, level: float) -> Change | None:
        if self.added_psi(sample) < LARGE_PSI:
            return None
        shift, then, now = self._moments(sample)
        rows_then = self._marginal.present.sum() * sample.rows_per_weight
        rows_now = sample.rows[~np.isnan(sample.values)].sum()
        # The larger variance keeps one wild value from passing for a shift.
        error = np.sqrt(max(then, now) * (1 / rows_then + 1 / rows_now))
        if 2 * ndtr(-abs(shift) / error) >= level:
            return None
        return Change(0.0, f"its mean has moved by {shift / then**0.5:+,.1f} standard deviations")

    def equations(self, sample: Sample) -> tuple[Floats, Floats] | None:
        of_blanks = super().equations(sample)
        assert of_blanks is not None
        by_class, now = of_blanks
        shift, variance, _ = self._moments(sample)
        scale = divide_or_zero(1.0, np.sqrt(variance))
        means = (self._marginal.means - self._mean) * by_class[0] * scale
        return np.vstack([by_class, means]), np.append(now, shift * now[0] * scale)

    def _quantiles(self) -> Floats:
        # An even spread of this variance, since a calendar's values have no long tails.
        half_width = np.sqrt(3 * (self._marginal.variance or 0))
        return self._mean + half_width * (2 * _LEVELS - 1)


class CategoryWatch(Watch):
    """A value is read as its bin. Values that have none are numbered on from the last bin."""

    def __init__(self, marginal: Categories, *rest: Any) -> None:
        super().__init__(*rest)
        axis = self._axis = marginal.axis
        self._known = len(axis.members)
        self._counts = marginal.counts[: self._known]
        self._new_values: dict[str, tuple[int, str]] = {}  # by key: a number, and a spelling

        rest_of_rows = self._rest(marginal.counts)
        self._blanks = marginal.counts[self._known :].sum(axis=0)
        self._uncounted = np.zeros_like(rest_of_rows)  # rows whose value has no bin
        if axis.counts_missing or marginal.pruned:
            self._uncounted = rest_of_rows
        else:
            self._blanks = rest_of_rows
        if marginal.pruned and not axis.counts_missing:
            self._blanks = np.minimum(self.classes * self.column.missing_share, rest_of_rows)
            self._uncounted = rest_of_rows - self._blanks
        # Only then can a value that is new be set beside one that has gone, count for count.
        self._is_exact = not (axis.groups or self._uncounted.any())

    @property
    def blanks(self) -> Floats:
        return self._blanks

    @property
    def novelty(self) -> float:
        """Values that were met once say how many unseen ones to expect (Good and Turing)."""
        totals = self._counts.sum(axis=1)
        uncounted = self._uncounted.sum()
        filled = totals.sum() + uncounted
        if self.reference.novelty is not None:
            return min(self.reference.novelty + uncounted / (filled or 1), 1.0)
        members = np.array([len(values) for values in self._axis.members])
        met_once = np.where(members > 1, members, totals * (totals < _ONCE))  # at most
        return float(divide_or_zero(met_once.sum() + uncounted, filled))

    def luck(self, sample: Sample) -> float:
        """Thin values were grouped by their counts, so those of one group were lucky together."""
        values = len(self._axis.values)
        rows = self._counts.sum() * sample.rows_per_weight
        if self._axis.groups and rows < _THIN * values:
            return values / self._known
        return 1.0

    def read(self, batch: Batch) -> Reading:
        coded = batch.category(self._axis.feature)
        numbers = self._axis.bins_by_code(batch).astype(np.float64)
        for code in np.flatnonzero(numbers[:-1] < 0).tolist():
            numbers[code] = self._number_of_new(coded.values[code])
        numbers[-1] = np.nan
        values = numbers[coded.codes]
        return Reading(values, (values >= self._known).astype(np.float64))

    def _number_of_new(self, value: str) -> int:
        """Number a value that has no bin. The first such number is for those not told apart."""
        key = category_key(value, self._axis.keep_case)
        if key not in self._new_values:
            if not self._is_exact or len(self._new_values) >= _MOST_NEW_VALUES:
                return self._known
            self._new_values[key] = self._known + 1 + len(self._new_values), value
        return self._new_values[key][0]

    def _by_value(self, sample: Sample) -> tuple[list[str], Floats, Floats]:
        """Return every value's label, weight by class then, and rows now."""
        labels = [", ".join(values) for values in self._axis.members]
        labels += ["(unseen)", *(value for _, value in self._new_values.values())]
        then = np.zeros((len(labels), len(self.classes)))
        then[: self._known] = self._counts
        filled = ~np.isnan(sample.values)
        now = sums_at(sample.values[filled].astype(int), sample.rows[filled], len(labels))
        return labels, then, now

    def cells(self, sample: Sample) -> tuple[list[str], Floats, Floats]:
        labels, then, now = self._by_value(sample)
        # The values that are commonest in training alone were lucky there, and would seem to fall.
        pooled = then.sum(axis=1) * sample.rows_per_weight + now
        pooled[self._known] = 0
        named = np.argsort(-pooled, kind="stable")[:_NAMED_CATEGORIES]
        named = named[pooled[named] >= _ROWS_TO_BE_NAMED]

        if not self._is_exact and now[: self._known].any():
            # Unseen values have a test of their own, and here the known ones stand for all.
            known_now = np.append(now[: self._known], 0)
            now = known_now * now.sum() / known_now.sum()
            then *= 1 + self._uncounted.sum() / (then.sum() or 1)
        other_then = np.delete(then, named, axis=0).sum(axis=0)
        other_now = np.delete(now, named).sum()
        return (
            [*(labels[at] for at in named), "(other)"],
            np.vstack([then[named], other_then]),
            np.append(now[named], other_now),
        )

    def finer_change(self, sample: Sample, level: float) -> Change | None:
        labels, by_class, now = self._by_value(sample)
        then = by_class.sum(axis=1) * sample.rows_per_weight
        now[self._known] = 0  # those rows are of many values, and are judged as unseen
        if np.count_nonzero(then + now) <= _NAMED_CATEGORIES or not (then.any() and now.any()):
            return None
        shift = Shift(labels, then, now)
        psi, chance = shift.psi_of_thin_cells()
        if (cell := shift.jumped_cell(level / 2)) is not None:
            return Change(psi, share_in_words(shift, cell))
        if psi >= LARGE_PSI and chance < level / 2:
            return Change(psi, "the shares of many of its values have changed")
        return None

    def typical_values(self, sample: Sample) -> tuple[Sequence[Any], Sequence[Any]]:
        labels, by_class, now = self._by_value(sample)
        members = [*self._axis.members, *([label] for label in labels[self._known :])]
        then_bins = _quantile_bins(by_class.sum(axis=1))
        return (
            [value for at in then_bins for value in members[at]],
            [value for at in _quantile_bins(now) for value in members[at]],
        )


class WordWatch(Watch):
    """Of a text, only the blanks and the unseen tokens are judged."""

    def __init__(self, marginal: Wording, *rest: Any) -> None:
        super().__init__(*rest)
        self._source = marginal.source
        self._counts = marginal.counts

    @property
    def blanks(self) -> Floats:
        return self._rest(self._counts.documents[None])

    @property
    def novelty(self) -> float:
        if self.reference.novelty is not None:
            return self.reference.novelty
        # Of a pruned vocabulary, the rarest tokens that are left stand in for those that went.
        totals = self._counts.vocabulary.totals
        rare = totals[totals < _ONCE + 2 * self._counts.floor].sum()
        return float(divide_or_zero(rare, totals.sum()))

    def read(self, batch: Batch) -> Reading:
        tokens = []
        unseen = []
        for rows in token_chunks(self._source, batch, len(self.classes)):
            bag = self._source.bag(batch[rows])
            is_unseen = self._counts.totals_of(bag.keys) == 0
            tokens.append(bag.sizes)
            unseen.append(bag.times(is_unseen[:, None])[:, 0])
        items = np.concatenate(tokens)
        return Reading(np.where(items > 0, 0.0, np.nan), np.concatenate(unseen), items)

    def equations(self, sample: Sample) -> None:
        """Give none: what tells the classes apart in a text is not in its cells."""

    def typical_values(self, sample: Sample) -> tuple[Sequence[Any], Sequence[Any]]:
        return (), ()


WATCHES: dict[type[Marginal], Callable[..., Watch]] = {
    Ranges: RangeWatch,
    Spread: MeanWatch,
    Categories: CategoryWatch,
    Wording: WordWatch,
}


def years_as_ranges(years: Categories, date: str) -> Ranges:
    """Return the marginal of a date, of which a classic model has counted only the years."""
    numbers = np.array([int(value) for value in years.axis.values], np.int64)
    order = np.argsort(numbers)
    starts = np.union1d(numbers, numbers + 1)
    edges = (starts - 1970).astype("datetime64[Y]").astype("datetime64[D]").astype(np.float64)
    counts = np.zeros((len(edges) + 2, years.counts.shape[1]))
    counts[np.searchsorted(starts, numbers[order], "right")] = years.counts[order]
    return Ranges(date, None, Bins(date, edges), counts)


def share_in_words(shift: Shift, cell: int) -> str:
    then, now = shift.shares
    label = shift.labels[cell]
    subject = "blanks" if label == MISSING else shown(label)
    return f"the share of {subject} has gone from {share(then[cell])} to {share(now[cell])}"
