"""Evidence from a text's words.

It is worked out from the counts of just the words at hand, so there is no table of the whole
vocabulary to rebuild when one message is learned.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from pusu.core.batch import Batch, Row
from pusu.core.records import record
from pusu.core.stats import TokenCounts
from pusu.core.stats.vocabulary import Vocabulary, row_totals
from pusu.core.terms.base import Term, finite_or_zero, log_smoothed
from pusu.core.text import Bag, TokenSource, token_chunks, units_of
from pusu.kernels.arrays import Array, Floats, Indices, Keys


@record()
class Words(Term):
    """Evidence from tokens. An unknown token is left out, and so is a text with none."""

    decisive: ClassVar[float] = 10.0  # for `TokenTable`

    source: TokenSource
    counts: TokenCounts

    @property
    def parts(self) -> Sequence[str]:
        return (self.source.name,)

    def is_among(self, unknown: frozenset[str]) -> bool:
        """Return whether the text is not known. It then gives no evidence, though a blank may."""
        return self.source.is_text and self.source.name in unknown

    @abstractmethod
    def token_evidence(self, keys: Keys) -> Floats:
        """Return what each token adds to a usual text, as keys by classes."""

    def word_evidence(self, words: Vocabulary) -> Floats:
        """Return `token_evidence`, plus what each word's character n-grams add to it."""
        return self.token_evidence(words.keys)

    def score_bag(self, bag: Bag) -> Floats:
        """Return the texts' evidence, as rows by classes."""
        return bag.times(self.token_evidence(bag.keys))

    def length_evidence(self, bag: Bag) -> Floats:
        """Return what each row's length, or its being blank, adds to it."""
        return np.zeros((bag.rows, len(self.counts.totals)))

    def occurrence_evidence(self, bag: Bag, places: Indices, rows: Indices) -> Floats:
        """Return what each word or phrase adds to its row, given their places in the bag."""
        return self.token_evidence(bag.keys).take(bag.ids[places], 0) * bag.amounts[places, None]

    def by_word(self, bag: Bag) -> tuple[Indices, Array, Floats]:
        """Return the row, the spelling and the evidence of each text's distinct words, by row."""
        assert bag.spellings is not None
        places = np.flatnonzero(units_of(bag.keys).take(bag.ids))
        rows = np.repeat(np.arange(bag.rows), np.diff(np.searchsorted(places, bag.starts)))
        ids, evidence = bag.ids[places], self.occurrence_evidence(bag, places, rows)
        _, first, repeats = np.unique(rows * len(bag.keys) + ids, True, return_counts=True)
        spellings = bag.spellings.take(ids[first])
        return rows[first], spellings, evidence.take(first, 0) * repeats[:, None]

    def evidence(self, batch: Batch, exact: bool = False) -> Floats:
        if self.is_among(batch.unknown):
            return np.zeros((batch.rows, 1, len(self.counts.totals)))
        chunks = token_chunks(self.source, batch, len(self.counts.totals))
        scores = [self.score_bag(self.source.bag(batch[rows])) for rows in chunks]
        return np.concatenate(scores)[:, None, :]

    def add_row(self, row: Row, scores: Floats, unknown: frozenset[str]) -> None:
        if not self.is_among(unknown):
            scores += self.score_bag(self.source.bag(self.source.batch_of(row)))

    def chunk_rows(self, batch: Batch) -> int:
        return -(-batch.rows // len(token_chunks(self.source, batch, len(self.counts.totals))))


@record("word_counts")
class WordCounts(Words):
    """Each word is drawn from its class's distribution over the vocabulary."""

    alpha: float

    def token_evidence(self, keys: Keys) -> Floats:
        counts, size = self.counts.counts_of(keys), self.counts.distinct
        logs = log_smoothed(counts, self.alpha, self.counts.totals + self.alpha * size, size)
        logs[row_totals(counts) == 0] = 0
        return logs


@record("word_presence")
class WordPresence(Words):
    """Each word of the vocabulary is present or absent."""

    alpha: float

    def logs(self, counts: Floats) -> tuple[Floats, Floats]:
        """Return the log probabilities of being present and of being absent."""
        documents = self.counts.documents
        totals, rest = documents + 2 * self.alpha, documents - counts
        rest[rest < 1e-11 * documents] = 0
        return log_smoothed(counts, self.alpha, totals, 2), log_smoothed(
            rest, self.alpha, totals, 2
        )

    @cached_property
    def _all_absent(self) -> tuple[Floats, Floats]:
        """The log of every word's absence but those that cannot be absent, and their number."""
        spectrum = self.counts.spectrum
        assert spectrum is not None
        tokens = np.vstack([spectrum.tokens, self.counts.distinct - spectrum.tokens.sum(axis=0)])
        _, absent = self.logs(np.append(spectrum.counts, 0)[:, None] * (tokens > 0))
        return (tokens * finite_or_zero(absent)).sum(0), (tokens * np.isinf(absent)).sum(0)

    def token_evidence(self, keys: Keys) -> Floats:
        counts = self.counts.counts_of(keys)
        present, absent = self.logs(counts)
        return np.where(row_totals(counts)[:, None] > 0, present - finite_or_zero(absent), 0)

    def score_bag(self, bag: Bag) -> Floats:
        offset, required = self._all_absent
        scores = super().score_bag(bag) + offset
        if required.any():
            _, absent = self.logs(self.counts.counts_of(bag.keys))
            scores[bag.times(np.isinf(absent)) < required] = -np.inf
        scores[~bag.filled] = 0
        return scores
