"""Each column of new rows, counted so that it can be held against the model's counts."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pusu.core.batch import Batch, Coded
from pusu.core.family import Family, Tokens
from pusu.core.fitted import Fitted
from pusu.core.grids import Axis, Bins, GridLayout, Levels
from pusu.core.grids.scale import MISSING, range_labels
from pusu.core.limits import MAX_COLUMNS
from pusu.core.stats import BinCounts, Histogram, Moments, Sums, TokenCounts
from pusu.core.text import Text, token_chunks
from pusu.kernels import clean_counts
from pusu.kernels.arrays import Floats, Indices, divide_or_zero, sums_at

_UNSEEN, _RANGES, _LEVELS = "(unseen)", 10, 20
_PRESENT_OR_BLANK = ["a value", _UNSEEN, MISSING]
_ONCE = 1.5  # the count below which a category or a word has been met just once


def tenths(totals: Floats) -> Indices:
    """Return a group for each of these ordered bins: about ten groups, of like totals."""
    middles = divide_or_zero(np.cumsum(totals) - totals / 2, totals.sum())
    groups = np.minimum(middles * _RANGES, _RANGES - 1).astype(np.int64)
    filled = np.unique(groups[totals > 0])
    return np.maximum(np.searchsorted(filled, groups, "right") - 1, 0)


@dataclass(frozen=True, eq=False)
class Watch(ABC):
    """The last two groups are always those of unseen values and of blanks."""

    feature: str
    labels: list[str]
    then: Floats  # groups by classes, in effective rows

    @abstractmethod
    def tally(self, batch: Batch) -> Floats:
        """Return sums over the rows, which add up across batches."""

    def now(self, tally: Floats) -> Floats:
        """Return the rows in each group."""
        return tally

    def mean_shift(self, tally: Floats) -> tuple[float, float]:
        """Return how many standard deviations the mean has moved, and how many standard errors."""
        return 0.0, 0.0

    def equations(self, tally: Floats) -> tuple[Floats, Floats]:
        """Return each class's means of some statistics, and their means now, standardised."""
        shares, now = divide_or_zero(self.then, self.then.sum(axis=0)), self.now(tally)
        scale = np.sqrt(divide_or_zero(self.then.sum(), self.then.sum(axis=1)))
        return shares * scale[:, None], now / now.sum() * scale


@dataclass(frozen=True, eq=False)
class BinWatch(Watch):
    axis: Axis
    groups: Indices  # of each of the axis's bins, and then of values with none

    def tally(self, batch: Batch) -> Floats:
        bins = np.empty(batch.rows, np.int32)
        self.axis.fill(batch, bins)
        groups = self.groups[bins]
        if isinstance(self.axis, Levels):
            groups[batch.category(self.feature).codes < 0] = len(self.labels) - 1
        return sums_at(groups, None, len(self.labels))


@dataclass(frozen=True, eq=False)
class MeanWatch(Watch):
    """A number of a classic model, which has kept its mean but not its shape."""

    family: Any
    means: Floats  # by class
    variance: float  # NaN where the model has not kept it

    @property
    def _mean(self) -> float:
        return float(divide_or_zero(self.means @ self.then[0], self.then[0].sum()))

    def tally(self, batch: Batch) -> Floats:
        values = batch.number(self.feature)
        values = values[~np.isnan(values)]
        if hasattr(self.family, "counting"):
            values = clean_counts(values, self.family.counting.cut)[0]
        away = ((np.log(values) if getattr(self.family, "log", 0) else values) - self._mean).clip(
            -1e100, 1e100
        )
        return np.array([len(away), 0, batch.rows - len(away), away.sum(), away @ away])

    def now(self, tally: Floats) -> Floats:
        return tally[:3]

    def _moments(self, tally: Floats) -> tuple[float, float, float]:
        """Return the mean's shift, the variance then, and the larger of that and the one now."""
        shift, squares = divide_or_zero(tally[3:], tally[0]).tolist()
        now = squares - shift * shift
        then = max(now, self._mean) if np.isnan(self.variance) else self.variance
        return shift, then, max(then, now)

    def mean_shift(self, tally: Floats) -> tuple[float, float]:
        shift, then, larger = self._moments(tally)
        if not (then and shift):
            return 0.0, 0.0
        # The larger variance keeps one wild value from passing for a shift.
        error = np.sqrt(larger * (1 / tally[0] + 1 / self.then[0].sum()))
        return shift / np.sqrt(then), shift / error

    def equations(self, tally: Floats) -> tuple[Floats, Floats]:
        (by_class, now), (shift, then, _) = super().equations(tally), self._moments(tally)
        scale = divide_or_zero(1.0, np.sqrt(then))
        means = (self.means - self._mean) * by_class[0] * scale
        return np.vstack([by_class, means]), np.append(now, shift * now[0] * scale)


class BlankWatch(Watch):
    """New rows are bound to be later, so only the blanks of a date or a time are judged."""

    def tally(self, batch: Batch) -> Floats:
        read = batch.features.get(self.feature)
        blanks = np.sum(
            read.codes < 0 if isinstance(read, Coded) else np.isnan(batch.number(self.feature))
        )
        return np.array([batch.rows - blanks, 0, blanks])


