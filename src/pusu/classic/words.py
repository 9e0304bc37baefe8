"""Text, as counts of its tokens."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from pusu.classic.distribution import (
    UNSEEN,
    DerivationStep,
    Distribution,
    Estimates,
    Factor,
    alpha_at,
    alpha_of,
    fractions,
    log_count_variance,
)
from pusu.classic.multinomial import powers
from pusu.core.batch import Batch, Labels
from pusu.core.family import Tokens, Variances
from pusu.core.records import record
from pusu.core.schema import Schema
from pusu.core.settings import Settings
from pusu.core.stats import TokenCounts
from pusu.core.terms import WordCounts, WordPresence, Words
from pusu.core.text import TAGS, WORD_SET, WORDS, Bag, Text, Tokenizer
from pusu.kernels.arrays import Array, Flags, Floats, Indices, Keys

_MOST_WORDS = 30  # of a text that are written out, and likewise of the words that it lacks


class _Listed(NamedTuple):
    """Words to write out."""

    keys: Keys
    counts: Floats  # words by classes
    spellings: Array

    @classmethod
    def of(cls, stats: TokenCounts, places: Indices) -> _Listed:
        """List the words at these places in the vocabulary, which spells them all."""
        words = stats.vocabulary.take(places)
        return cls(words.keys, words.counts.dense(), words.spellings)

    def take(self, places: Indices) -> _Listed:
        return _Listed(self.keys[places], self.counts[places], self.spellings[places])


@record("multinomial_words")
class MultinomialWords(Tokens, Distribution):
    label: ClassVar[str] = "multinomial"
    kind: ClassVar[str] = "text"
    alone: ClassVar[bool] = True
    tokenizer: ClassVar[Tokenizer] = WORDS
    rest_relation: ClassVar[str] = "has"  # of a text to the words that are not written out

    alpha: float

    @classmethod
    def of(cls, names: Sequence[str], schema: Schema, settings: Settings) -> Self:
        alpha = alpha_at(alpha_of(names, schema, settings), 0)
        tokenizer = TAGS if schema.column(names[0]).kind == "tags" else cls.tokenizer
        return cls(names, Text(names[0], tokenizer), alpha)

    def estimate(self, stats: TokenCounts) -> Words:
        return WordCounts(self.source, stats, self.alpha)

    def variances(self, stats: TokenCounts, term: Words) -> Variances:
        def of_rows(batch: Batch) -> Floats:
            bag = self.source.bag(batch)
            counts = stats.pairs_of(bag.keys)
            return self._bag_variances(stats, bag, counts.dense(), counts.sizes > 0)

        return of_rows

    def _bag_variances(self, stats: TokenCounts, bag: Bag, counts: Floats, known: Flags) -> Floats:
        """Σ times² / count - (Σ times)² / total, over the known words, with smoothed counts."""
        of_words = log_count_variance(counts + self.alpha) * known[:, None]
        of_totals = log_count_variance(stats.totals + self.alpha * stats.distinct)
        return bag.squared().times(of_words) - bag.sums(known)[:, None] ** 2 * of_totals

    def working(
        self, stats: TokenCounts, part: int, value: tuple[Floats, int]
    ) -> list[DerivationStep]:
        """Write out a word's factor, given its counts by class and how often the text holds it."""
        counts, times = value
        return powers(fractions(counts, stats.totals, self.alpha, stats.distinct), times)

    def _logs(self, term: Any, words: _Listed, times: Indices) -> Floats:
        """Return the log factor of a text that holds each word so many times, by class."""
        return term.token_evidence(words.keys) * times[:, None]

    def _words_of(self, stats: TokenCounts, bag: Bag) -> tuple[_Listed, Indices]:
        """Return one text's distinct words, and how often it holds each."""
        assert bag.spellings is not None
        words = _Listed(bag.keys, stats.counts_of(bag.keys), bag.spellings)
        return words, np.bincount(bag.ids, minlength=len(words.keys))

    def _lacked(self, stats: TokenCounts, bag: Bag) -> Indices:
        """Return the vocabulary's positions of the words whose absence from a text is a factor."""
        return np.zeros(0, np.int64)

    def estimates(self, stats: TokenCounts, part: int) -> Estimates:
        vocabulary = stats.vocabulary
        words = _Listed.of(stats, np.lexsort((vocabulary.spellings, -vocabulary.totals)))
        once = np.ones(len(words.keys), np.int64)
        shares = np.exp(self._logs(self.estimate(stats), words, once))
        spellings = list(map(self.source.spelling, words.spellings))
        return Estimates(
            spellings, shares, lambda at: self.working(stats, 0, (words.counts[at], 1))
        )

    def log_likelihood(self, stats: TokenCounts, term: Any, part: int, row: Batch) -> Floats | None:
        words, times = self._words_of(stats, self.source.bag(row, spell=True))
        seen = len(times) and words.counts.any(axis=1).all()
        return self._logs(term, words, times).sum(axis=0) if seen else None

    def factors(self, stats: TokenCounts, term: Any, row: Batch) -> Iterator[Factor]:
        name = self.source.name
        bag = self.source.bag(row, spell=True)
        held, times = self._words_of(stats, bag)
        if not len(times):
            yield Factor(name, None, left_out="the text has no words")
            return
        first = np.arange(min(len(times), _MOST_WORDS))
        lacked = self._lacked(stats, bag)
        written = list(self._word_factors(stats, term, held.take(first), times[first]))
        if 0 < len(lacked) <= _MOST_WORDS:
            absent = _Listed.of(stats, lacked)
            absent = absent.take(np.argsort(absent.spellings))
            written += self._word_factors(stats, term, absent, np.zeros_like(lacked))
        yield from written
        if rest := len(times) + len(lacked) - len(written):
            so_far = np.sum([word.logs for word in written if word.logs is not None], axis=0)
            logs = np.where(np.isneginf(so_far), 0, term.score_bag(bag)[0] - np.nan_to_num(so_far))
            working = [DerivationStep("their product")] * len(logs)
            yield Factor(name, f"{rest:,} other words", logs, working, relation=self.rest_relation)

    def _word_factors(
        self, stats: TokenCounts, term: Any, words: _Listed, times: Indices
    ) -> Iterator[Factor]:
        for at, logs in enumerate(self._logs(term, words, times)):
            word = f'"{self.source.spelling(words.spellings[at])}"'
            factor = Factor(self.source.name, word, relation="has" if times[at] else "lacks")
            if words.counts[at].any():
                working = self.working(stats, 0, (words.counts[at], times[at]))
                yield factor._replace(logs=logs, working=working)
            else:
                yield factor._replace(left_out=UNSEEN)


