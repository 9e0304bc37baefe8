"""The terms' evidence on a scale that a reader expects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.grids import Variable
from pusu.core.schema import Schema
from pusu.core.terms.description import RULED_OUT
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Floats, log_sum_exp


def distinct_names(terms: Sequence[tuple[str, Sequence[str]]], schema: Schema) -> list[str]:
    """Return the terms' names, given each with its features.

    A term of several features is put in brackets where a column or another term has its name.
    """
    taken, names = {*schema.names, *schema.features}, []
    for name, features in terms:
        while len(features) > 1 and name in taken:
            name = f"[{name}]"
        taken.add(name)
        names.append(name)
    return names


class Subject(NamedTuple):
    """What a piece of evidence is about, in any row: some variables, or one word."""

    name: str
    variables: tuple[Variable, ...] = ()
    word: str | None = None
    unit: str = ""  # follows the value

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for one in self.variables for name in one.features))


def parts_of(fitted: Fitted) -> list[Subject]:
    """Return the pieces that a row's evidence is split into, each under a name of its own."""
    parts = [Subject(n, t.variables(at)) for t in fitted.terms for at, n in enumerate(t.parts)]
    names = distinct_names([(part.name, part.features) for part in parts], fitted.schema)
    return [Subject(name, part.variables) for name, part in zip(names, parts, strict=True)]


def log_baseline(fitted: Fitted) -> Floats:
    return fitted.baseline - log_sum_exp(fitted.baseline)


def against_typical(evidence: Floats, baseline: Floats) -> Floats:
    """Return log P(value | class) - log P(value), which is 0 if alike in every class."""
    possible = np.isfinite(baseline)
    top = evidence[..., possible].max(axis=-1, keepdims=True)
    # Where every class is ruled out there is nothing to compare, and so no evidence.
    evidence = np.where(np.isfinite(top) & possible, evidence - np.nan_to_num(top, neginf=0), 0)
    alike = ~evidence.any(axis=-1, keepdims=True)
    return np.where(alike | ~possible, 0, evidence - log_sum_exp(evidence + baseline))


def class_log_odds(evidence: Floats, baseline: Floats, code: int) -> Floats:
    """Return what each row of evidence adds to one class's log odds in the typical row."""
    rivals = np.delete(baseline, code)
    if not np.isfinite(rivals).any():
        return np.zeros(len(evidence))
    evidence = np.maximum(evidence, RULED_OUT)
    against = np.delete(evidence, code, axis=1) + rivals - log_sum_exp(rivals)
    return evidence[:, code] - log_sum_exp(against)[:, 0]


def raw_evidence(fitted: Fitted, batch: Batch) -> Floats:
    """Return rows by parts by classes. A row for which every class is ruled out has none."""
    raw = fitted.evidence(batch)
    if raw.min(initial=0) == -np.inf:
        raw[np.isneginf(fitted.baseline + raw.sum(axis=1)).all(axis=1)] = 0
    return raw


def evidence_of(fitted: Fitted, batch: Batch) -> Floats:
    """Return rows by parts by classes, against the typical row."""
    return against_typical(raw_evidence(fitted, batch), log_baseline(fitted))


def evidence_chunks(rows: int, parts: int, classes: int) -> list[slice]:
    """Return runs of rows whose evidence fits in the cache."""
    return row_chunks(rows, (1 << 18) // max(parts * classes, 64))
