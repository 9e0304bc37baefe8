"""Rows that belong together, which a random split would put on both of its sides."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pusu.core.assessment import Caveat
from pusu.core.wording import listed, shown
from pusu.evaluation.caveats.columns import CheckedColumn
from pusu.evaluation.caveats.refitting import FoldLosses, is_worse
from pusu.evaluation.splits import Fold
from pusu.kernels.arrays import Array, Codes, Flags, Indices
from pusu.preprocessing.heuristics import is_named_like_id

_FEWEST_GROUPS = 20
_LARGEST_GROUPS = 25  # rows on average; more is an ordinary category, unless other columns agree
_LEAST_KAPPA = 0.15
_LEAST_Z = 3.5
_MOST_CANDIDATES = 8

_FEWEST_COLUMNS, _MOST_COLUMNS = 4, 60  # over which near copies are sought
_PROBES, _MOST_PROBES = 40, 400
_NEAR = 0.2  # of the distance within which a fiftieth of the rows lie
_NOTABLE_LOSS = 0.1

_CONSEQUENCE = "A random split then tests on what it has learned, and flatters the model."


class _Pairs(NamedTuple):
    """Rows in a column's order: each with another of its value, and with one of the next value."""

    column: CheckedColumn
    rows: Indices
    mates: Indices
    neighbours: Indices

    @classmethod
    def of(cls, column: CheckedColumn) -> _Pairs:
        order, count = column.order, len(column.order)
        levels = column.levels[order]
        sizes = column.counts[levels]
        usable = (sizes <= count / 10) & ~column.blank[order]
        at = np.flatnonzero(usable[1:] & (levels[1:] == levels[:-1]))
        beside = np.where(at + sizes[at] < count, at + sizes[at], at - sizes[at])
        return cls(column, order[at], order[at + 1], order[beside])

    def kappa(self, values: Array, by_order: bool) -> float:
        """Return the share of the disagreement on `values` that an equal cell removes.

        It is 0 where that is within chance. `by_order` compares with rows of the next value in
        place of random rows, so that a number's smooth effect does not count.
        """
        others = self.neighbours if by_order and self.column.ordered else self.rows - 1
        apart, within = (values[self.rows] != values[rows] for rows in (others, self.mates))
        gains = np.bincount(self.column.levels[self.rows], apart.astype(float) - within)
        if gains.sum() <= _LEAST_Z * np.sqrt(gains @ gains):
            return 0.0
        return 1 - float(within.sum() / apart.sum())


def find_repeating_id(
    columns: Sequence[CheckedColumn], codes: Codes
) -> tuple[Caveat, CheckedColumn] | None:
    """Find a column of many repeated values whose rows share labels. Rows come in random order."""
    ranked = []
    for column in columns:
        if _FEWEST_GROUPS <= len(column.counts) <= 0.75 * len(codes):
            pairs = _Pairs.of(column)
            if len(pairs.rows) >= len(codes) / 4:
                ranked.append((pairs.kappa(codes, by_order=False), pairs))
    ranked.sort(key=lambda entry: (-round(entry[0], 1), not _could_be_id(entry[1].column)))
    found = []
    for kappa, pairs in ranked[:_MOST_CANDIDATES]:
        if kappa < _LEAST_KAPPA:
            break
        column = pairs.column
        others = {c.name: pairs.kappa(c.values, by_order=True) for c in columns if c is not column}
        steady = {name: value for name, value in others.items() if value >= 0.7}
        small = len(codes) <= _LARGEST_GROUPS * len(column.counts) or is_named_like_id(column.name)
        beyond_order = pairs.kappa(codes, by_order=True) >= _LEAST_KAPPA
        if len(steady) >= 2 or (beyond_order and (small or steady)):
            # A measurement that two customers share by chance leaves no other column constant.
            exact = sum(value == 1 for value in steady.values()) >= min(len(steady), 2)
            found.append((_could_be_id(column) and exact, len(column.counts), column, [*steady]))
    if not found:
        return None
    names_them, _, column, companions = max(found, key=lambda entry: entry[:2])
    name = shown(column.name)
    if not names_them:
        return _near_copies_caveat(f"agree in {listed([column.name, *companions], 3)}"), column
    message = (
        f"Rows with the same {name} tend to share their label, as rows of one customer do "
        f"({len(column.counts):,} values in {len(codes):,} rows). {_CONSEQUENCE} If new rows will "
        f"have other values of {name}, train with --group {name}."
    )
    return Caveat("groups", column.name, message), column


