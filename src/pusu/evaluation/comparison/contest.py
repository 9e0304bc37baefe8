"""Cross-validating every classifier on the same folds."""

import warnings
from collections import defaultdict
from collections.abc import Iterator
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from pusu.core.fitted.assessment import Difference
from pusu.errors import quietly
from pusu.evaluation.caveats import find_caveats
from pusu.evaluation.comparison.baselines import BASELINES, Baseline
from pusu.evaluation.comparison.calibrating import METHODS, calibrator
from pusu.evaluation.comparison.results import BaselineScores, Contest
from pusu.evaluation.comparison.rows import ComparedRows, draw_rows
from pusu.evaluation.splits import inner_fold_of_each, method_of, split_of
from pusu.kernels import use_threads
from pusu.kernels.arrays import Floats, Indices
from pusu.kernels.progress import report
from pusu.metrics.evaluation import Evaluator
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.scores import squared_errors
from pusu.training.data import Data
from pusu.training.preparing import Request

_INNER_FOLDS = 3


def run_contest(data: Data, request: Request) -> Contest:
    rows = draw_rows(data, request)
    # One thread each: times then compare, and boosting does not stall on cores that are busy.
    with quietly(), warnings.catch_warnings(), threadpool_limits(1), use_threads(1):
        # What the peers say of rare classes or slow convergence, the user cannot act on.
        warnings.simplefilter("ignore")
        runs = [(baseline, *run) for baseline in BASELINES for run in _validate(baseline, rows)]
    spec = rows.spec
    tested = np.concatenate([fold.test for fold in rows.folds])
    codes = rows.codes[tested]
    units = rows.labelled[tested].groups
    event_label = spec.event(rows.labelled.labels.totals)
    event = None if event_label is None else spec.classes.index(event_label)
    reference = squared_errors(Forecasts(codes, runs[0][2]))
    results = []
    for baseline, calibration, probabilities, seconds in runs:
        forecasts = Forecasts(codes, probabilities, groups=units)
        evaluator = Evaluator(spec.classes, event=event)
        evaluator.add(codes, probabilities, groups=units)
        gaps = squared_errors(forecasts) - reference  # paired, as the same rows are hard for all
        gap = Difference(float(gaps.mean()), forecasts.margin(gaps))
        results.append(BaselineScores(baseline, calibration, evaluator.result(), seconds, gap))
    out_of_fold = reference[np.argsort(tested)] if len(tested) == len(rows.codes) else None
    return Contest(
        spec.schema.target.name,
        len(rows.codes),
        rows.total,
        split_of(spec.settings),
        method_of(spec.settings, len(rows.folds)),
        find_caveats(spec, rows.labelled, rows.table, out_of_fold),
        results,
    )


def _validate(baseline: Baseline, rows: ComparedRows) -> Iterator[tuple[str, Floats, float]]:
    """Yield each calibration, its probabilities for all test rows, and its time to fit a fold."""
    forecasts = defaultdict(list)
    times = defaultdict(list)
    for done, fold in enumerate(rows.folds, 1):
        for calibration, probabilities, seconds in _one_fold(baseline, rows, *fold):
            forecasts[calibration].append(probabilities)
            times[calibration].append(seconds)
        report(baseline.name, done / len(rows.folds))
    for calibration, parts in forecasts.items():
        # The median, as the first fold also pays for imports.
        yield calibration, np.concatenate(parts), float(np.median(times[calibration]))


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
    inner = inner_fold_of_each(rows.labelled[train], _INNER_FOLDS, rows.spec.settings)
    unseen = np.empty((len(train), scores.shape[1]))
    for number in np.unique(inner):
        unseen[inner == number] = fit(train[inner != number])(train[inner == number])[1]
    seconds += perf_counter() - start
    for method in METHODS:
        start = perf_counter()
        calibrate = calibrator(method, unseen, rows.codes[train])
        spent = perf_counter() - start
        yield method, calibrate(scores), seconds + spent
