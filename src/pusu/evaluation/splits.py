"""Which rows a model learns from, and which it is judged on."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.fitted import Fitted, ModelSpec
from pusu.core.fitted.assessment import Split
from pusu.core.settings import Settings
from pusu.core.wording import counted, shown
from pusu.errors import DataError, notify, quietly
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Floats, Indices, Keys
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.scores import squared_errors
from pusu.training.fitting import fit_rows

FOLDS = 5
MOST_FORECASTS = 2_000_000  # rows times classes, at once
_FIRST_TESTED = 0.5  # the share of the rows that is only learned from, in a split by time
_FIRST_TESTED_OF_GROUPS = 0.7


class Fold(NamedTuple):
    train: Indices
    test: Indices


def split_of(settings: Settings) -> Split:
    if settings.time is not None:
        return "time"
    return "random" if settings.group is None else "group"


def with_copies_joined(rows: LabelledBatch) -> LabelledBatch:
    """Give the copies of a row one key, by which they count once. Their groups are of copies."""
    return rows if rows.groups is None else replace(rows, keys=rows.groups)


def _units_of(rows: LabelledBatch) -> Keys:
    """Return a key that the rows of a group, or else the copies of a row, share."""
    return rows.keys if rows.groups is None else rows.groups


def fold_of_each(rows: LabelledBatch, folds: int = FOLDS) -> Indices:
    """Deal the units out in random order, sharing each class evenly.

    A group of several classes counts as the rarest of them.
    """
    codes = rows.labels.codes
    classes = rows.labels.classes
    _, first, units = np.unique(_units_of(rows), return_index=True, return_inverse=True)
    rarity = np.bincount(codes)[codes] * classes + codes
    rarest = np.full(len(first), rarity.max())
    np.minimum.at(rarest, units, rarity)
    lots = rows.keys[first]  # unlike a customer's key, these follow the seed
    fold = np.empty(len(first), np.int64)
    fold[np.lexsort((lots, rarest % classes))] = np.arange(len(first)) % folds
    return fold[units]


def stretch_of_each(times: Floats, shares: Floats) -> Indices:
    """Number the stretches of time that begin after about these shares of the rows.

    Equal times share a stretch. The first, which holds the blank times too, is never empty.
    """
    known = np.sort(times[~np.isnan(times)])
    later = known[known > known[:1]]
    if not len(later):
        return np.zeros(len(times), np.int64)
    cuts = np.maximum(known[(shares * len(known)).astype(np.int64)], later[0])
    return np.where(np.isnan(times), 0, np.searchsorted(np.unique(cuts), times, "right"))


def inner_fold_of_each(rows: LabelledBatch, folds: int, settings: Settings) -> Indices:
    """Return folds within a fold, to choose settings by. At least two of them hold rows.

    They are stretches of time, or whole groups, where the rows have several.
    """
    fold = fold_of_each(rows, folds)
    if rows.times is not None and settings.group is None:
        fold = stretch_of_each(rows.times, np.arange(1, folds) / folds)
    return fold if np.ptp(fold) else np.arange(len(rows)) % folds


def folds_of(rows: LabelledBatch, fold: Indices, settings: Settings) -> list[Fold]:
    """Return the folds, given a random one for each row. None part a group or learn the future.

    By time, each of five stretches of the later half is scored by all that came before it. With
    groups too, a fold's groups are scored in the last 30% by the other groups' earlier rows.
    """
    if rows.times is None:
        masks = [(fold != number, fold == number) for number in range(FOLDS)]
    elif settings.group is None:
        stretch = stretch_of_each(rows.times, np.linspace(_FIRST_TESTED, 1, FOLDS, endpoint=False))
        masks = [(stretch < number, stretch == number) for number in range(1, FOLDS + 1)]
    else:
        late = stretch_of_each(rows.times, np.array([_FIRST_TESTED_OF_GROUPS])) > 0
        masks = [(~late & (fold != number), late & (fold == number)) for number in range(FOLDS)]
    return [Fold(*map(np.flatnonzero, pair)) for pair in masks if pair[0].any() and pair[1].any()]


def in_folds(given: LabelledBatch, settings: Settings) -> tuple[LabelledBatch, Indices, list[Fold]]:
    """Return rows, their places among those given, and their folds.

    A row of a table of counts is shared among random folds, and so comes more than once.
    """
    rows = with_copies_joined(given) if settings.group is None else given
    places = np.arange(len(given))
    fold = fold_of_each(rows)
    weights = rows.labels.weights
    if split_of(settings) == "random" and weights is not None and rows.groups is None:
        shares = np.eye(FOLDS)[fold]
        shares[weights > 1] = 1 / FOLDS
        counts = np.random.default_rng(settings.seed).multinomial(weights.astype(np.int64), shares)
        places, fold = np.nonzero(counts)
        labels = replace(rows.labels[places], weights=counts[places, fold].astype(np.float64))
        rows = replace(rows[places], labels=labels)
    folds = folds_of(rows, fold, settings)
    if settings.group is not None and (groups := int(fold.max()) + 1) < FOLDS:
        notify(
            f"{shown(settings.group)} has only {counted(groups, 'group')}, too few for {FOLDS} "
            "folds. Each is left out in turn, and the figures are rough."
        )
    if not folds and settings.group is not None and settings.time is not None:
        raise DataError(
            f"no later row can be scored by the earlier rows of another {shown(settings.group)}. "
            "Leave out --group or --time."
        )
    return rows, places, folds


def fit_fold(spec: ModelSpec, rows: LabelledBatch) -> Fitted:
    """Train on a fold's rows. A single group is no group, as leaving it out would leave nothing."""
    if rows.groups is not None and not np.ptp(rows.groups):
        rows = replace(rows, groups=None)
    with quietly():
        return fit_rows(spec, rows)


def score_rows(
    fitted: Fitted, rows: LabelledBatch, test: Indices
) -> Iterator[tuple[Indices, Forecasts]]:
    """Yield the test rows and their forecasts, a few at a time where there are many classes."""
    for chunk in row_chunks(len(test), MOST_FORECASTS // len(fitted.classes) + 1):
        part = rows[test[chunk]]
        probabilities = fitted.probabilities(part.batch)
        yield test[chunk], Forecasts(part.labels.codes, probabilities, part.labels.weights)


def losses_of(fitted: Fitted, rows: LabelledBatch, test: Indices) -> Floats:
    """Return the Brier score of each test row."""
    with quietly():
        return np.concatenate([squared_errors(part) for _, part in score_rows(fitted, rows, test)])


def method_of(settings: Settings, folds: int) -> str:
    """Say in words how the rows were split."""
    kind = "cross-validation" if settings.time is None else "forward validation"
    method = f"{folds}-fold {kind}"
    if columns := [shown(name) for name in (settings.time, settings.group) if name is not None]:
        method += f" by {' and '.join(columns)}"
    return method
