"""The words that speak most for each class."""

from __future__ import annotations

import unicodedata
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from pusu.core.fitted import Fitted
from pusu.core.terms import TokenTable
from pusu.explain.evidence import class_log_odds, log_baseline
from pusu.explain.profiles import tabulations_of
from pusu.kernels.arrays import Flags, Floats, divide_or_zero

_LEAST_LOG_ODDS = 0.02  # of a word that the model makes any use of
# A word is a class's own if it is this many times as common there as in the other classes,
_COMMONER = 1.3
_DEVIATIONS = 3  # and by this many standard deviations;
_FAR_COMMONER = 3  # or, however few its rows, this many times.


class TopToken(NamedTuple):
    word: str
    odds: float  # its factor on the class's odds in a usual text
    rate: float  # how often it occurs in the average text of the class


def telling_words(fitted: Fitted, most: int = 10) -> dict[str, list[list[TopToken]]]:
    """Return, for each text column and each class, words that are both strong and frequent."""
    baseline = log_baseline(fitted)
    if np.isfinite(baseline).sum() < 2:
        return {}
    weights = fitted.summary.weights
    rows = weights * fitted.summary.rows / weights.sum()
    return {
        table.name: [
            _of_class(table.tokens, baseline, rows, code, most) for code in range(len(rows))
        ]
        for table in tabulations_of(fitted)
        if table.tokens is not None
    }


def _of_class(
    tokens: TokenTable, baseline: Floats, rows: Floats, code: int, most: int
) -> list[TopToken]:
    log_odds = class_log_odds(tokens.evidence, baseline, code)
    rates = tokens.rates[:, code]
    candidates = np.flatnonzero((log_odds > _LEAST_LOG_ODDS) & _is_own(tokens, rows, code))
    merit = np.minimum(log_odds[candidates], tokens.decisive) * rates[candidates] ** 0.25

    chosen: dict[str, TopToken] = {}
    for at in candidates[np.argsort(-merit, kind="stable")[: 20 * most]].tolist():
        word = tokens.spelling(at)
        if not tokens.is_text or _adds_to(chosen, word):
            odds = np.inf if log_odds[at] > 600 else np.exp(log_odds[at])
            chosen[word] = TopToken(word, float(odds), float(rates[at]))
        if len(chosen) == most:
            break
    return list(chosen.values())


def _is_own(tokens: TokenTable, rows: Floats, code: int) -> Flags:
    """Flag the tokens that are commoner in a class than in the others.

    Evidence alone does not tell. A word that nearly every text has may carry a class's offset, and
    its rate would then put it first.
    """
    other_rows = np.where(np.arange(len(rows)) == code, 0, rows)
    own = tokens.rates[:, code]
    others = tokens.rates @ other_rows / other_rows.sum()
    # In a class of long texts, every word is commoner.
    expected = others * max(divide_or_zero(own.sum(), others.sum()), 1)
    if not tokens.is_text:
        return own > others * divide_or_zero(own.sum(), others.sum())
    is_sure = (own - expected) * rows[code] >= _DEVIATIONS * np.sqrt(expected * rows[code])
    return (own > _FAR_COMMONER * expected) | ((own > _COMMONER * expected) & is_sure)


def _adds_to(chosen: Collection[str], word: str) -> bool:
    """Return False for a word with a stray comma, or a longer form of a listed phrase."""
    has_mark = any(unicodedata.category(c)[0] == "P" and c not in "_…" for c in word)
    if has_mark and len(word) > 1:
        return False
    return not any(_holds(word, listed) for listed in chosen)


def _holds(phrase: str, word: str) -> bool:
    if word.isascii():
        return f" {word} " in f" {phrase} "
    return word in phrase  # Chinese has no spaces
