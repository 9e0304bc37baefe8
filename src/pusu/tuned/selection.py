"""Keeping only the columns that matter most, given the others."""

from __future__ import annotations

import numpy as np

from pusu.core.schema import Schema
from pusu.tuned.design import Design


def select_columns(design: Design, schema: Schema, most: int) -> set[str]:
    """Drop, one by one, the column whose weights have the least Wald statistic.

    After each, the others take up what they can of its part, by the quadratic approximation.
    """
    fit = design.refit()
    weights, free = fit.weights.copy(), np.flatnonzero(fit.weights > 0)
    covariance = np.zeros((len(weights), len(weights)))
    covariance[np.ix_(free, free)] = fit.covariance
    positions: dict[str, list[int]] = {}
    for feature, columns in design.columns_by_feature().items():
        positions.setdefault(schema.features[feature].column, []).extend(
            np.intersect1d(columns, free)
        )

    def wald(column: str) -> float:
        at = positions[column]
        return float(weights[at] @ np.linalg.solve(covariance[np.ix_(at, at)], weights[at]))

    while len(positions) > most:
        at = positions.pop(min(positions, key=wald))
        gain = np.linalg.solve(covariance[np.ix_(at, at)], covariance[at]).T
        weights -= gain @ weights[at]
        covariance -= gain @ covariance[at]
    return set(positions)
