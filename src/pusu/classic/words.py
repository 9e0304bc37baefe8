"""Text, as counts of its tokens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Self

from pusu.classic.distribution import DerivationStep, Distribution, alpha_at, fractions
from pusu.classic.multinomial import powers
from pusu.core.batch import Batch, Labels
from pusu.core.family import Tokens
from pusu.core.records import record
from pusu.core.schema import Schema
from pusu.core.settings import Settings
from pusu.core.stats import TokenCounts
from pusu.core.terms import WordCounts, WordPresence, Words
from pusu.core.text import WORD_SET, WORDS, Text, Tokenizer
from pusu.kernels.arrays import Floats


@record("multinomial_words")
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

    def working(
        self, stats: TokenCounts, part: int, value: tuple[Floats, int]
    ) -> list[DerivationStep]:
        """`value` is one word's counts by class, and how often the text holds it."""
        counts, times = value
        return powers(fractions(counts, stats.totals, self.alpha, stats.distinct), times)


@record("bernoulli_words")
class BernoulliWords(MultinomialWords):
    label: ClassVar[str] = "bernoulli"
    tokenizer: ClassVar[Tokenizer] = WORD_SET

    def summarize(self, batch: Batch, labels: Labels) -> TokenCounts:
        return TokenCounts.of(self.source, batch, labels, spectrum=True)

    def estimate(self, stats: TokenCounts) -> Words:
        return WordPresence(self.source, stats, self.alpha)

    def working(
        self, stats: TokenCounts, part: int, value: tuple[Floats, int]
    ) -> list[DerivationStep]:
        counts, times = value
        counts = counts if times else stats.documents - counts
        return fractions(counts, stats.documents, self.alpha, 2)
