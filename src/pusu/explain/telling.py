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
from pusu.kernels.arrays import Floats


class TopToken(NamedTuple):
    word: str
    odds: float  # its factor on the class's odds in a usual text
    rate: float  # how often it occurs in the average text of the class


def telling_words(fitted: Fitted, most: int = 10) -> dict[str, list[list[TopToken]]]:
    """Return, for each text column and each class, words that are both strong and frequent."""
    baseline = log_baseline(fitted)
    return {
        table.name: [_for_class(table.tokens, baseline, at, most) for at in range(len(baseline))]
        for table in tabulations_of(fitted)
        if table.tokens is not None and np.isfinite(baseline).sum() > 1
    }


def _for_class(tokens: TokenTable, baseline: Floats, code: int, most: int) -> list[TopToken]:
    log_odds = class_log_odds(tokens.evidence, baseline, code)
    merit = np.minimum(log_odds, tokens.decisive) * tokens.rates[:, code] ** 0.25
    best: dict[str, int] = {}
    for at in np.argsort(-merit, kind="stable")[: min(20 * most, (merit > 0).sum())].tolist():
        word = tokens.spelling(at)
        if len(best) < most and (not tokens.is_text or _adds_to(best, word)):
            best[word] = at
    odds = np.where(log_odds > 600, np.inf, np.exp(np.minimum(log_odds, 600)))
    rates = tokens.rates[:, code]
    return [TopToken(word, float(odds[at]), float(rates[at])) for word, at in best.items()]


def _adds_to(chosen: Collection[str], word: str) -> bool:
    """Return False for a word with a stray comma, or a longer form of a listed phrase."""
    if len(word) > 1 and any(unicodedata.category(c)[0] == "P" and c not in "_…" for c in word):
        return False
    return not any(
        f" {listed} " in f" {word} " if listed.isascii() else listed in word for listed in chosen
    )
