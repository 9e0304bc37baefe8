"""Cross-validating every classifier on the same folds."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from pusu.errors import quietly
from pusu.evaluation.comparison.baselines import BASELINES, Baseline
from pusu.evaluation.comparison.calibrating import METHODS, calibrator
from pusu.evaluation.comparison.results import Comparison, OutOfFold
from pusu.evaluation.comparison.rows import ComparedRows, draw_rows
from pusu.evaluation.validation import FOLDS, fold_of_each
from pusu.kernels import use_threads
from pusu.kernels.arrays import Floats, Indices
from pusu.training.data import Data

_INNER_FOLDS = 3


def compare(data: Data, columns: Mapping[str, str]) -> Comparison:
    """`columns` maps a column to its kind, where that is not to be inferred."""
    rows = draw_rows(data, columns)
    fold, runs = fold_of_each(rows.raw), []
    # One thread each: times then compare, and boosting does not stall on cores that are busy.
    with quietly(), warnings.catch_warnings(), threadpool_limits(1), use_threads(1):
        # What the peers say of rare classes or slow convergence, the user cannot act on.
        warnings.simplefilter("ignore")
        for baseline in BASELINES:
            report = data.progress and data.progress(baseline.name)
            runs += _cross_validate(baseline, rows, fold, report)
    return Comparison.of(rows, runs)


def _cross_validate(
    baseline: Baseline, rows: ComparedRows, fold: Indices, report: Callable[[float], object] | None
) -> list[OutOfFold]:
    shape = len(fold), len(rows.spec.classes)
    found: dict[str, Floats] = defaultdict(lambda: np.empty(shape))
    times = defaultdict(list)
    for number in range(FOLDS):
        train, test = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
        for calibration, probabilities, seconds in _one_fold(baseline, rows, train, test):
            found[calibration][test] = probabilities
            times[calibration].append(seconds)
        if report:
            report((number + 1) / FOLDS)
    # The median, as the first fold also pays for imports.
    return [OutOfFold(baseline, own, found[own], float(np.median(times[own]))) for own in found]


def _one_fold(
    baseline: Baseline, rows: ComparedRows, train: Indices, test: Indices
) -> Iterator[tuple[str, Floats, float]]:
    """Raw and then calibrated, each with all the time that it takes to fit."""
    start = perf_counter()
    fit = baseline.prepare(rows, train)
    predict = fit(train)
    seconds = perf_counter() - start
    probabilities, scores = predict(test)
    yield "", probabilities, seconds
    if not baseline.calibrated:
        return
    start = perf_counter()
    inner = fold_of_each(rows.raw[train], _INNER_FOLDS)
    unseen = np.empty((len(train), scores.shape[1]))
    for number in range(_INNER_FOLDS):
        unseen[inner == number] = fit(train[inner != number])(train[inner == number])[1]
    seconds += perf_counter() - start
    for method in METHODS:
        start = perf_counter()
        calibrate = calibrator(method, unseen, rows.codes[train])
        own = perf_counter() - start
        yield method, calibrate(scores), seconds + own
