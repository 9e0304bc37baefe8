"""Bayes' theorem worked out for one row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pusu.classic import DerivationStep, Distribution, Factor
from pusu.classic.distribution import fractions
from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.schema import Label
from pusu.core.terms import Words
from pusu.explain.evidence import evidence_of, log_baseline, parts_of
from pusu.explain.values import values_of
from pusu.kernels.arrays import Floats, log_sum_exp


@dataclass(frozen=True)
class Derivation:
    """A prior and the factors that multiply it. If `weighted`, they are a tuned model's terms."""

    classes: tuple[Label, ...]
    prior: Factor
    factors: list[Factor]
    weighted: bool = False

    @property
    def log_joint(self) -> Floats:
        return np.sum([f.logs for f in (self.prior, *self.factors) if f.logs is not None], axis=0)

    @property
    def log_total(self) -> float:
        return float(log_sum_exp(self.log_joint)[0])


def steps_of(fitted: Fitted, row: Batch) -> Derivation:
    """Work out one row's probabilities, factor by factor."""
    factors: list[Factor] = []
    for (family, stats), term in zip(fitted.parts, fitted.terms, strict=True):
        if not isinstance(family, Distribution):  # then there are no likelihoods to multiply
            baseline = Factor("baseline", None, log_baseline(fitted))
            return Derivation(fitted.classes, baseline, list(_weighted(fitted, row)), weighted=True)
        factors += family.factors(stats, term, row)
    order = {name: at for at, name in enumerate(fitted.schema.names)}
    factors.sort(key=lambda factor: order[fitted.schema.features[factor.name].column])
    return Derivation(fitted.classes, _prior(fitted), factors)


def _prior(fitted: Fitted) -> Factor:
    priors = fitted.settings.priors
    weights = fitted.summary.weights
    if priors == "counted":
        totals = np.full(len(weights), weights.sum())
        working = fractions(weights, totals, fitted.settings.prior_alpha, len(weights))
    else:
        source = "given" if isinstance(priors, tuple) else priors
        working = [DerivationStep(source)] * len(weights)
    return Factor("prior", None, fitted.baseline, working)


def _weighted(fitted: Fitted, row: Batch) -> Iterator[Factor]:
    """Yield each term's evidence against the typical row. An idle interaction is not listed."""
    sources = {term.source.name: term.source for term in fitted.terms if isinstance(term, Words)}
    first_row = np.zeros(1, np.int64)
    for part, logs in zip(parts_of(fitted), evidence_of(fitted, row)[0], strict=True):
        if part.name in sources:
            what = "its words" if sources[part.name].is_text else "all columns"
            yield Factor(part.name, what, logs, relation="by")
            continue
        values = [values_of(each, fitted.schema, row, first_row)[0] for each in part.variables]
        value = tuple(values) if len(values) > 1 else values[0]
        if logs.any():
            yield Factor(part.name, value, logs)
        elif len(values) == 1:
            yield Factor(part.name, value, left_out="no evidence")