@dataclass(frozen=True, eq=False)
class WordWatch(Watch):
    """A text's rows are shared out between its groups as their tokens are."""

    source: Text
    counts: TokenCounts

    def tally(self, batch: Batch) -> Floats:
        sums = np.zeros(4)
        for rows in token_chunks(self.source, batch, len(self.counts.totals)):
            bag = self.source.bag(batch[rows])
            known = np.count_nonzero(self.counts.counts_of(bag.keys).sum(axis=1)[bag.ids])
            sums += known, len(bag.ids) - known, bag.filled.sum(), (~bag.filled).sum()
        return sums

    def now(self, tally: Floats) -> Floats:
        return np.append(divide_or_zero(tally[:2], tally[:2].sum()) * tally[2], tally[3])


def watches_of(fitted: Fitted) -> dict[str, Watch]:
    """Return, by column, a watch on each number, category and text, and on a date's blanks."""
    summary, schema = fitted.summary, fitted.schema
    if len(schema.names) > MAX_COLUMNS:
        return {}
    unit = getattr(fitted.families[0], "unit", None) if fitted.families else None
    unit = unit or summary.rows / summary.weights.sum()
    watches: dict[str, Watch] = {}
    for family, stats in fitted.parts:
        for watch in _watches(family, stats, summary.weights * unit, unit):
            feature = schema.features[watch.feature]
            if schema.column(feature.column).kind == "date" or feature.name == fitted.settings.time:
                then = _present_or_blank(watch.then[:-1].sum(axis=0), watch.then.sum(axis=0))
                watch = BlankWatch(feature.column, _PRESENT_OR_BLANK, then)
            if feature.part != "length":
                watches.setdefault(feature.column, watch)
    return {name: watches[name] for name in schema.names if name in watches}


def _watches(family: Family, stats: Any, rows: Floats, unit: float) -> Iterator[Watch]:
    """Yield a family's watches. Each class has `rows`, and a weight of 1 counts as `unit`."""
    if isinstance(stats, BinCounts) and isinstance(stats.layout, GridLayout):
        for key, axis in stats.layout.axes.items():
            counts = stats.counts[stats.layout.spans[key,]] * unit
            if isinstance(axis, Levels):
                yield _level_watch(axis, counts, rows, axis.feature in stats.pruned)
            elif len(axis.features) == 1:
                yield _range_watch(axis, counts)
    elif isinstance(stats, Histogram):
        centres, counts = stats.centres, stats.counts * unit
        axis = Bins(family.names[0], centres[:-1] / 2 + centres[1:] / 2)
        yield _range_watch(axis, np.vstack([counts, np.maximum(rows - counts.sum(axis=0), 0)]))
    elif isinstance(stats, Moments | Sums):
        if isinstance(stats, Moments):
            present, means, variances = stats.weight, stats.mean, stats.overall().variance()
        else:
            present = np.broadcast_to(stats.present, stats.sums.shape)
            means, variances = (
                divide_or_zero(stats.sums, present),
                np.full(len(family.names), np.nan),
            )
        for at, name in enumerate(family.names):
            then = _present_or_blank(present[:, at] * unit, rows)
            yield MeanWatch(name, _PRESENT_OR_BLANK, then, family, means[:, at], variances[at])
    elif isinstance(family, Tokens) and isinstance(family.source, Text):
        totals = stats.vocabulary.counts.sum(axis=1) * unit
        # Of a pruned vocabulary, the rarest words that are left must stand in for those that went.
        rare = totals[totals < _ONCE + 2 * stats.floor * unit].sum() / (totals.sum() or 1)
        then = _present_or_blank(stats.documents * unit, rows)
        then[:2] = np.outer([1 - rare, rare], then[0])
        labels = ["known tokens", _UNSEEN, MISSING]
        yield WordWatch(family.source.name, labels, then, family.source, stats)


def _present_or_blank(present: Floats, rows: Floats) -> Floats:
    return np.array([present, 0 * present, np.maximum(rows - present, 0).round(6)])


def _grouped(counts: Floats, groups: Indices, size: int) -> Floats:
    sums = np.zeros((size, counts.shape[1]))
    np.add.at(sums, groups, counts)
    return sums


def _range_watch(axis: Any, counts: Floats) -> BinWatch:
    ranges = tenths(counts[: axis.ranges].sum(axis=1))
    edges = axis.edges[np.flatnonzero(np.diff(ranges))]
    ends = [f"{edge:.6g}" if abs(edge) < 1e5 else f"{edge:,.0f}" for edge in edges]
    labels = [*range_labels(ends), *(f"{code:.15g}" for code in axis.special), _UNSEEN, MISSING]
    special, size = range(len(ends) + 1, len(labels) - 2), len(labels)
    groups = np.array([*ranges, size - 1, *special, size - 2])
    return BinWatch(axis.feature, labels, _grouped(counts, groups[:-1], size), axis, groups)


def _level_watch(axis: Levels, counts: Floats, rows: Floats, pruned: bool) -> BinWatch:
    """Categories that were met once say how many unseen ones to expect (Good and Turing)."""
    totals = counts[: len(axis.members)].sum(axis=1)
    named = [at for at in np.argsort(-totals, kind="stable")[:_LEVELS] if totals[at] >= _ONCE]
    labels = [*(", ".join(axis.members[at]) for at in named), "(other)", _UNSEEN, MISSING]
    size = len(labels)
    groups = np.full(axis.size + 1, size - 3)
    groups[named], groups[len(totals) :], groups[-1] = range(len(named)), size - 1, size - 2
    as_if_new = np.append(totals < _ONCE, [False] * axis.counts_missing).astype(bool)
    then = _grouped(counts, np.where(as_if_new, size - 2, groups[:-1]), size)
    then[-2 if pruned else -1] += np.maximum(rows - counts.sum(axis=0), 0).round(6)
    return BinWatch(axis.feature, labels, then, axis, groups)
