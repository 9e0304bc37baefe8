"""The terms' evidence on a scale that a reader expects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.grids import Cross, Variable
from pusu.core.schema import Schema
from pusu.core.terms.description import RULED_OUT
from pusu.kernels import row_chunks
from pusu.kernels.arrays import Floats, Indices, log_sum_exp, softmax

_MODERATE = 300  # evidence whose exponential is far from overflow


def distinct_names(terms: Sequence[tuple[str, Sequence[str]]], schema: Schema) -> list[str]:
    """Return the terms' names, given each with its features.

    A term of several features is put in brackets where a column or another term has its name.
    """
    taken = {*schema.names, *schema.features}
    names = []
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
    and_more: bool = False  # the word also stands for the rest of its text

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for one in self.variables for name in one.features))


def parts_of(fitted: Fitted) -> list[Subject]:
    """Return the pieces that a row's evidence is split into, each under a name of its own."""
    parts = [
        Subject(name, _sides(term.variables(part)))
        for term in fitted.terms
        for part, name in enumerate(term.parts)
    ]
    names = distinct_names([(part.name, part.features) for part in parts], fitted.schema)
    return [Subject(name, part.variables) for name, part in zip(names, parts, strict=True)]


def _sides(variables: Sequence[Variable]) -> tuple[Variable, ...]:
    """Return the variables whose values a reason shows. A cross shows each of its sides."""
    sides: list[Variable] = []
    for variable in variables:
        sides += variable.sides if isinstance(variable, Cross) else [variable]
    return tuple(sides)


def shares_by_column(parts: Sequence[Sequence[str]], schema: Schema) -> tuple[list[str], Any]:
    """Divide each part evenly between the columns that it reads, given its features.

    Return the columns that any part reads, and their shares as a sparse matrix by parts.
    """
    from scipy.sparse import csr_array

    positions: dict[str, int] = {}
    shares: list[float] = []
    columns: list[int] = []
    sources: list[int] = []
    for part, features in enumerate(parts):
        names = dict.fromkeys(schema.features[feature].column for feature in features)
        for name in names:
            shares.append(1 / len(names))
            columns.append(positions.setdefault(name, len(positions)))
            sources.append(part)
    shape = len(positions), len(parts)
    return list(positions), csr_array((shares, (columns, sources)), shape, float)


def summed_by_column(evidence: Floats, shares: Any) -> Floats:
    """Turn rows by parts by classes into rows by columns by classes, given `shares_by_column`."""
    rows, parts, classes = evidence.shape
    by_part = evidence.swapaxes(0, 1).reshape(parts, rows * classes)
    return (shares @ by_part).reshape(shares.shape[0], rows, classes).swapaxes(0, 1)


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


def floored(evidence: Floats) -> Floats:
    """Return the evidence with a very low number in place of minus infinity."""
    if evidence.min(initial=0) > -np.inf:
        return evidence
    return np.where(np.isneginf(evidence), RULED_OUT, evidence)


@np.errstate(invalid="ignore")
def log_odds_given_the_rest(evidence: Floats, totals: Floats, classes: Indices) -> Floats:
    """Return what each piece of evidence adds to the log odds of its row's class.

    That is e_c + log Σ q_k exp(-e_k), where q is the posterior among the rivals k of the class c.
    Shapes: evidence (rows, pieces, classes), totals (rows, classes), result (rows, pieces).
    """
    if totals.shape[1] == 2:
        log_odds = evidence[..., 1] - evidence[..., 0]
        log_odds *= 2.0 * classes[:, None] - 1
        return log_odds if np.isfinite(log_odds.sum()) else _or_zero(log_odds)

    rows = np.arange(len(classes))
    rivals = totals.copy()
    rivals[rows, classes] = -np.inf
    for_class = evidence[rows, :, classes]
    if evidence.min(initial=0) > -_MODERATE and evidence.max(initial=0) < _MODERATE:
        return for_class + np.log((np.exp(-evidence) @ softmax(rivals)[..., None])[..., 0])
    # The same, in logs: the rivals' posterior without the piece, and then its evidence for them.
    without = rivals[:, None] - floored(evidence)
    return _or_zero(for_class - log_sum_exp(without - log_sum_exp(without) + evidence)[..., 0])


def _or_zero(log_odds: Floats) -> Floats:
    """Return 0 for NaN, which comes of evidence that rules out a class and all its rivals."""
    return np.nan_to_num(log_odds, posinf=np.inf, neginf=-np.inf)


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
