"""Finishing a text's family: its weights, and what a blank or unfamiliar text says."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.terms.weighted_words import TextProfile, familiarity
from pusu.kernels.arrays import Floats, divide_or_zero, softmax, sums_at
from pusu.tuned.examples import Examples
from pusu.tuned.tokens import CountedText, LeftOutText, WeightedTokens

# Evidence fades out between these fractions of a low quantile of the share of known tokens.
_LOW_QUANTILE, _FADING = 0.05, (0.5, 0.8)
_PRIOR_ROWS = 4.0  # that draw blank and unfamiliar texts towards saying nothing


def weighted_text(
    text: CountedText,
    left_out: LeftOutText,
    weights: Floats,
    others: Floats,
    examples: Examples,
) -> WeightedTokens:
    """Return the family with the fitted weights applied. The correction is added later.

    `others` is the examples' scores without this text, as classes by rows.
    """
    shares, filled = left_out.known_shares, left_out.filled
    low = np.quantile(shares[filled], _LOW_QUANTILE) if filled.any() else 0.0
    bounds = low * np.array(_FADING) + [0, 1e-9]
    everyone = examples.balanced_weights
    prior = everyone * (_PRIOR_ROWS / everyone.sum())
    neutral, unfamiliar, blank = (
        _calibrating_shift(others.T, prior + everyone * chosen, examples)
        for chosen in (0, filled * (1 - familiarity(shares, bounds)), ~filled)
    )
    # A group that had no token in the sample may get some from an update.
    weights, tested = weights.copy(), left_out.evidence[:-1].any(axis=(1, 2))
    weights[:-1][~tested] = weights[:-1].sum() / max(tested.sum(), 1)
    by_length = weights[-1] * left_out.by_length
    profile = TextProfile(
        left_out.edges, by_length, neutral, bounds, unfamiliar - neutral, blank - neutral
    )
    lengths = divide_or_zero(text.counts.totals, text.counts.documents)
    return replace(text.family, weights=weights, correction=None, lengths=lengths, profile=profile)


def _calibrating_shift(scores: Floats, weights: Floats, examples: Examples) -> Floats:
    """Return what to add to the scores so that each class is stated as often as it occurs."""
    observed, shift = sums_at(examples.codes, weights, examples.classes), np.zeros(examples.classes)
    for _ in range(30):  # iterative proportional fitting
        ratios = divide_or_zero(observed, weights @ softmax(scores + shift))
        step = np.log(np.where(ratios > 0, ratios, 1))
        shift += step
        if np.abs(step).max() < 1e-3:
            break
    return shift
