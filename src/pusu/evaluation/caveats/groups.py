"""Rows that belong together, which a random split would put on both of its sides."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from pusu.core.fitted.assessment import Caveat
from pusu.core.wording import listed, shown
from pusu.evaluation.caveats.columns import CheckedColumn
from pusu.evaluation.caveats.decay import MOST_ROWS, FoldLosses, is_worse
from pusu.evaluation.splits import Fold
from pusu.kernels.arrays import Array, Codes, Floats, Indices
from pusu.preprocessing.heuristics import is_named_like_id

_FEWEST_GROUPS = 20
_MANY_GROUPS = 35  # fewer are an ordinary category, unless the column is named for a person
_LARGEST_GROUPS = 25  # rows; more are an ordinary category too, unless other columns agree
_PERSON = re.compile(
    r"(customer|client|patient|subject|participant|person|user|member|account|客户|用户|患者)$",
    re.IGNORECASE,
)
_STEADY_KAPPA = 0.7
_LEAST_KAPPA = 0.15
_LEAST_Z = 3.5
_MOST_CANDIDATES = 8

_FEWEST_COLUMNS = 3  # over which near copies are sought
_MOST_COLUMNS = 60
_PROBES = 40
_MOST_PROBES = 400
# Of the distance that a fiftieth of the rows lie within.
_RADII = (0.4, 0.2, 0.1, 0.05, 0.02, 0.005)
_NOTABLE_LOSS = 0.1

_CONSEQUENCE = "Validation then tests the model on what it has learned, and flatters it."


class _Pairs(NamedTuple):
    """Rows in a column's order: each with another of its value, and with one of the next value."""

    column: CheckedColumn
    rows: Indices
    mates: Indices
    neighbours: Indices

    @classmethod
    def of(cls, column: CheckedColumn) -> _Pairs:
        order = column.order
        count = len(column.order)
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
        apart = values[self.rows] != values[others]
        within = values[self.rows] != values[self.mates]
        gains = np.bincount(self.column.levels[self.rows], apart.astype(float) - within)
        if gains.sum() <= _LEAST_Z * np.sqrt(gains @ gains):
            return 0.0
        return 1 - float(within.sum() / apart.sum())


class _Candidate(NamedTuple):
    """A column whose equal values mark rows that belong together."""

    names_them: bool  # it is their ID, and no measurement that they happen to share
    column: CheckedColumn
    companions: list[str]  # the columns that hardly vary among such rows


class RepeatingId(NamedTuple):
    caveat: Caveat
    column: CheckedColumn


def find_repeating_id(
    columns: Sequence[CheckedColumn], codes: Codes, sampled_share: float = 1.0
) -> RepeatingId | None:
    """Find a column of many repeated values whose rows share labels.

    The rows come in random order, and are `sampled_share` of the table's.
    """
    # Of a row's mates, only the sampled share is here.
    fewest_pairs = len(codes) / 4 * sampled_share
    ranked = []
    for column in columns:
        repeats = len(codes) - len(column.counts)
        if repeats >= fewest_pairs and _typical_size(column) <= len(codes) / _FEWEST_GROUPS:
            pairs = _Pairs.of(column)
            if len(pairs.rows) >= fewest_pairs:
                ranked.append((pairs.kappa(codes, by_order=False), pairs))
    ranked.sort(key=lambda entry: (-round(entry[0], 1), not _could_be_id(entry[1].column)))
    examined = [
        _candidate(pairs, columns, codes)
        for kappa, pairs in ranked[:_MOST_CANDIDATES]
        if kappa >= _LEAST_KAPPA
    ]
    candidates = [candidate for candidate in examined if candidate is not None]
    if not candidates:
        return None
    names_them, column, companions = max(
        candidates, key=lambda candidate: (candidate.names_them, len(candidate.column.counts))
    )
    name = shown(column.name)
    if not names_them:
        caveat = _near_copies_caveat(f"agree in {listed([column.name, *companions], 3)}")
        return RepeatingId(caveat, column)
    message = (
        f"Rows with the same {name} tend to share their label, as rows of one customer do "
        f"({len(column.counts):,} values in {len(codes):,} rows). {_CONSEQUENCE} If new rows will "
        f"have other values of {name}, train with --group {name}."
    )
    return RepeatingId(Caveat("groups", column.name, message), column)


def _typical_size(column: CheckedColumn) -> float:
    """Return how many rows have the median row's value.

    A mean would mislead: most rows are of a few countries, however many occur once.
    """
    sizes = column.counts[column.levels][~column.blank]
    return float(np.median(sizes)) if len(sizes) else np.inf


