"""What a tuned model keeps of a text besides its counts, so that it can learn on."""

from __future__ import annotations

from dataclasses import replace
from typing import Self

import numpy as np

from pusu.core.batch import Batch, Labels
from pusu.core.family import Tokens, Variances
from pusu.core.records import record
from pusu.core.stats import TokenCounts
from pusu.core.stats.base import ROUNDING
from pusu.core.text import TokenSource
from pusu.kernels.arrays import Floats, Indices, divide_or_zero, take_or_zero
from pusu.tuned.ceiling import Ceiling
from pusu.tuned.constants import constants
from pusu.tuned.text.term import TOKEN_KINDS, Residuals, TextProfile, WeightedWords, pseudo_counts

LEAST_SPELLED = 3  # a token of fewer texts is saved without its spelling


@record("size_bias")
class SizeBias:
    """The evidence that a class gets from the average text by its size alone.

    A small class has met few of a text's tokens, and so gets less. The fitted offsets make up for
    that only at the sizes of training.
    """

    rates: Floats  # of some typical tokens, as shares of all tokens
    weights: Floats  # of all the tokens that each stands for, in the average text
    at_fit: Floats  # by class, less its mean; 0 for a class that came later

    @classmethod
    def none(cls, classes: int) -> SizeBias:
        return cls(np.zeros(0), np.zeros(0), np.zeros(classes))

    def expected(self, totals: Floats, pseudo: Floats) -> Floats:
        """Return the bias of classes with so many tokens, if their counts are Poisson."""
        means = np.outer(self.rates, totals)
        met = -np.expm1(-means)  # P(count > 0)
        count_if_met = divide_or_zero(means, met)
        return self.weights @ (met * np.log1p(divide_or_zero(count_if_met, pseudo)))

    def shift(self, totals: Floats, pseudo: Floats) -> Floats:
        """Return what undoes the change in each class's bias since the fit."""
        change = self.expected(totals, pseudo) - self.at_fit
        return change.mean() - change


@record("weighted_tokens")
class WeightedTokens(Tokens):
    """A text's words and phrases, and its character n-grams if its source cuts them."""

    weights: Floats  # as in `WeightedWords`, like the next two
    bands: Floats
    unit: float
    smoothing: float
    # Of each class's average text when the weights were fitted, or 0. It stays fixed, or one huge
    # message would shift the evidence of every word.
    lengths: Floats
    residuals: Residuals
    size_bias: SizeBias
    profile: TextProfile
    ceiling_part: float  # of the bound for a class of one row, which the texts share

    @classmethod
    def unweighted(cls, source: TokenSource, unit: float, classes: int, texts: int) -> Self:
        """Return a family that counts but says nothing, as one of so many `texts` of a model."""
        return cls(
            names=(source.name,),
            source=source,
            weights=np.zeros((TOKEN_KINDS, len(constants().text.bands) + 1)),
            bands=np.array(constants().text.bands),
            unit=unit,
            smoothing=constants().text.smoothing,
            lengths=np.zeros(classes),
            residuals=Residuals.none(classes),
            size_bias=SizeBias.none(classes),
            profile=TextProfile.none(classes),
            ceiling_part=1 / texts,
        )

    def summarize(self, batch: Batch, labels: Labels) -> TokenCounts:
        counts = super().summarize(batch, labels)
        if self.source.is_text:
            return replace(counts, least_spelled=LEAST_SPELLED)
        return counts

    def expected_totals(self, stats: TokenCounts) -> Floats:
        """Return each class's number of tokens, had its texts kept their length."""
        return np.where(self.lengths > 0, self.lengths * stats.documents, stats.totals)

    def estimate(self, stats: TokenCounts) -> WeightedWords:
        totals = self.expected_totals(stats)
        pseudo = pseudo_counts(totals, self.smoothing)
        return WeightedWords(
            source=self.source,
            counts=stats,
            weights=self.weights,
            bands=self.bands,
            unit=self.unit,
            pseudo=pseudo,
            residuals=self.residuals,
            size_shift=self.size_bias.shift(totals * self.unit, pseudo),
            profile=self.profile,
            ceiling=Ceiling.of(stats.documents * self.unit, self.ceiling_part),
        )

    def variances(self, stats: TokenCounts, term: WeightedWords) -> Variances:
        return term.variances

    def after_forgetting(self, stats: TokenCounts) -> Self:
        """Fade the residuals of the tokens that have lost rows which they were fitted on."""
        totals = stats.totals_of(self.residuals.keys)
        shrunk = totals < self.residuals.totals * (1 - ROUNDING)
        if not shrunk.any():
            return self
        shares = np.where(shrunk, divide_or_zero(totals, self.residuals.totals), 1)
        residuals = replace(
            self.residuals,
            table=self.residuals.table.scaled(shares ** constants().text.fading_power),
            totals=self.residuals.totals * shares,
        )
        return replace(self, residuals=residuals.take(np.flatnonzero(shares > 0)))

    def take_classes(self, sources: Indices) -> Self:
        at_fit = take_or_zero(self.size_bias.at_fit, sources, 0)
        return replace(
            self,
            lengths=take_or_zero(self.lengths, sources, 0),
            residuals=self.residuals.take_classes(sources),
            size_bias=replace(self.size_bias, at_fit=at_fit),
            profile=self.profile.take_classes(sources),
        )
