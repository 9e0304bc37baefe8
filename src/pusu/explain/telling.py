"""The words that speak most for each class."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from pusu.classic import Multinomial
from pusu.core.family import Family
from pusu.core.fitted import Fitted
from pusu.core.stats.vocabulary import row_totals
from pusu.core.terms import Linear, Term, Words
from pusu.core.text import show_token
from pusu.explain.evidence import class_log_odds, log_baseline
from pusu.kernels.arrays import Floats, divide_or_zero

_MOST_CELLS = 400_000
_ENOUGH = 5  # a rarer token mostly tells which rows happened to be trained on
_FEW_TOKENS = 100


class TokenTable(NamedTuple):
    """Of the commoner tokens, by classes."""

    name: str
    spelling: Callable[[int], str]
    rates: Floats  # in the average row
    evidence: Floats
    is_text: bool = True


class TopToken(NamedTuple):
    word: str
    odds: float  # its factor on the class's odds in a usual text
    rate: float  # how often it occurs in the average text of the class


def token_table(family: Family, stats: Any, term: Term, weights: Floats) -> TokenTable | None:
    """None for a family that counts no words. Multinomial columns are words too."""
    if isinstance(family, Multinomial) and isinstance(term, Linear):
        rates = divide_or_zero(stats.sums.T, weights)
        barred = False if term.veto is None else term.veto.slope.values.T > 0
        evidence = np.where(barred, -np.inf, term.slope.values.T)
        return TokenTable("counts", family.names.__getitem__, rates, evidence, is_text=False)
    if not isinstance(term, Words):
        return None
    known = term.counts.vocabulary
    totals = row_totals(known.counts) * getattr(term, "unit", 1)
    common = np.argsort(-totals, kind="stable")[: _MOST_CELLS // len(weights)]
    if (totals >= _ENOUGH).sum() >= _FEW_TOKENS:
        common = common[totals[common] >= _ENOUGH]
    known = known.take(common)
    rates, evidence = divide_or_zero(known.counts, weights), term.token_evidence(known.keys)
    return TokenTable(term.source.name, lambda at: show_token(known.spellings[at]), rates, evidence)


def telling_words(fitted: Fitted, most: int = 10) -> dict[str, list[list[TopToken]]]:
    """For each text column and each class: words that are both strong and frequent."""
    baseline, found = log_baseline(fitted), {}
    for (family, stats), term in zip(fitted.parts, fitted.terms, strict=True):
        tokens = token_table(family, stats, term, fitted.summary.weights)
        if tokens is not None and np.isfinite(baseline).sum() > 1:
            found[tokens.name] = [
                _for_class(tokens, baseline, at, most) for at in range(len(baseline))
            ]
    return found


def _for_class(tokens: TokenTable, baseline: Floats, code: int, most: int) -> list[TopToken]:
    log_odds = class_log_odds(tokens.evidence, baseline, code)
    merit = np.minimum(log_odds, 10) * tokens.rates[:, code] ** 0.25
    best: dict[str, int] = {}
    for at in np.argsort(-merit, kind="stable")[: min(20 * most, (merit > 0).sum())].tolist():
        word = tokens.spelling(at)
        if len(best) < most and (not tokens.is_text or _adds_to(best, word)):
            best[word] = at
    odds = np.where(log_odds > 600, np.inf, np.exp(np.minimum(log_odds, 600)))
    rates = tokens.rates[:, code]
    return [TopToken(word, float(odds[at]), float(rates[at])) for word, at in best.items()]


def _adds_to(chosen: Collection[str], word: str) -> bool:
    """Not a word with a stray comma, nor a longer form of a phrase that is listed already."""
    if len(word) > 1 and any(
        unicodedata.category(own)[0] == "P" and own not in "_…" for own in word
    ):
        return False
    return not any(
        own in word if not own.isascii() else f" {own} " in f" {word} " for own in chosen
    )
