"""Proper scores: those at which stating the true probability does best."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pusu.core.schema import Label
from pusu.errors import DataError
from pusu.kernels.arrays import Floats
from pusu.metrics.arguments import read_forecasts
from pusu.metrics.forecasts import Forecasts

_LEAST_PROBABILITY = float(np.finfo(np.float64).eps)


def brier_score(
    y: Any,
    p: Any,
    labels: Iterable[Label] | None = None,
    pos_label: Label = None,
    sample_weight: Any = None,
) -> float:
    """Return the mean of (p - outcome)², where the outcome is 1 or 0. Lower is better.

    With two classes it is taken for one of them, and runs from 0 to 1. With more it is summed
    over the classes, and runs from 0 to 2.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The true labels, of any type.
    p : array-like of shape (rows, classes) or (rows,)
        Each class's probability or, for two classes, that of `pos_label`.
    labels : list, optional
        The classes in the order of `p`'s columns. By default, the sorted labels of `y`. A frame
        whose columns are named for those labels is matched by name.
    pos_label : label, optional
        The class that one column, or a reliability curve, speaks of. By default, the last.
    sample_weight : array-like of shape (rows,), optional
        A weight of 0 or more for each row.

    Returns
    -------
    float

    References
    ----------
    Brier 1950, Verification of forecasts expressed in terms of probability.

    Examples
    --------
    >>> brier_score(["dry", "rain"], [0.25, 0.5])
    0.15625
    >>> brier_score(["lo"], [[0.5, 0.5, 0.0]], labels=["lo", "mid", "hi"])
    0.5
    """
    forecasts = read_forecasts(y, p, labels, pos_label, sample_weight)
    return forecasts.mean(squared_errors(forecasts))


def brier_skill(
    y: Any,
    p: Any,
    labels: Iterable[Label] | None = None,
    pos_label: Label = None,
    sample_weight: Any = None,
) -> float:
    """Return 1 - Brier score / the Brier score of always stating the base rate of `y`.

    1 is perfect, 0 is no better than the base rate, and below 0 is worse. It is undefined, and an
    error, where `y` holds one class.

    Parameters
    ----------
    y, p, labels, pos_label, sample_weight
        As for `brier_score`.

    Returns
    -------
    float

    References
    ----------
    Murphy 1973, Hedging and skill scores for probability forecasts.

    Examples
    --------
    >>> brier_skill([0, 1], [0.25, 0.75])
    0.75
    """
    forecasts = read_forecasts(y, p, labels, pos_label, sample_weight)
    base = base_brier(forecasts.class_weights())
    if not base:
        raise DataError("y holds one class, so its base rate is never wrong. Use brier_score.")
    return 1 - forecasts.mean(squared_errors(forecasts)) / base


def log_loss(
    y: Any,
    p: Any,
    labels: Iterable[Label] | None = None,
    pos_label: Label = None,
    sample_weight: Any = None,
) -> float:
    """Return the mean of -ln(the probability given to the true class). Lower is better.

    As in scikit-learn, a probability counts as at least 2⁻⁵², so one row adds at most 36.04.

    Parameters
    ----------
    y, p, labels, pos_label, sample_weight
        As for `brier_score`.

    Returns
    -------
    float

    References
    ----------
    Good 1952, Rational decisions.

    Examples
    --------
    >>> round(log_loss(["dry", "rain"], [0.5, 0.5]), 4)
    0.6931
    """
    forecasts = read_forecasts(y, p, labels, pos_label, sample_weight)
    return forecasts.mean(log_losses(forecasts))


def squared_errors(forecasts: Forecasts) -> Floats:
    """Return each row's Brier score."""
    if forecasts.width == 2:
        ((stated, happened),) = forecasts.events()
        return np.square(stated - happened)
    errors = forecasts.probabilities.copy()
    errors[np.arange(len(errors)), forecasts.codes] -= 1
    return np.einsum("ij,ij->i", errors, errors)


def log_losses(forecasts: Forecasts) -> Floats:
    """Return each row's log loss."""
    given = forecasts.probabilities[np.arange(len(forecasts.codes)), forecasts.codes]
    return np.abs(np.log(np.maximum(given, _LEAST_PROBABILITY)))  # negation would give -0.0


def base_errors(forecasts: Forecasts, shares: Floats) -> Floats:
    """Return each row's Brier score, were every row given these shares."""
    return (1 - 2 * shares + shares @ shares)[forecasts.codes] / (2 if len(shares) == 2 else 1)


def base_brier(class_weights: Floats) -> float:
    shares = class_weights / class_weights.sum()
    return float(shares @ (1 - shares)) / (2 if len(shares) == 2 else 1)


def base_log_loss(class_weights: Floats) -> float:
    shares = class_weights[class_weights > 0] / class_weights.sum()
    return abs(float(shares @ np.log(shares)))
