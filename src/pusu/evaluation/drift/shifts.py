"""Whether two sets of counts differ by much, and by more than chance.

All counts here are effective rows: as many independent rows as would tell as much.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import betainc, chdtrc

from pusu.core.stats import g_statistic
from pusu.kernels.arrays import Flags, Floats, Indices, divide_or_zero

LARGE_PSI = 0.1  # the usual line between a stable population and one to look into
_LARGE_FACTOR = 3  # one cell's share has jumped if it changes by this factor,
_LARGE_STEP = 0.01  # and by this much


def tenths(totals: Floats) -> Indices:
    """Return a cell for each of these ordered bins: about ten cells, of like totals."""
    middles = divide_or_zero(np.cumsum(totals) - totals / 2, totals.sum())
    cells = np.minimum(middles * 10, 9).astype(np.int64)
    filled = np.unique(cells[totals > 0])
    return np.maximum(np.searchsorted(filled, cells, "right") - 1, 0)


def is_jump(before: Floats | float, after: Floats | float) -> Flags:
    """Return whether a share has risen by enough to matter on its own."""
    return np.asarray(after >= np.maximum(_LARGE_FACTOR * before, before + _LARGE_STEP))


def chance_of_rise(
    before: Floats | float, rows_before: float, after: Floats | float, rows_after: float
) -> Floats:
    """Return the chance that of the rows in a cell, so many or more would be among the later."""
    later_share = rows_after / (rows_before + rows_after)
    return betainc(after * rows_after + 1e-9, before * rows_before + 1, later_share)


@dataclass(frozen=True)
class Shift:
    """One distribution then and now, as rows in each cell."""

    labels: Sequence[str]
    then: Floats
    now: Floats

    @property
    def shares(self) -> tuple[Floats, Floats]:
        return self.then / self.then.sum(), self.now / self.now.sum()

    @property
    def bars(self) -> list[tuple[str, float, float]]:
        """Each cell that holds rows, with its share then and now."""
        bars = zip(self.labels, *self.shares, strict=True)
        return [(label, then, now) for label, then, now in bars if then or now]

    @property
    def psi(self) -> float:
        """The population stability index: Σ (now - then) log(now / then), over the shares."""
        half_a_row = 0.5 / max(self.then.sum(), self.now.sum())
        then, now = np.maximum(self.shares, half_a_row)
        return float((now - then) @ np.log(now / then))

    @property
    def most_changed(self) -> int:
        """The cell that adds most to the Hellinger distance."""
        then, now = self.shares
        return int(np.abs(np.sqrt(now) - np.sqrt(then)).argmax())

    def is_large(self, level: float) -> bool:
        """Return whether the PSI is large, and beyond chance at this level."""
        return self.psi >= LARGE_PSI and self.chance < level

    @property
    def chance(self) -> float:
        """The chance of so great a difference between two samples of one population."""
        table = np.column_stack([self.then, self.now])
        table = table[table.any(axis=1)]
        freedom = len(table) - 1
        if not freedom:
            return 1.0
        side_shares = table.sum(axis=0) / table.sum()
        expected = table.sum(axis=1, keepdims=True) * side_shares
        pearson = ((table - expected) ** 2 / expected).sum()
        # G runs high where thin cells are empty, and Pearson's statistic where they are full.
        statistic = min(g_statistic(table, side_shares), pearson)
        return float(chdtrc(freedom, max(statistic, 0)))

    def jumped_cell(self, level: float) -> int | None:
        """Return the cell whose share has most surely jumped up or down, if beyond chance."""
        then, now = self.shares
        rows_then = self.then.sum()
        rows_now = self.now.sum()
        rises = np.where(is_jump(then, now), chance_of_rise(then, rows_then, now, rows_now), 1)
        falls = np.where(is_jump(now, then), chance_of_rise(now, rows_now, then, rows_then), 1)
        chances = np.minimum(rises, falls)
        tests = np.count_nonzero(np.maximum(then, now) >= _LARGE_STEP)
        if chances.min() * max(tests, 1) < level:
            return int(chances.argmin())
        return None

    def psi_of_thin_cells(self) -> tuple[float, float]:
        """Estimate the PSI where most cells hold a few rows. Also return its chance by luck.

        Give each row z = (is new - π) / √(π (1 - π)), where π is the new rows' share of all. If
        nothing has changed, z z' is 0 on average for two rows of one cell, however few it holds.
        So U = Σ z z' / (t + c), over the pairs in each cell of t rows, needs no correction for
        thin cells. c = 1 / min(π, 1 - π) keeps any one pair's part as small as in a chi-square.
        """
        totals = self.then + self.now
        new_share = self.now.sum() / totals.sum()
        variance = new_share * (1 - new_share)
        damping = totals + 1 / min(new_share, 1 - new_share)

        sums = self.now - new_share * totals
        squares = self.now * (1 - new_share) ** 2 + self.then * new_share**2
        statistic = ((sums**2 - squares) / damping).sum() / variance
        pairs = totals * np.maximum(totals - 1, 0)
        freedom = (pairs / damping**2).sum()
        if statistic <= 0 or not freedom:
            return 0.0, 1.0
        psi = statistic / (pairs / damping).sum() / variance
        return float(psi), float(chdtrc(freedom, statistic + freedom))
