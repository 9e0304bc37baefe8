"""Keeping only the columns that matter most, given the others."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pusu.core.fitted import ModelSpec
from pusu.core.learner import InMemoryPass
from pusu.kernels.arrays import Flags
from pusu.tuned.constants import constants
from pusu.tuned.design import counted_texts, weighing
from pusu.tuned.encoding import CountedGrid
from pusu.tuned.sample import TuningSample
from pusu.tuned.text import WeightedTokens
from pusu.tuned.weights import WeightFit


def strongest_columns(
    spec: ModelSpec,
    sample: TuningSample,
    is_present: Flags,
    terms: Sequence[CountedGrid],
    texts: Sequence[WeightedTokens],
) -> tuple[list[CountedGrid], list[WeightedTokens]]:
    """Return the terms and texts of at most `max_columns` columns. `is_present` is by class."""
    labels = sample.rows.labels.among(is_present)
    families = [text.take_classes(np.flatnonzero(is_present)) for text in texts]
    rows = replace(sample.rows, labels=labels)
    counted = counted_texts(families, *InMemoryPass(rows).count(families, sample.fold_rule))
    design = weighing(sample, labels, labels.totals, terms, counted)
    if len(terms) > constants().own_weights:  # start from the strongest, each with its own weight
        strongest = list(design.terms.values())[: constants().own_weights]
        design = weighing(sample, labels, labels.totals, strongest, counted)
    design.refit(constants().final_tolerance)

    def column_of(term: CountedGrid) -> str:
        return spec.schema.features[term.grid.features[0]].column

    positions: dict[str, list[int]] = defaultdict(list)
    for text, of_text in design.texts.items():
        positions[text.name] += of_text
    for key, term in design.terms.items():
        positions[column_of(term)].append(design.column_of[key])
    kept = _backward_elimination(design.fit, positions, spec.settings.max_columns or 0)
    return (
        [term for term in terms if column_of(term) in kept],
        [text for text in texts if text.source.name in kept],
    )


def _backward_elimination(fit: WeightFit, positions: dict[str, list[int]], most: int) -> set[str]:
    """Drop, one by one, the column whose weights have the least Wald statistic.

    After each, the others take up what they can of its part, by the quadratic approximation.
    """
    assert fit.hessian is not None
    weights = fit.weights.copy()
    # With the least ridge: under the fitted ones, no weight could stand in for another.
    covariance = np.linalg.inv(fit.hessian + constants().least_ridge * np.eye(len(weights)))

    def wald(column: str) -> float:
        at = positions[column]
        return float(weights[at] @ np.linalg.solve(covariance[np.ix_(at, at)], weights[at]))

    while len(positions) > most:
        at = positions.pop(min(positions, key=wald))
        regression = np.linalg.solve(covariance[np.ix_(at, at)], covariance[at]).T
        weights -= regression @ weights[at]
        covariance -= regression @ covariance[at]
    return set(positions)
