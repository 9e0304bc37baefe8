"""Text, as counts of its tokens."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar, Self

import numpy as np

from pusu.arrays import Floats, Indices, divide_or_zero, take_or_zero
from pusu.batch import Batch, Labels
from pusu.families.base import Distribution, Family, Working, alpha_at, fractions
from pusu.families.multinomial import powers
from pusu.records import record
from pusu.schema import Label, Schema
from pusu.settings import Settings
from pusu.stats import TokenCounts
from pusu.terms import WeightedWords, WordCorrection, WordCounts, WordPresence, Words
from pusu.terms.weighted_words import pseudo_counts
from pusu.text import WORD_SET, WORDS, Text, Tokenizer, TokenSource


@record
class Tokens(Family):
    source: TokenSource

    def summarize(self, batch: Batch, labels: Labels) -> TokenCounts:
        return TokenCounts.of(self.source, batch, labels)

    def notices(self, stats: TokenCounts, classes: Sequence[Label]) -> list[str]:
        if not stats.floor:
            return []
        return [
            f"The vocabulary of {self.source.name!r} reached its limit of {stats.room:,} tokens, "
            f"so those with a count of {stats.floor:g} or less were pruned."
        ]


@record
class MultinomialWords(Tokens, Distribution):
    label: ClassVar[str] = "multinomial"
    kind: ClassVar[str] = "text"
    alone: ClassVar[bool] = True
    tokenizer: ClassVar[Tokenizer] = WORDS

    alpha: float

    @classmethod
    def of(cls, names: Sequence[str], schema: Schema, settings: Settings) -> Self:
        alpha = alpha_at(settings.alpha_for(names, schema.names), 0)
        return cls(names, Text(names[0], cls.tokenizer), alpha)

    def estimate(self, stats: TokenCounts) -> Words:
        return WordCounts(self.source, stats, self.alpha)

    def working(self, stats: TokenCounts, part: int, value: tuple[Floats, int]) -> list[Working]:
        """`value` is one word's counts by class, and how often the text holds it."""
        counts, times = value
        return powers(fractions(counts, stats.totals, self.alpha, stats.distinct), times)


@record
class BernoulliWords(MultinomialWords):
    label: ClassVar[str] = "bernoulli"
    tokenizer: ClassVar[Tokenizer] = WORD_SET

    def summarize(self, batch: Batch, labels: Labels) -> TokenCounts:
        return TokenCounts.of(self.source, batch, labels, spectrum=True)

    def estimate(self, stats: TokenCounts) -> Words:
        return WordPresence(self.source, stats, self.alpha)

    def working(self, stats: TokenCounts, part: int, value: tuple[Floats, int]) -> list[Working]:
        counts, times = value
        counts = counts if times else stats.documents - counts
        return fractions(counts, stats.documents, self.alpha, 2)


@record
class WeightedTokens(Tokens):
    """The tuned model's words and phrases."""

    weights: Floats
    unit: float
    correction: WordCorrection | None = None
    # Of each class's average text when the weights were fitted, or 0. It stays fixed, or one huge
    # message would shift the evidence of every word.
    lengths: Floats | None = None

    def weighted(self, weights: Floats, stats: TokenCounts) -> Self:
        lengths = divide_or_zero(stats.totals, stats.documents)
        return replace(self, weights=weights, correction=None, lengths=lengths)

    def expected_totals(self, stats: TokenCounts) -> Floats:
        if self.lengths is None:
            return stats.totals
        return np.where(self.lengths > 0, self.lengths * stats.documents, stats.totals)

    def estimate(self, stats: TokenCounts) -> Words:
        pseudo = pseudo_counts(self.expected_totals(stats))
        return WeightedWords(self.source, stats, self.weights, self.unit, pseudo, self.correction)

    def take_classes(self, sources: Indices) -> Self:
        return replace(
            self,
            correction=self.correction and self.correction.take_classes(sources),
            lengths=None if self.lengths is None else take_or_zero(self.lengths, sources, 0),
        )
