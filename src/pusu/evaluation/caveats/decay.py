"""Figures that do not hold later in time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.fitted import Fitted
from pusu.core.fitted.assessment import Caveat
from pusu.core.wording import shown
from pusu.evaluation.caveats.columns import CheckedColumn
from pusu.evaluation.splits import Fold, losses_of, stretch_of_each
from pusu.kernels.arrays import Floats

# Trains on a fold's rows, and returns the Brier score of each of its test rows.
FoldLosses: TypeAlias = Callable[[Fold], Floats]

_LEAST_Z = 3
_FEWEST_ROWS = 200
MOST_ROWS = 5_000  # for each of two fits, where no cross-validation can stand for one
_EARLIER = 0.8  # as many rows as a fold learns from
_NOTABLE_LOSS = 0.05
_FIT_NOISE = 120  # over the training rows: the share of the loss by which two fits differ by chance
# Of numbers that tell the time, in the order in which they are preferred.
_TIME_NAMES = ("timestamp", "date", "period", "year", "quarter", "month", "week", "day", "time")
_BIRTH = re.compile(r"birth|born|(?<![a-z])dob(?![a-z])|出生|生日", re.IGNORECASE)


def is_worse(losses: Floats, reference: Floats, share: float) -> bool:
    """Return whether paired losses are higher by this share of the reference, and beyond chance."""
    if not len(gaps := losses - reference):
        return False
    least = max(share * reference.mean(), _LEAST_Z * gaps.std() / np.sqrt(len(gaps)), 1e-4)
    return bool(gaps.mean() > least)


def _time_column(columns: Sequence[CheckedColumn]) -> CheckedColumn | None:
    """Return the latest date, since a sign-up comes before the event. A birth orders no rows.

    Without a date, return a number that is named for a time.
    """
    usable = [c for c in columns if c.ordered and c.blank.mean() < 0.2 and len(c.counts) > 1]
    usable = [column for column in usable if not _BIRTH.search(column.name)]
    if dates := [column for column in usable if column.kind == "date"]:
        return max(dates, key=lambda date: float(np.median(date.values)))
    return next((c for name in _TIME_NAMES for c in usable if c.name.lower() == name), None)


def find_decay(
    columns: Sequence[CheckedColumn],
    losses: FoldLosses,
    out_of_fold: Floats | None,
    holdout: tuple[Fitted, LabelledBatch] | None,
) -> Caveat | None:
    """Warn where the latest rows score worse from the earlier rows than from a random split.

    Rows come in random order. `holdout` is a large table's model, with rows that it has not seen.
    """
    column = _time_column(columns)
    if column is None or len(column.values) < _FEWEST_ROWS:
        return None
    times = np.where(column.blank, np.nan, column.values)
    late = stretch_of_each(times, np.array([_EARLIER])) > 0
    train, test = np.flatnonzero(~late), np.flatnonzero(late)
    if len(test) < _FEWEST_ROWS / 10 or len(train) < len(test):
        return None
    # Fits to a few rows miss what the model of all rows has learned of single days.
    if holdout and [c for c in columns if c.kind == "date"] == [column]:
        start, end = times[late].min(), times[late].max()
        if caveat := _caveat(column.name, *_postponed(*holdout, column.name, start, end)):
            return caveat
    if out_of_fold is None:
        size = min(MOST_ROWS, len(late) // 2)
        train, test = train[:size], test[test >= size]
        random = losses(Fold(np.arange(size), test))
    else:
        random = out_of_fold[test]
    return _caveat(column.name, losses(Fold(train, test)), random, _FIT_NOISE / len(train))


def _postponed(
    fitted: Fitted, rows: LabelledBatch, name: str, start: float, end: float
) -> tuple[Floats, Floats]:
    """Return the losses of the rows from `start` on: when moved past `end`, and as they are."""
    late = np.flatnonzero(rows.batch.number(name) >= start)
    features = {**rows.batch.features, name: rows.batch.number(name) + (end - start + 1)}
    moved = replace(rows, batch=replace(rows.batch, features=features))
    return losses_of(fitted, moved, late), losses_of(fitted, rows, late)


def _caveat(column: str, forward: Floats, random: Floats, noise: float = 0) -> Caveat | None:
    if not is_worse(forward, random, _NOTABLE_LOSS + noise):
        return None
    name = shown(column)
    message = (
        f"The figures do not hold later in time. The latest rows by {name} have a Brier score of "
        f"{forward.mean():.4f} when they lie in the model's future, and {random.mean():.4f} in a "
        f"random split. If the model is for later rows, train with --time {name}."
    )
    return Caveat("time", column, message)
