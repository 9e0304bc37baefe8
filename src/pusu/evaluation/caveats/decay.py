"""Figures that do not hold later in time."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.fitted import Fitted
from pusu.core.fitted.assessment import Caveat
from pusu.core.wording import shown
from pusu.evaluation.caveats.columns import CheckedColumn
from pusu.evaluation.splits import Fold, losses_of, stretch_of_each
from pusu.kernels.arrays import Flags, Floats

# Trains on a fold's rows, and returns the Brier score of each of its test rows.
FoldLosses: TypeAlias = Callable[[Fold], Floats]

_LEAST_Z = 3
_FEWEST_ROWS = 200
MOST_ROWS = 5_000  # for each of two fits, where no cross-validation can stand for one
_EARLIER = 0.8  # as many rows as a fold learns from
_NOTABLE_LOSS = 0.05
_FIT_NOISE = 120  # over the training rows: the share of the loss by which two fits differ by chance
_MOST_TIMES = 8  # columns that are checked, each at the cost of a fit
_TIME_NAME = re.compile(
    r"^(year|quarter|month|week|day|time)$|(?<![a-z])(timestamp|date|period)$|(日期|月份)$",
    re.IGNORECASE,
)
_BIRTH = re.compile(r"birth|born|(?<![a-z])dob(?![a-z])|出生|生日", re.IGNORECASE)


def is_worse(losses: Floats, reference: Floats, share: float) -> bool:
    """Return whether paired losses are higher by this share of the reference, and beyond chance."""
    if not len(gaps := losses - reference):
        return False
    least = max(share * reference.mean(), _LEAST_Z * gaps.std() / np.sqrt(len(gaps)), 1e-4)
    return bool(gaps.mean() > least)


def _is_time(column: CheckedColumn) -> bool:
    """Return whether a column may tell when its rows happened. A birth does not."""
    if not column.ordered or column.blank.mean() >= 0.2 or len(column.counts) < 2:
        return False
    if _BIRTH.search(column.name):
        return False
    named = bool(_TIME_NAME.search(column.name))
    return column.kind == "date" or named or _spells_dates(column.values[~column.blank])


def _spells_dates(numbers: Floats) -> bool:
    """Return whether nearly all are dates such as 20240131, or months such as 202401."""
    months = numbers
    valid = numbers == np.floor(numbers)
    if np.median(numbers) > 1e7:
        months, days = np.divmod(numbers, 100)
        valid &= (days >= 1) & (days <= 31)
    years, months = np.divmod(months, 100)
    valid &= (years >= 1900) & (years <= 2100) & (months >= 1) & (months <= 12)
    return bool(valid.mean() > 0.95)


class _Decay(NamedTuple):
    """The losses of the latest rows by a column."""

    column: str
    forward: Floats  # when they lie in the model's future
    random: Floats  # in a random split
    noise: float = 0.0

    @property
    def is_notable(self) -> bool:
        return is_worse(self.forward, self.random, _NOTABLE_LOSS + self.noise)


def find_decay(
    columns: Sequence[CheckedColumn],
    losses: FoldLosses,
    out_of_fold: Floats | None,
    holdout: tuple[Fitted, LabelledBatch] | None,
) -> Caveat | None:
    """Warn where the latest rows score worse from the earlier rows than from a random split.

    Rows come in random order. `holdout` is a large table's model, with rows that it has not seen.
    """
    dates = [column.name for column in columns if column.kind == "date"]
    decays = []
    for column in list(filter(_is_time, columns))[:_MOST_TIMES]:
        times = np.where(column.blank, np.nan, column.values)
        late = stretch_of_each(times, np.array([_EARLIER])) > 0
        if len(late) < _FEWEST_ROWS or not _FEWEST_ROWS / 10 <= late.sum() <= len(late) / 2:
            continue
        decay = _refitted(column.name, late, losses, out_of_fold)
        # Fits to a few rows miss what the model of all rows has learned of single days.
        if not decay.is_notable and holdout is not None and column.kind == "date":
            decay = _postponed(*holdout, column.name, times[late], dates)
        decays.append(decay)
    notable = [decay for decay in decays if decay.is_notable]
    if not notable:
        return None
    worst = max(notable, key=lambda decay: decay.forward.mean() - decay.random.mean())
    name = shown(worst.column)
    message = (
        f"The figures do not hold later in time. The latest rows by {name} have a Brier score of "
        f"{worst.forward.mean():.4f} when they lie in the model's future, and "
        f"{worst.random.mean():.4f} in a random split. If the model is for later rows, train with "
        f"--time {name}."
    )
    return Caveat("time", worst.column, message)


def _refitted(name: str, late: Flags, losses: FoldLosses, out_of_fold: Floats | None) -> _Decay:
    """Score the late rows by a model of the earlier ones."""
    train = np.flatnonzero(~late)
    test = np.flatnonzero(late)
    if out_of_fold is None:
        size = min(MOST_ROWS, len(late) // 2)
        train = train[:size]
        test = test[test >= size]
        random = losses(Fold(np.arange(size), test))
    else:
        random = out_of_fold[test]
    return _Decay(name, losses(Fold(train, test)), random, _FIT_NOISE / len(train))


def _postponed(
    fitted: Fitted, rows: LabelledBatch, name: str, late_times: Floats, dates: list[str]
) -> _Decay:
    """Score the late rows as if they came after the last.

    All dates move alike, so that the time between two of them stays as it is.
    """
    late = np.flatnonzero(rows.batch.number(name) >= late_times.min())
    delay = np.ptp(late_times) + 1
    moved = {date: rows.batch.number(date) + delay for date in dates}
    later = replace(rows, batch=replace(rows.batch, features={**rows.batch.features, **moved}))
    return _Decay(name, losses_of(fitted, later, late), losses_of(fitted, rows, late))
