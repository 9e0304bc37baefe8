"""Choosing a class when some mistakes cost more than others."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from pusu.errors import DataError, DataTypeError
from pusu.kernels.arrays import Floats, Indices
from pusu.metrics.arguments import list_labels
from pusu.metrics.forecasts import Label


def cost_vector(costs: Mapping[Label, float] | None, classes: Sequence[Label]) -> Floats | None:
    """The cost of getting one row of each class wrong. A class that is left out costs 1."""
    if costs is None:
        return None
    if not hasattr(costs, "items"):
        raise DataTypeError(f"costs is {costs!r}, but must map each class to a cost.")
    columns = {label: column for column, label in enumerate(classes)}
    vector = np.ones(len(classes))
    for label, cost in costs.items():
        if label not in columns:
            raise DataError(f"costs names {label!r}, but the classes are {list_labels(classes)}.")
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
        raise DataError(f"The costs of {list_labels(classes)} are all zero. Make one above 0.")
    return vector


def decide(probabilities: Floats, costs: Floats | None) -> Indices:
    """The class of least expected cost for each row, and the first of them on a tie."""
    return _stakes(probabilities, costs).argmax(axis=1)


def threshold(costs: Floats | None) -> float:
    """Of two classes, the last is chosen where its probability is above this."""
    return 0.5 if costs is None else float(costs[0] / (costs[0] + costs[1]))


def expected_cost(probabilities: Floats, costs: Floats | None) -> Floats:
    """What each row's best decision costs on average, if its probabilities are right."""
    stakes = _stakes(probabilities, costs)
    return stakes.sum(axis=1) - stakes.max(axis=1)


def _stakes(probabilities: Floats, costs: Floats | None) -> Floats:
    """A decision saves the stake of the class that it chooses, and pays all the others."""
    return probabilities if costs is None else probabilities * costs
