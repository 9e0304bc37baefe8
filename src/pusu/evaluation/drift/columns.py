"""Judging one column: which of its changes is large, and beyond chance."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted.reference import Fences
from pusu.core.grids.scale import MISSING
from pusu.core.wording import share
from pusu.evaluation.drift.calendar import is_passing_time
from pusu.evaluation.drift.shifts import LARGE_PSI, Shift, chance_of_rise, is_jump
from pusu.evaluation.drift.watches import Change, Sample, Watch, share_in_words
from pusu.kernels.arrays import Floats, divide_or_zero


@dataclass(frozen=True)
class ColumnDrift:
    """`missing`, `unseen` and `out_of_range` are shares of the new rows."""

    name: str
    psi: float
    missing: float
    missing_then: float
    unseen: float
    out_of_range: float
    shift: Shift
    change: str  # in words, or empty if the column has not drifted
    is_passing_time: bool  # it has moved as time does, so only its blanks were judged

    @property
    def drifted(self) -> bool:
        return bool(self.change)


@dataclass
class ColumnTally:
    """The weight of a column's odd values in all the new rows, and not only in their sample."""

    watch: Watch
    fences: Fences  # of this column alone, if it has any
    is_time: bool  # it is the column that orders the rows
    weight: float = 0.0
    blanks: float = 0.0
    items: float = 0.0
    unseen_items: float = 0.0
    outside: Floats = field(default_factory=lambda: np.zeros(2))  # below, and above

    def add(self, batch: Batch, weights: Floats) -> Floats:
        """Count some rows, and return their values for the sample."""
        values, unseen, items = self.watch.read(batch)
        filled = ~np.isnan(values)
        self.weight += weights.sum()
        self.blanks += weights[~filled].sum()
        self.items += (weights * (filled if items is None else items)).sum()
        self.unseen_items += (weights * unseen).sum()
        if self.fences.names:
            self.outside += weights @ self.fences.outside(batch)[:, 0]
        return values

    def judge(self, sample: Sample, level: float) -> ColumnDrift:
        """Hold the column against training. `level` is the chance of a false alarm in each test."""
        watch = self.watch
        labels, by_class, now = watch.table(sample)
        then = by_class.sum(axis=1) * sample.rows_per_weight
        shift = Shift(labels, then, now)
        missing_then = shift.shares[0][-1]

        changes = [
            self._strays(shift, level),
            self._unseen(shift, level),
            _change_of_shares(Shift(labels, then / watch.luck(sample), now), level),
            watch.finer_change(sample, level),
        ]
        change = next(filter(None, changes), None)
        psi = max([shift.psi + watch.added_psi(sample), *(c.psi for c in changes if c)])

        passing = self.is_time
        if not passing and (change or psi >= LARGE_PSI):
            rows = min(shift.then.sum(), shift.now.sum())
            passing = is_passing_time(watch.column, *watch.typical_values(sample), rows)
        if passing:
            shift = _blanks_alone(shift)
            change = _change_of_shares(shift, level)
            psi = shift.psi

        filled_share = 1 - self.blanks / self.weight
        unseen = self.unseen_items / self.items * filled_share if self.items else 0.0
        return ColumnDrift(
            name=watch.column.name,
            psi=psi,
            missing=self.blanks / self.weight,
            missing_then=missing_then,
            unseen=unseen,
            out_of_range=self.outside.sum() / self.weight,
            shift=shift,
            change=change.words if change else "",
            is_passing_time=passing,
        )

    def _strays(self, shift: Shift, level: float) -> Change | None:
        """Tell whether far more values lie beyond a fence than can have in training."""
        if not self.fences.names:
            return None
        (then,) = self.fences.most_outside
        now = self.outside / self.weight
        chances = chance_of_rise(then, shift.then.sum(), now, shift.now.sum())
        if not (is_jump(then, now) & (chances < level)).any():
            return None
        return Change(0.0, f"{share(now.sum(), 0)} of its values lie far outside those of training")

    def _unseen(self, shift: Shift, level: float) -> Change | None:
        """Tell whether far more values are new than training's rare ones foretell.

        Fewer is no drift: customers whom training met bring no new values.
        """
        rows_then = shift.then[:-1].sum()
        rows_now = shift.now[:-1].sum()
        if not (self.unseen_items and rows_then and rows_now):
            return None
        expected = self.watch.novelty
        now = float(divide_or_zero(self.unseen_items, self.items))
        psi = _two_cells(expected, rows_then, now, rows_now).psi
        # The share of values met once is a noisier guide than a count of as many rows would be.
        cautious = min(expected + np.sqrt(expected * (1 - expected) / rows_then), 1)
        surely = _two_cells(cautious, rows_then, now, rows_now)
        is_large = psi >= LARGE_PSI and surely.chance < level
        if now <= cautious or not (is_large or surely.jumped_cell(level) is not None):
            return None
        items = "words" if self.watch.column.kind == "text" else "values"
        words = f"{share(now)} of its {items} are unseen, where {share(expected)} were expected"
        return Change(psi, words)


def _change_of_shares(shift: Shift, level: float) -> Change | None:
    cell = shift.most_changed if shift.is_large(level) else shift.jumped_cell(level)
    if cell is None:
        return None
    return Change(shift.psi, share_in_words(shift, cell))


def _blanks_alone(shift: Shift) -> Shift:
    then = np.array([shift.then[:-1].sum(), shift.then[-1]])
    now = np.array([shift.now[:-1].sum(), shift.now[-1]])
    return Shift(["a value", MISSING], then, now)


def _two_cells(share_then: float, rows_then: float, share_now: float, rows_now: float) -> Shift:
    then = rows_then * np.array([share_then, 1 - share_then])
    now = rows_now * np.array([share_now, 1 - share_now])
    return Shift(["unseen", "known"], then, now)
