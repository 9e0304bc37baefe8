"""Choosing a class when some mistakes cost more than others, or when none need be chosen."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.schema import Label
from pusu.core.wording import listed
from pusu.errors import DataError, DataTypeError, notify
from pusu.kernels.arrays import Array, Floats, Indices

RARE = 0.1  # the rate under which an event is seldom the likelier class, so accuracy says little


def cost_vector(costs: Mapping[Label, float] | None, classes: Sequence[Label]) -> Floats | None:
    """Return the cost of getting one row of each class wrong. A class that is left out costs 1."""
    if costs is None:
        return None
    if not hasattr(costs, "items"):
        raise DataTypeError(f"costs is {costs!r}, but must map each class to a cost.")
    columns = {label: column for column, label in enumerate(classes)}
    vector = np.ones(len(classes))
    for label, cost in costs.items():
        if label not in columns:
            raise DataError(f"costs names {label!r}, but the classes are {listed(classes)}.")
        try:
            usable = math.isfinite(cost) and cost >= 0
        except (TypeError, OverflowError):
            usable = False
        if not usable:
            raise DataError(
                f"The cost of {label!r} is {cost!r}, but must be a finite number of 0 or more."
            )
        vector[columns[label]] = cost
    if not vector.any():
        raise DataError(f"The costs of {listed(classes)} are all zero. Make one above 0.")
    return vector


def decide(probabilities: Floats, costs: Floats | None) -> Indices:
    """Return the class of least expected cost for each row, and the first of them on a tie."""
    return _stakes(probabilities, costs).argmax(axis=1)


def threshold(costs: Floats | None) -> float:
    """Return the probability above which the last of two classes is chosen."""
    return 0.5 if costs is None else float(costs[0] / (costs[0] + costs[1]))


def decision_rule(classes: Sequence[Label], costs: Floats) -> str:
    if len(classes) != 2:
        return "Each row gets the class of least expected cost."
    return (
        f"Threshold: {classes[1]} is chosen where its probability is above {threshold(costs):.4g}."
    )


def expected_cost(probabilities: Floats, costs: Floats | None) -> Floats:
    """Return what each row's best decision costs on average, if its probabilities are right."""
    stakes = _stakes(probabilities, costs)
    return stakes.sum(axis=1) - stakes.max(axis=1)


def least_confidence(coverage: Floats, max_error: float) -> tuple[float, float, float] | None:
    """Return the lowest confidence to answer at, with the share of rows answered and their error.

    `coverage` is that of `Scores`. The error counts as (wrong + 1) / (answered + 1), so that a few
    lucky rows promise nothing. None where no confidence keeps that within `max_error`.
    """
    confidence, answered, wrong = coverage
    if not len(within := np.flatnonzero(_bounded_errors(coverage) <= max_error)):
        return None
    last = within[-1]
    least = 0.0 if last == len(confidence) - 1 else float(confidence[last])
    return least, float(answered[last] / answered[-1]), float(wrong[last] / answered[last])


def confidence_for(
    fitted: Fitted, max_error: float | None, costs: Floats | None, has_unknowns: bool
) -> float | None:
    """Return the probability that a prediction needs, by the model's validation.

    The validation knew every column. Where some are unknown, more rows lie just above its
    threshold, so each answer must be within the limit by itself.
    """
    if max_error is None:
        return None
    if costs is not None:
        raise DataError("max_error counts all mistakes alike, so it cannot be used with costs.")
    if isinstance(max_error, bool) or not isinstance(max_error, Real) or not 0 < max_error < 1:
        raise DataError(f"max_error is {max_error!r}, but must be a share between 0 and 1.")
    if (validation := fitted.validation) is None:
        raise DataError(
            "max_error needs the model's validation, and this model has none. Train it with "
            "validate=True, or with `pusu train`."
        )
    if (found := least_confidence(validation.scores.coverage, max_error)) is None:
        lowest = math.ceil(1e4 * _bounded_errors(validation.scores.coverage).min()) / 1e4
        raise DataError(
            f"max_error={max_error:g} cannot be met: on its {validation.scores.rows:,} validated "
            f"rows, the model's surest answers support no less than {lowest:g}. Allow that much, "
            "or train on more rows."
        )
    doubts = {
        "the model has been updated since it was validated": validation.outdated,
        "the model was validated without its priors": isinstance(fitted.settings.priors, tuple),
        "the model's validation has a warning": bool(validation.caveats),
    }
    if reasons := [reason for reason, holds in doubts.items() if holds]:
        notify(f"max_error may not hold: {' and '.join(reasons)}.")
    return max(found[0], 1 - max_error) if has_unknowns else found[0]


def abstaining(labels: Array, probabilities: Floats, confidence: float | None) -> Array:
    """Return the labels, with None for each row whose likeliest class is below `confidence`."""
    if confidence is None:
        return labels
    answers = labels.astype(object)
    answers[probabilities.max(axis=1) < confidence] = None
    return answers


def _bounded_errors(coverage: Floats) -> Floats:
    return (coverage[2] + 1) / (coverage[1] + 1)


def _stakes(probabilities: Floats, costs: Floats | None) -> Floats:
    """Return each class's stake: a decision saves that of its class, and pays all the others."""
    return probabilities if costs is None else probabilities * costs
