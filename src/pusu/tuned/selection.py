"""Keeping only the columns that matter most, given the others."""

from __future__ import annotations

import numpy as np

from pusu.core.schema import Schema
from pusu.tuned.design import Design

_RIDGE = 0.3


def select_columns(design: Design, schema: Schema, most: int) -> set[str]:
    """Drop, one by one, the column whose weights have the least Wald statistic.

    After each, the others take up what they can of its part, by the quadratic approximation.
    """
    fit = design.refit()
    assert fit.hessian is not None
    weights = np.append(fit.weights, fit.offsets)[: len(fit.hessian)]
    # Without the pooling prior, under which no weight could stand in for another.
    covariance = np.linalg.inv(fit.hessian + _RIDGE * np.eye(len(weights)))
    positions: dict[str, list[int]] = {}
    for feature, columns in design.columns_by_feature().items():
        positions.setdefault(schema.features[feature].column, []).extend(columns)

    def wald(column: str) -> float:
        at = positions[column]
        return float(weights[at] @ np.linalg.solve(covariance[np.ix_(at, at)], weights[at]))

    while len(positions) > most:
        at = positions.pop(min(positions, key=wald))
        gain = np.linalg.solve(covariance[np.ix_(at, at)], covariance[at]).T
        weights -= gain @ weights[at]
        covariance -= gain @ covariance[at]
    return set(positions)
