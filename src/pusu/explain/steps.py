"""Bayes' theorem worked out for one row."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pusu.classic import DerivationStep
from pusu.classic.distribution import fractions
from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.stats import TokenCounts
from pusu.core.terms import Term, WordPresence
from pusu.core.text import Text, show_token
from pusu.explain.evidence import evidence_of, log_baseline, parts_of
from pusu.explain.values import show_value, values_of
from pusu.kernels.arrays import Floats, log_sum_exp

_MOST_WORDS = 30  # of a text that are written out, and likewise of the words that it lacks


@dataclass(frozen=True)
class Factor:
    """Its logarithm and its working for each class, or else why it was left out."""

    name: str
    value: Any
    logs: Floats | None = None
    working: list[DerivationStep] = field(default_factory=list)
    left_out: str = ""
    relation: str = "="

    @property
    def fact(self) -> str:
        return f"{self.name} {self.relation} {show_value(self.value)}"


@dataclass(frozen=True)
class Derivation:
    """For a tuned model the prior is the baseline, and a factor is a term's weighted evidence."""

    prior: Factor
    factors: list[Factor]

    @property
    def log_joint(self) -> Floats:
        return np.sum([f.logs for f in (self.prior, *self.factors) if f.logs is not None], axis=0)

    @property
    def log_total(self) -> float:
        return float(log_sum_exp(self.log_joint)[0])


def steps_of(fitted: Fitted, row: Batch) -> Derivation:
    if fitted.tuning is not None:
        return Derivation(
            Factor("baseline", None, log_baseline(fitted)), list(_weighted(fitted, row))
        )
    settings, weights = fitted.settings, fitted.summary.weights
    if settings.priors == "counted":
        totals = np.full(len(weights), weights.sum())
        working = fractions(weights, totals, settings.prior_alpha, len(weights))
    else:
        working = [
            DerivationStep("given" if isinstance(settings.priors, tuple) else settings.priors)
        ] * len(weights)
    factors = [
        factor
        for (family, stats), term in zip(fitted.parts, fitted.terms, strict=True)
        for factor in (_words if isinstance(stats, TokenCounts) else _cells)(
            family, stats, term, row
        )
    ]
    names, features = fitted.schema.names, fitted.schema.features
    order = {name: at for at, name in enumerate(names)}
    factors.sort(key=lambda factor: order[features[factor.name].column])
    return Derivation(Factor("prior", None, fitted.baseline, working), factors)


def _cells(family: Any, stats: Any, term: Term, row: Batch) -> Iterator[Factor]:
    for part, (name, logs) in enumerate(zip(term.parts, term.evidence(row, True)[0], strict=True)):
        value = row.value(name, 0)
        if value is None or value != value:
            yield Factor(name, None, left_out="the cell is missing")
        elif value == 0 and not logs.any():
            continue  # an outcome that was not drawn is no factor
        elif working := family.working(stats, part, value):
            yield Factor(name, value, logs, working)
        else:
            yield Factor(name, value, left_out="not seen in training")


def _words(family: Any, stats: TokenCounts, term: Any, row: Batch) -> Iterator[Factor]:
    name, bag = family.source.name, family.source.bag(row, spell=True)
    if not len(bag.keys):
        yield Factor(name, None, left_out="the text has no words")
        return
    counts, times = stats.counts_of(bag.keys)[:_MOST_WORDS], np.bincount(bag.ids)[:_MOST_WORDS]
    spellings, rest = bag.spellings[:_MOST_WORDS], len(bag.keys) - len(counts)
    if isinstance(term, WordPresence):
        logs, known = term.logs(counts)[0], stats.vocabulary
        lacked = np.flatnonzero(~np.isin(known.keys, bag.keys))
        shown = known.take(
            lacked[np.argsort(known.spellings[lacked])]
            if len(lacked) <= _MOST_WORDS
            else lacked[:0]
        )
        logs, rest = np.vstack([logs, term.logs(shown.counts)[1]]), rest + len(lacked) - len(shown)
        counts, spellings = np.vstack([counts, shown.counts]), [*spellings, *shown.spellings]
        times = np.append(times, np.zeros(len(shown), int))
    else:
        logs = term.token_evidence(bag.keys[:_MOST_WORDS]) * times[:, None]
    for spelling, own, often, log in zip(spellings, counts, times, logs, strict=True):
        word, relation = f'"{show_token(spelling)}"', "has" if often else "lacks"
        if own.any():
            yield Factor(name, word, log, family.working(stats, 0, (own, often)), relation=relation)
        else:
            yield Factor(name, word, left_out="not seen in training", relation=relation)
    if rest:
        written = logs[counts.any(axis=1)].sum(axis=0)
        others = np.where(np.isneginf(written), 0, term.score_bag(bag)[0] - np.nan_to_num(written))
        working = [DerivationStep("their product")] * len(others)
        yield Factor(
            name,
            f"{rest:,} other words",
            others,
            working,
            relation="has or lacks" if isinstance(term, WordPresence) else "has",
        )


def _weighted(fitted: Fitted, row: Batch) -> Iterator[Factor]:
    evidence, first = evidence_of(fitted, row)[0], np.zeros(1, np.int64)
    sources = {term.source.name: term.source for term in fitted.terms if hasattr(term, "source")}
    for (name, variables), logs in zip(parts_of(fitted), evidence, strict=True):
        if name in sources:
            value: Any = "its words" if isinstance(sources[name], Text) else "all columns"
            yield Factor(name, value, logs, relation="by")
        elif logs.any() or len(variables) == 1:
            value = tuple(values_of(one, fitted.schema, row, first)[0] for one in variables)
            value = value if len(value) > 1 else value[0]
            yield (
                Factor(name, value, logs)
                if logs.any()
                else Factor(name, value, left_out="no evidence")
            )