def _candidate(pairs: _Pairs, columns: Sequence[CheckedColumn], codes: Codes) -> _Candidate | None:
    """Tell a customer from a good predictor: by other columns that agree, or by its many values."""
    column = pairs.column
    agreement = {c.name: pairs.kappa(c.values, by_order=True) for c in columns if c is not column}
    steady = {name: kappa for name, kappa in agreement.items() if kappa >= _STEADY_KAPPA}
    beyond_order = pairs.kappa(codes, by_order=True) >= _LEAST_KAPPA
    size = _typical_size(column)
    is_named = is_named_like_id(column.name) or bool(_PERSON.search(column.name))
    # A few countries each have their currency and their language, and predict well too.
    has_many_values = size <= len(codes) / _MANY_GROUPS
    if not (is_named or has_many_values):
        return None
    looks_like_id = _could_be_id(column) and (is_named or size <= _LARGEST_GROUPS)
    if not (len(steady) >= 2 or (beyond_order and (steady or looks_like_id))):
        return None
    # A measurement that two customers share by chance leaves no other column constant.
    exact = sum(kappa == 1 for kappa in steady.values()) >= min(len(steady), 2)
    return _Candidate(_could_be_id(column) and exact, column, list(steady))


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


def find_near_copies(
    columns: Sequence[CheckedColumn], codes: Codes, losses: FoldLosses, out_of_fold: Floats | None
) -> Caveat | None:
    """Warn where rows have near copies, and the model does worse without them."""
    if (folds := _near_copy_folds(columns, codes)) is None:
        return None
    with_copies, without_copies = folds
    without = losses(without_copies)
    # Cross-validation has learned the copies and more rows too, so it can only clear the table.
    if out_of_fold is not None:
        validated = out_of_fold[without_copies.test]
        if not is_worse(without, validated, _NOTABLE_LOSS):
            return None
    if not is_worse(without, losses(with_copies), _NOTABLE_LOSS):
        return None
    return _near_copies_caveat("differ in hardly any column")


def _near_copy_folds(columns: Sequence[CheckedColumn], codes: Codes) -> tuple[Fold, Fold] | None:
    """Return a fold that learns from the test rows' near copies, and one that does not.

    Both have the same test rows, and equally many to learn from. Rows come in random order.
    """
    used = [c for c in columns if c.kind not in ("ignore", "text", "tags") and len(c.counts) > 1]
    if len(used) < _FEWEST_COLUMNS or len(used[0].values) < 5 * _PROBES:
        return None
    distances = _distances(used[:_MOST_COLUMNS])
    first = np.array(list(islice(distances, _PROBES)))
    if (radius := _radius_of_copies(first)) is None:
        return None
    # The refits are worth their time only if copies share labels more than other neighbours do.
    differs = codes != codes[:_PROBES, None]
    copies = (first < radius) & ~np.eye(*first.shape, dtype=np.bool_)
    others = (first >= radius) & (first <= 1)
    if differs[copies].mean() >= 0.6 * differs[others].mean():
        return None
    removed = (first < radius).any(axis=0)
    probes = _PROBES
    while probes < _MOST_PROBES and removed.mean() < 0.4:
        removed |= next(distances) < radius
        probes += 1
    test = np.arange(probes)
    without = np.flatnonzero(~removed)[:MOST_ROWS]
    if not len(without):
        return None
    return Fold(np.arange(probes, probes + len(without)), test), Fold(without, test)


def _radius_of_copies(distances: Array) -> float | None:
    """Return a radius within which many rows have another, and twice which adds few more.

    Copies stand apart from all other rows, whereas mere neighbours thin out by degrees.
    """
    fringes = {}
    for radius in _RADII:
        near = (distances < radius).sum(axis=1) - 1
        if np.mean(near > 0) >= 0.4:
            fringes[radius] = np.mean((distances < 2 * radius).sum(axis=1) - 1 - near) / near.mean()
    best = min(fringes, key=fringes.__getitem__, default=None)
    return best if best is not None and fringes[best] <= 0.6 else None


def _distances(columns: Sequence[CheckedColumn]) -> Iterator[Array]:
    """Yield each row's distances to all rows, as multiples of that to the nearest fiftieth.

    A column adds at most 1 to a distance: a number by its squared difference in rank, and anything
    else by differing. The column that differs most is left out, as it may count the visits.
    """
    count = len(columns[0].values)
    rank = max(count // 50, 20)
    positions = np.array([_positions(column) for column in columns], np.float32)
    gaps = np.empty_like(positions)
    for row in range(count):
        np.square(np.subtract(positions, positions[:, row, None], out=gaps), out=gaps)
        distances = np.minimum(gaps, 1, out=gaps).sum(axis=0) - gaps.max(axis=0)
        reach = np.partition(distances, rank)[rank]
        distances = distances / reach if reach > 0 else np.ones(count, np.float32)
        distances[row] = 0
        yield distances


def _positions(column: CheckedColumn) -> Array:
    """Return a number's mid-rank on a scale of 0 to 2.5, or the code of anything else."""
    if not column.ordered:
        return column.levels
    mid_ranks = np.cumsum(column.counts) - column.counts / 2
    return 2.5 * mid_ranks[column.levels] / len(column.values)
