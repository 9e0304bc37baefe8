"""The classifiers, behind one interface. Rows are given by their positions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from pusu.evaluation.comparison import features
from pusu.evaluation.comparison.rows import ComparedRows
from pusu.evaluation.splits import fit_fold, inner_fold_of_each
from pusu.kernels.arrays import Array, Flags, Floats, Indices, divide_or_zero
from pusu.metrics.forecasts import Forecasts
from pusu.metrics.scores import squared_errors

# Rows by classes: the probabilities, and the scores that a calibrator should read.
Predict: TypeAlias = Callable[[Indices], tuple[Floats, Floats]]
Fit: TypeAlias = Callable[[Indices], Predict]

_SUREST = 700  # log odds: beyond this a probability is 0 or 1 anyway
_ROWS_TO_STOP_EARLY = 1_000
_FEW_CLASSES = 10


@dataclass(frozen=True)
class Baseline:
    name: str
    about: str
    # From a fold's training rows: what preprocessing and settings they call for.
    prepare: Callable[[ComparedRows, Indices], Fit]
    calibrated: bool = False  # also appears after calibration


def logistic_regression(ridge: float, **options: Any) -> Any:
    """Return the model with this penalty, which scikit-learn 1.10 takes as alpha in place of C."""
    has_alpha = "alpha" in LogisticRegression().get_params()
    return LogisticRegression(**({"alpha": ridge} if has_alpha else {"C": 1 / ridge}), **options)


def normalised(scores: Floats) -> Floats:
    totals = scores.sum(axis=1, keepdims=True)
    return np.where(totals > 0, divide_or_zero(scores, totals), 1 / scores.shape[1])


def _pusu(classic: bool, rows: ComparedRows, _: Indices) -> Fit:
    spec = rows.spec._replace(settings=replace(rows.spec.settings, classic=classic))

    def fit(train: Indices) -> Predict:
        fitted = fit_fold(spec, rows.labelled[train])

        def predict(test: Indices) -> tuple[Floats, Floats]:
            logs = fitted.log_probabilities(rows.batch[test])
            # Log odds, as a sigmoid of probabilities that crowd at 0 and 1 would mend little.
            log_odds = logs - np.log(np.maximum(-np.expm1(logs), np.exp(-_SUREST)))
            return np.exp(logs), np.maximum(log_odds, -_SUREST)

        return predict

    return fit


def _fit_peer(make: Callable[[], Any], matrix: Any, rows: ComparedRows, train: Indices) -> Predict:
    codes = rows.codes[train]
    model = (make() if np.ptp(codes) else DummyClassifier()).fit(matrix[train], codes)

    def widened(values: Floats, absent: float) -> Floats:
        """A class that the training rows lack still needs its column."""
        wide = np.full((len(values), len(rows.spec.classes)), absent, np.float64)
        wide[:, model.classes_] = values
        return wide

    def by_probability(test: Indices) -> tuple[Floats, Floats]:
        probabilities = widened(model.predict_proba(matrix[test]), 0)
        return probabilities, probabilities

    if not isinstance(model, LinearSVC):
        return by_probability

    def margins(chosen: Indices) -> Floats:
        scores = model.decision_function(matrix[chosen])
        return scores if scores.ndim == 2 else np.column_stack([-scores, scores])

    # The same reach on both sides of 0, so that scaling changes no decision.
    reach = np.abs(margins(train)).max() or 1

    def by_margin(test: Indices) -> tuple[Floats, Floats]:
        scores = margins(test)
        scaled = (0.5 + scores / reach / 2).clip(0, 1)
        return normalised(widened(scaled, 0)), widened(scores, -reach)

    return by_margin


def _mistakes(forecasts: Forecasts) -> Flags:
    return forecasts.probabilities.argmax(axis=1) != forecasts.codes


def _best_of(
    makers: Sequence[Callable[[], Any]],
    matrix: Any,
    rows: ComparedRows,
    train: Indices,
    losses: Callable[[Forecasts], Array] = squared_errors,
) -> Fit:
    """Choose the setting with the least loss on a third of the training rows."""
    fold = inner_fold_of_each(rows.labelled[train], 3, rows.spec.settings)
    aside = fold == (0 if rows.labelled.times is None else fold.max())
    fits = [partial(_fit_peer, make, matrix, rows) for make in makers]

    def score(fit: Fit) -> float:
        predict = fit(train[~aside])
        probabilities, _ = predict(train[aside])
        return float(losses(Forecasts(rows.codes[train[aside]], probabilities)).mean())

    return min(fits, key=score)


def _logistic(rows: ComparedRows, train: Indices) -> Fit:
    makers = [partial(logistic_regression, ridge, max_iter=300) for ridge in (10, 1, 0.1)]
    return _best_of(makers, features.for_linear(rows, train), rows, train)


def _tree(rows: ComparedRows, train: Indices) -> Fit:
    tree = partial(DecisionTreeClassifier, random_state=0)
    makers = [partial(tree, min_samples_leaf=leaf) for leaf in (2, 5, 20, 80)]
    return _best_of(makers, features.for_linear(rows, train, few_words=True), rows, train)


def _svm(rows: ComparedRows, train: Indices) -> Fit:
    makers = [partial(LinearSVC, C=c, random_state=0) for c in (0.01, 0.1, 1)]
    # By its mistakes, as the Brier score of a scaled margin says little of the machine.
    return _best_of(makers, features.for_linear(rows, train), rows, train, _mistakes)


def _boosting(rows: ComparedRows, train: Indices) -> Fit:
    matrix, categorical = features.for_boosting(rows, train)
    counts = np.bincount(rows.codes[train])
    # Stopping early sets aside a tenth, with every class; without it, fewer rounds overfit less.
    stops = len(train) >= max(_ROWS_TO_STOP_EARLY, 10 * len(counts))
    stops = stops and bool(counts[counts > 0].min() > 1)
    rounds = 200 if len(counts) <= _FEW_CLASSES else 100  # each grows a tree for every class
    make = partial(
        HistGradientBoostingClassifier,
        categorical_features=categorical,
        early_stopping=stops,
        max_iter=rounds if stops else 60,
        min_samples_leaf=min(max(len(train) // 10, 1), 20),
        l2_regularization=1.0,
        random_state=0,
    )
    return partial(_fit_peer, make, matrix, rows)


BASELINES = (
    Baseline("pusu", "The tuned model, with its defaults.", partial(_pusu, False)),
    Baseline(
        "Classic naive Bayes",
        "pusu's textbook model, with no weights and no pairs.",
        partial(_pusu, True),
        calibrated=True,
    ),
    Baseline(
        "Logistic regression",
        "Its sigmoid. The penalty is chosen on the training rows.",
        _logistic,
    ),
    Baseline(
        "Decision tree",
        "The shares of the classes in a leaf. The leaf size is chosen on the training rows.",
        _tree,
        calibrated=True,
    ),
    Baseline(
        "Linear SVM",
        "A support vector machine's margin, scaled to 0..1. Its penalty is chosen likewise.",
        _svm,
        calibrated=True,
    ),
    Baseline(
        "Gradient boosting",
        "Histogram boosting, stopped early where there are rows enough.",
        _boosting,
    ),
)
