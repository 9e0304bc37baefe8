"""Cross-validating every classifier on the same folds."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from pusu.errors import quietly
from pusu.evaluation.comparison.baselines import BASELINES, Baseline
from pusu.evaluation.comparison.calibrating import METHODS, calibrator
from pusu.evaluation.comparison.results import Contest, OutOfFold
from pusu.evaluation.comparison.rows import ComparedRows, draw_rows
from pusu.evaluation.splits import inner_fold_of_each
from pusu.kernels import use_threads
from pusu.kernels.arrays import Floats, Indices
from pusu.kernels.progress import report
from pusu.training.data import Data
from pusu.training.fitting import Request

_INNER_FOLDS = 3


def run_contest(data: Data, request: Request) -> Contest:
    rows, runs = draw_rows(data, request), []
    # One thread each: times then compare, and boosting does not stall on cores that are busy.
    with quietly(), warnings.catch_warnings(), threadpool_limits(1), use_threads(1):
        # What the peers say of rare classes or slow convergence, the user cannot act on.
        warnings.simplefilter("ignore")
        for baseline in BASELINES:
            runs += _cross_validate(baseline, rows)
    return Contest.of(rows, runs)


def _cross_validate(baseline: Baseline, rows: ComparedRows) -> list[OutOfFold]:
    found, times = defaultdict(list), defaultdict(list)
    for done, fold in enumerate(rows.folds, 1):
        for calibration, probabilities, seconds in _one_fold(baseline, rows, *fold):
            found[calibration].append(probabilities)
            times[calibration].append(seconds)
        report(baseline.name, done / len(rows.folds))
    # The median, as the first fold also pays for imports.
    return [
        OutOfFold(
            baseline, calibration, np.concatenate(parts), float(np.median(times[calibration]))
        )
        for calibration, parts in found.items()
    ]


def _one_fold(
    baseline: Baseline, rows: ComparedRows, train: Indices, test: Indices
) -> Iterator[tuple[str, Floats, float]]:
    """Yield the raw probabilities and then the calibrated ones, each with its time to fit."""
    start = perf_counter()
    fit = baseline.prepare(rows, train)
    predict = fit(train)
    seconds = perf_counter() - start
    probabilities, scores = predict(test)
    yield "", probabilities, seconds
    if not baseline.calibrated:
        return
    start = perf_counter()
    inner = inner_fold_of_each(rows.labelled[train], _INNER_FOLDS)
    unseen = np.empty((len(train), scores.shape[1]))
    for number in np.unique(inner):
        unseen[inner == number] = fit(train[inner != number])(train[inner == number])[1]
    seconds += perf_counter() - start
    for method in METHODS:
        start = perf_counter()
        calibrate = calibrator(method, unseen, rows.codes[train])
        spent = perf_counter() - start
        yield method, calibrate(scores), seconds + spent
