"""Sigmoid and isotonic calibration, each class against the rest.

scikit-learn's CalibratedClassifierCV does the same, but refuses a class with fewer rows than
folds, and would fit each classifier anew for each method.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from sklearn.isotonic import IsotonicRegression

from pusu.evaluation.comparison.baselines import logistic_regression, normalised
from pusu.kernels.arrays import Codes, Flags, Floats

Calibrator: TypeAlias = Callable[[Floats], Floats]


def _sigmoid(scores: Floats, happened: Flags) -> Calibrator:
    """Fit Platt's sigmoid, whose targets stop short of 0 and 1 so that the slope stays finite."""
    hits = happened.sum()
    misses = (~happened).sum()
    targets = np.where(happened, (hits + 1) / (hits + 2), 1 / (misses + 2))
    middle = scores.mean()
    unit = scores.std() or 1
    model = logistic_regression(1e-6, tol=1e-6).fit(
        np.tile((scores - middle) / unit, 2)[:, None],
        np.repeat([1, 0], len(scores)),
        np.r_[targets, 1 - targets],
    )
    return lambda new: model.predict_proba((new[:, None] - middle) / unit)[:, 1]


def _isotonic(scores: Floats, happened: Flags) -> Calibrator:
    model = IsotonicRegression(y_min=0, y_max=1, out_of_bounds="clip")
    return model.fit(scores, happened.astype(float)).predict


METHODS = {"sigmoid": _sigmoid, "isotonic": _isotonic}


def calibrator(method: str, scores: Floats, codes: Codes) -> Calibrator:
    """Learn to turn scores into probabilities, from rows that the classifier never saw."""
    if scores.shape[1] == 2:
        curve = METHODS[method](scores[:, 1], codes == 1)
        return lambda new: np.array([1, 0]) + np.outer(curve(new[:, 1]).clip(0, 1), [-1, 1])
    curves = [METHODS[method](column, codes == code) for code, column in enumerate(scores.T)]
    return lambda new: normalised(
        np.column_stack([curve(column) for curve, column in zip(curves, new.T, strict=True)])
    )
