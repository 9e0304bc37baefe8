"""Choosing a class when some mistakes cost more than others.

Costs are those of getting one row of each class wrong: by class, or rows by classes.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, overload

import numpy as np

from pusu.core.schema import Label
from pusu.core.wording import listed
from pusu.errors import DataError, DataTypeError
from pusu.kernels.arrays import Floats, Indices

RARE = 0.1  # the rate under which an event is seldom the likelier class, so accuracy says little


@overload
def cost_vector(costs: None, classes: Sequence[Label]) -> None: ...
@overload
def cost_vector(costs: Mapping[Label, Any], classes: Sequence[Label]) -> Floats: ...
def cost_vector(costs: Mapping[Label, Any] | None, classes: Sequence[Label]) -> Floats | None:
    """Return a user's numbers by class. A class that is left out costs 1."""
    if costs is None:
        return None
    if not hasattr(costs, "items"):
        raise DataTypeError(f"costs is {costs!r}, but must map each class to a cost.")
    positions = {label: position for position, label in enumerate(classes)}
    vector = np.ones(len(classes))
    for label, cost in costs.items():
        if label not in positions:
            raise DataError(f"costs names {label!r}, but the classes are {listed(classes)}.")
        try:
            usable = math.isfinite(cost) and cost >= 0
        except (TypeError, OverflowError):
            usable = False
        if not usable:
            raise DataError(
                f"The cost of {label!r} is {cost!r}, but must be a finite number of 0 or more."
            )
        vector[positions[label]] = cost
    if not vector.any():
        raise DataError(f"The costs of {listed(classes)} are all zero. Make one above 0.")
    return vector


def decide(probabilities: Floats, costs: Floats | None) -> Indices:
    """Return the class of least expected cost for each row, and the first of them on a tie."""
    return stakes_of(probabilities, costs).argmax(axis=1)


def threshold(costs: Floats | None) -> float:
    """Return the probability above which the last of two classes is chosen."""
    return 0.5 if costs is None else float(costs[0] / (costs[0] + costs[1]))


def decision_rule(classes: Sequence[Label], costs: Floats | None) -> str:
    """Say how the class is chosen. `costs` is None where each row has its own."""
    if len(classes) != 2 or costs is None:
        return "Each row gets the class of least expected cost."
    return (
        f"Threshold: {classes[1]} is chosen where its probability is above {threshold(costs):.4g}."
    )


def expected_cost(probabilities: Floats, costs: Floats | None) -> Floats:
    """Return what each row's best decision costs on average, if its probabilities are right."""
    stakes = stakes_of(probabilities, costs)
    return stakes.sum(axis=1) - stakes.max(axis=1)


def best_other(probabilities: Floats, costs: Floats, event: int) -> Indices:
    """Return each row's decision of least expected cost, were the event not to be chosen."""
    stakes = probabilities * costs
    stakes[:, event] = -np.inf
    return stakes.argmax(axis=1)


def expected_gain(probabilities: Floats, costs: Floats, event: int) -> Floats:
    """Return what deciding for the event saves on average, against the best other decision.

    For two classes that is p × the event's cost - (1 - p) × the other's.
    """
    stakes = probabilities * costs
    others = best_other(probabilities, costs, event)
    return stakes[:, event] - stakes[np.arange(len(stakes)), others]


def stakes_of(probabilities: Floats, costs: Floats | None) -> Floats:
    """Return each class's stake: a decision saves that of its class, and pays all the others."""
    return probabilities if costs is None else probabilities * costs
