"""How likely each class is before a row is seen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pusu.core.schema import Label
from pusu.core.settings import Settings
from pusu.core.spelling import Typed, match_labels
from pusu.errors import DataError
from pusu.kernels.arrays import Floats, log_or_minus_infinity


def check_priors(
    priors: Any, classes: Sequence[Label], whole: bool = True
) -> tuple[tuple[Label, float], ...]:
    """Validate priors, by class or in the classes' order. If `whole`, they must sum to 1."""
    if hasattr(priors, "items"):
        by_class = _of_mapping(priors, classes)
        priors = [by_class[label] for label in classes]
    try:
        shares = np.asarray(priors, np.float64)
    except (TypeError, ValueError):
        raise DataError(f"priors must map each class to a number, not {priors!r}.") from None
    if shares.shape != (len(classes),):
        raise DataError(f"Number of priors must match number of classes, {len(classes)}.")
    if not ((shares >= 0) & (shares < np.inf)).all():
        raise DataError(f"Priors must be non-negative. These are {shares.tolist()}.")
    if not (np.isclose(shares.sum(), 1) if whole else shares.any()):
        raise DataError(f"The sum of the priors should be 1. It is {shares.sum():g}.")
    return tuple(zip(classes, shares.tolist(), strict=True))


def _of_mapping(priors: Any, classes: Sequence[Label]) -> dict[Label, Any]:
    """Return each class's prior. On a command line, one class may be left to take the rest."""
    given = match_labels(priors, classes, "priors")
    absent = [label for label in classes if label not in given]
    if len(absent) == 1 and isinstance(priors, Typed) and sum(given.values()) <= 1:
        return {**given, absent[0]: 1 - sum(given.values())}
    if absent:
        raise _absent_error(absent[0])
    return given


def _absent_error(label: Label) -> DataError:
    return DataError(f"the priors give no share for the class {label!r}. Each class needs one.")


def prior_shares(settings: Settings, classes: Sequence[Label], weights: Floats) -> Floats:
    """Return each class's prior probability, even for a class that has no rows."""
    if settings.priors == "counted":
        smoothed = weights + settings.prior_alpha
        return smoothed / (smoothed.sum() or 1)
    if settings.priors == "uniform":
        return np.full(len(classes), 1 / len(classes))
    if settings.priors == "ignored":
        return np.ones(len(classes))
    given = dict(settings.priors)
    if absent := [label for label in classes if label not in given]:
        raise _absent_error(absent[0])
    return np.array([given[label] for label in classes])


def log_prior(settings: Settings, classes: Sequence[Label], weights: Floats) -> Floats:
    """Return the log priors. A class with no rows has no likelihood, so it is ruled out."""
    shares = prior_shares(settings, classes, weights) * (weights > 0)
    if not shares.any():
        raise DataError("every class that has rows has a prior of 0, so none can be predicted.")
    return log_or_minus_infinity(shares)
