"""Which rows a model learns from, and which it is judged on."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.fitted import Fitted, ModelSpec
from pusu.core.fitted.assessment import Split
from pusu.core.sampling import are_repeats
from pusu.core.settings import Settings
from pusu.core.wording import counted, shown
from pusu.errors import DataError, notify, quietly
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Floats, Indices, Keys
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.scores import squared_errors
from pusu.training.fitting import fit_rows
from pusu.tuned.copies import find_copies, row_fingerprints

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
    """Give the copies of a row one key, and so one fold."""
    shared = find_copies(rows.batch, rows.labels).keys
    return replace(rows, keys=np.where(shared > 0, shared, rows.keys))


def weights_are_counts(rows: LabelledBatch) -> bool:
    """Return whether the labels show that each weight counts independent rows.

    A table of counts lists a pattern of values once for each class, and its heavy patterns mostly
    hold several classes. A survey's row has one label however heavy it is, and may come twice.
    """
    weights = rows.labels.weights
    if weights is None or not are_repeats(weights):
        return False
    counted_rows = (weights > 0) & (rows.labels.codes >= 0)
    weights = weights[counted_rows]
    patterns = np.unique(row_fingerprints(rows.batch)[counted_rows], return_inverse=True)[1]
    cells = patterns * rows.labels.classes + rows.labels.codes[counted_rows]
    if len(np.unique(cells)) < len(cells):
        return False
    is_disputed = np.bincount(patterns)[patterns] > 1
    repeats = weights - 1
    return bool(repeats[is_disputed].sum() >= repeats.sum() / 2)


def dependent_rows(rows: LabelledBatch) -> Keys | None:
    """Return the key of each row's group or copies, or 0. None where all rows are independent.

    A weighted row is a group by itself, unless the weights are counts.
    """
    if rows.groups is not None:
        return rows.groups
    keys = find_copies(rows.batch, rows.labels).keys
    weights = rows.labels.weights
    if weights is not None and (weights > 1).any() and not weights_are_counts(rows):
        keys = np.where(keys > 0, keys, rows.keys)
    return keys if keys.any() else None


def _units_of(rows: LabelledBatch) -> Keys:
    """Return a key that the rows of a group, or else the copies of a row, share."""
    return rows.keys if rows.groups is None else rows.groups


def fold_of_each(rows: LabelledBatch, folds: int = FOLDS) -> Indices:
    """Deal the units out in random order, sharing each class evenly.

    A group of several classes counts as the rarest of them.
    """
    codes, classes = rows.labels.codes, rows.labels.classes
    _, first, units = np.unique(_units_of(rows), return_index=True, return_inverse=True)
    rarity = np.bincount(codes)[codes] * classes + codes
    rarest = np.full(len(first), rarity.max())
    np.minimum.at(rarest, units, rarity)
    lots = rows.keys[first]  # unlike a group's key, these follow the seed
    fold = np.empty(len(first), np.int64)
    fold[np.lexsort((lots, rarest % classes))] = np.arange(len(first)) % folds
    return fold[units]


def stretch_of_each(times: Floats, shares: Floats) -> Indices:
    """Number the stretches of time that begin after about these shares of the rows.

    Equal times share a stretch. The first, which holds the blank times too, is never empty.
    """
    known = np.sort(times[~np.isnan(times)])
    later = known[known > known[:1]]
    cuts = np.maximum(known[(shares * len(known)).astype(np.int64)], later[0]) if len(later) else []
    return np.where(np.isnan(times), 0, np.searchsorted(np.unique(cuts), times, "right"))


def inner_fold_of_each(rows: LabelledBatch, folds: int) -> Indices:
    """Return folds within a fold, to choose settings by. At least two of them hold rows.

    They are stretches of time, or whole groups, where the rows have several.
    """
    fold = fold_of_each(rows, folds)
    if rows.times is not None and rows.groups is None:
        fold = stretch_of_each(rows.times, np.arange(1, folds) / folds)
    return fold if np.ptp(fold) else np.arange(len(rows)) % folds


def folds_of(rows: LabelledBatch, fold: Indices) -> list[Fold]:
    """Return the folds, given a random one for each row. None part a group or learn the future.

    By time, each of five stretches of the later half is scored by all that came before it. With
    groups too, a fold's groups are scored in the last 30% by the other groups' earlier rows.
    """
    if rows.times is None:
        masks = [(fold != number, fold == number) for number in range(FOLDS)]
    elif rows.groups is None:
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
    rows, places = with_copies_joined(given), np.arange(len(given))
    fold, weights = fold_of_each(rows), rows.labels.weights
    if split_of(settings) == "random" and weights is not None and weights_are_counts(given):
        shares = np.eye(FOLDS)[fold]
        shares[(weights > 1) & (_units_of(rows) == given.keys)] = 1 / FOLDS
        counts = np.random.default_rng(settings.seed).multinomial(weights.astype(np.int64), shares)
        places, fold = np.nonzero(counts)
        labels = replace(rows.labels[places], weights=counts[places, fold].astype(np.float64))
        rows = replace(rows[places], labels=labels)
    folds = folds_of(rows, fold)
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
    group, time = settings.group, settings.time
    if time is None:
        return f"{folds}-fold cross-validation" + ("" if group is None else f" by {shown(group)}")
    method = f"{folds}-fold forward validation by {shown(time)}"
    return method if group is None else f"{method} and {shown(group)}"
