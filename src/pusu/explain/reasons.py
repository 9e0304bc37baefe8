"""The few terms or words that moved each row most."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from pusu.core.batch import Batch
from pusu.core.fitted import Fitted
from pusu.core.terms import Words
from pusu.core.terms.description import RULED_OUT
from pusu.core.text import Text, show_token
from pusu.explain.evidence import evidence_of, log_baseline, part_names
from pusu.explain.values import features_of_pairs, show_value, value_of
from pusu.kernels.arrays import Floats, Indices, log_sum_exp

_NO_BEARING = 0.005  # in log odds: any less would be shown as x 1.00


def show_odds(odds: float) -> str:
    if odds in (0, math.inf):
        return "0" if odds == 0 else "infinity"
    if 0.95 < odds < 1.05:
        return f"{odds:.2f}"
    return f"{odds:,.0f}" if 10 <= odds < 1e6 else f"{odds:#.2g}".replace(".e", "e")


@dataclass(frozen=True)
class Reason:
    """A column, a pair with its two values, or a text column with one of its words."""

    name: str
    value: Any  # None where it is missing
    odds: float  # the factor on the odds of the class that is explained
    is_word: bool = False

    @property
    def fact(self) -> str:
        told = f'has "{self.value}"' if self.is_word else f"= {show_value(self.value)}"
        return f"{self.name} {told}"

    def __str__(self) -> str:
        return f"{self.fact}: odds x {show_odds(self.odds)}"


def _log_odds(evidence: Floats, totals: Floats, chosen: Indices) -> Floats:
    """How much each piece of evidence changes the chosen class's log odds, given all the rest."""
    own = np.arange(len(chosen)), chosen
    rivals = totals - np.where(np.isneginf(evidence), RULED_OUT, evidence)
    rivals[own] = -np.inf
    with np.errstate(invalid="ignore"):
        rivals -= log_sum_exp(rivals)
        found = evidence[own] - log_sum_exp(rivals + evidence)[:, 0]
    return np.nan_to_num(found, posinf=np.inf, neginf=-np.inf)  # NaN: there is no rival


def _strongest(rows: Indices, log_odds: Floats, most: int) -> Indices:
    """Positions, by row and then by falling strength."""
    order = np.lexsort((-np.abs(log_odds), rows))
    ranks = np.arange(len(order)) - np.searchsorted(rows[order], rows[order])
    return order[(ranks < most) & (np.abs(log_odds[order]) > _NO_BEARING)]


def _word_reasons(
    term: Words, batch: Batch, totals: Floats, chosen: Indices, most: int
) -> Iterator[tuple[int, float, str, Any, bool]]:
    bag = term.source.bag(batch, spell=True)
    assert bag.spellings is not None
    # A word that is repeated is one reason.
    places = bag.row_of_each * len(bag.keys) + bag.ids
    _, first, repeats = np.unique(places, return_index=True, return_counts=True)
    rows, evidence = bag.row_of_each[first], term.occurrence_evidence(bag)[first] * repeats[:, None]
    log_odds = _log_odds(evidence, totals[rows], chosen[rows])
    for at in _strongest(rows, log_odds, most).tolist():
        row, word = int(rows[at]), show_token(bag.spellings[bag.ids[first[at]]])
        if isinstance(term.source, Text):
            yield row, log_odds[at], term.source.name, word, True
        else:
            name = term.source.names[int(word[1:])]
            yield row, log_odds[at], name, batch.value(name, row), False


def reasons_of(
    fitted: Fitted, batch: Batch, most: int, chosen: Indices | None = None
) -> list[list[Reason]]:
    """For the chosen class of each row; by default, the most probable."""
    evidence, names, pairs = (
        evidence_of(fitted, batch),
        part_names(fitted),
        features_of_pairs(fitted),
    )
    totals = log_baseline(fitted) + np.where(np.isneginf(evidence), RULED_OUT, evidence).sum(axis=1)
    if chosen is None:
        chosen = (fitted.baseline + evidence.sum(axis=1)).argmax(axis=1)
    worded = [isinstance(term, Words) for term in fitted.terms for _ in term.parts]
    rows, parts = np.nonzero(evidence.any(axis=2) & ~np.array(worded, bool))
    log_odds = _log_odds(evidence[rows, parts], totals[rows], chosen[rows])
    found: list[list[tuple[float, str, Any, bool]]] = [[] for _ in range(batch.rows)]
    kept = _strongest(rows, log_odds, most)
    for row, part, own in zip(*(a[kept].tolist() for a in (rows, parts, log_odds)), strict=True):
        name = names[part]
        values = tuple(value_of(fitted.schema, batch, one, row) for one in pairs.get(name, [name]))
        found[row].append((own, name, values if name in pairs else values[0], False))
    for term in fitted.terms:
        if isinstance(term, Words):
            for row, *reason in _word_reasons(term, batch, totals, chosen, most):
                found[row].append(tuple(reason))  # type: ignore[arg-type]
    return [
        [
            Reason(name, value, math.exp(own) if own < 709 else math.inf, is_word)
            for own, name, value, is_word in sorted(candidates, key=lambda r: -abs(r[0]))[:most]
        ]
        for candidates in found
    ]