@record("bernoulli_words")
class BernoulliWords(MultinomialWords):
    label: ClassVar[str] = "bernoulli"
    tokenizer: ClassVar[Tokenizer] = WORD_SET
    rest_relation: ClassVar[str] = "has or lacks"

    def summarize(self, batch: Batch, labels: Labels) -> TokenCounts:
        return TokenCounts.of(self.source, batch, labels, spectrum=True)

    def estimate(self, stats: TokenCounts) -> Words:
        return WordPresence(self.source, stats, self.alpha)

    def _bag_variances(self, stats: TokenCounts, bag: Bag, counts: Floats, known: Flags) -> Floats:
        """Those of every word's absence, but of its presence where the text has it."""
        of_total = log_count_variance(stats.documents + 2 * self.alpha)

        def of_share(counts: Floats) -> Floats:
            return log_count_variance(counts + self.alpha) - of_total

        spectrum = stats.spectrum
        assert spectrum is not None
        unmet = stats.distinct - spectrum.tokens.sum(axis=0)
        all_absent = (spectrum.tokens * of_share(stats.documents - spectrum.counts[:, None])).sum(0)
        all_absent += unmet * of_share(stats.documents)
        if_present = (of_share(counts) - of_share(stats.documents - counts)) * known[:, None]
        return (all_absent + bag.times(if_present)) * bag.filled[:, None]

    def working(
        self, stats: TokenCounts, part: int, value: tuple[Floats, int]
    ) -> list[DerivationStep]:
        counts, times = value
        counts = counts if times else stats.documents - counts
        return fractions(counts, stats.documents, self.alpha, 2)

    def _logs(self, term: WordPresence, words: _Listed, times: Indices) -> Floats:
        return np.where(times[:, None], *term.logs(words.counts))

    def _lacked(self, stats: TokenCounts, bag: Bag) -> Indices:
        return np.flatnonzero(~np.isin(stats.vocabulary.keys, bag.keys))