def _could_be_id(column: CheckedColumn) -> bool:
    if column.kind != "number":
        return column.kind != "date"
    return bool((column.values == np.floor(column.values)).all())


def _near_copies_caveat(how: str) -> Caveat:
    message = (
        f"Many rows are near copies of each other, as repeated rows of one customer are: they "
        f"{how}. {_CONSEQUENCE} Train with --group and a column that names the customer, or keep "
        "one row of each."
    )
    return Caveat("groups", None, message)


def find_near_copies(columns: Sequence[CheckedColumn], losses: FoldLosses) -> Caveat | None:
    """Warn where rows have near copies, and the model does worse without them."""
    if (folds := _near_copy_folds(columns)) is None:
        return None
    if not is_worse(losses(folds[1]), losses(folds[0]), _NOTABLE_LOSS):
        return None
    return _near_copies_caveat("differ in hardly any column")


def _near_copy_folds(columns: Sequence[CheckedColumn]) -> tuple[Fold, Fold] | None:
    """Return a fold that learns from the test rows' near copies, and one that does not.

    Both have the same test rows, and equally many to learn from. Rows come in random order.
    """
    used = [c for c in columns if c.kind not in ("ignore", "text") and len(c.counts) > 1]
    if len(used) < _FEWEST_COLUMNS or len(used[0].values) < 5 * _PROBES:
        return None
    count = len(used[0].values)
    removed, probes, with_copies, fringe, copies = np.zeros(count, bool), 0, 0, 0, 0
    for near, fairly_near in _neighbourhoods(used[:_MOST_COLUMNS]):
        probes += 1
        with_copies += int(near.sum() > 1)
        copies += int(near.sum()) - 1
        fringe += int(fairly_near.sum() - near.sum())
        # Copies stand apart from all other rows. Mere neighbours thin out by degrees.
        if probes == _PROBES and (with_copies < 0.4 * probes or fringe > 0.5 * copies):
            return None
        removed |= near
        if probes == _MOST_PROBES or (probes >= _PROBES and removed.mean() > 0.4):
            break
    test, without = np.arange(probes), np.flatnonzero(~removed)
    if not len(without):
        return None
    return Fold(np.arange(probes, probes + len(without)), test), Fold(without, test)


def _neighbourhoods(columns: Sequence[CheckedColumn]) -> Iterator[tuple[Flags, Flags]]:
    """For each row in turn, flag the rows that are near it, and those within twice that distance.

    A column adds at most 1 to a distance: a number by its squared difference in rank, and anything
    else by differing. The column that differs most is left out, as it may count the visits.
    """
    count = len(columns[0].values)
    positions = np.array(
        [
            2.5 * (np.cumsum(c.counts) - c.counts / 2)[c.levels] / count if c.ordered else c.levels
            for c in columns
        ],
        np.float32,
    )
    gaps = np.empty_like(positions)
    for row in range(count):
        np.square(np.subtract(positions, positions[:, row, None], out=gaps), out=gaps)
        distances = np.minimum(gaps, 1, out=gaps).sum(axis=0) - gaps.max(axis=0)
        rank = max(count // 50, 20)
        radius = _NEAR * np.partition(distances, rank)[rank]
        near = distances < radius
        near[row] = True
        yield near, near | (distances < 2 * radius)
