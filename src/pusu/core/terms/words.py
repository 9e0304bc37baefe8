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
from pusu.core.stats.base import ROUNDING
from pusu.core.terms.base import Term, finite_or_zero, log_smoothed
from pusu.core.text import Bag, Pairs, Text, TokenSource, token_chunks, units_of
from pusu.core.text.characters import ROLES, normalize_one
from pusu.kernels import loops
from pusu.kernels.arrays import Array, Floats, Indices, Keys
from pusu.kernels.twins.pairs import TextPlan, TextScorer

_LEAST_PLAIN_ALPHA = 1e-100  # a count over less might overflow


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

    def word_evidence(self, keys: Keys, spellings: Array) -> Floats:
        """Return `token_evidence`, plus what each word's character n-grams add to it."""
        return self.token_evidence(keys)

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
        ids = bag.ids[places]
        evidence = self.occurrence_evidence(bag, places, rows)
        cells = rows * len(bag.keys) + ids
        _, first, repeats = np.unique(cells, return_index=True, return_counts=True)
        spellings = bag.spellings.take(ids[first])
        return rows[first], spellings, evidence.take(first, 0) * repeats[:, None]

    def evidence(self, batch: Batch, exact: bool = False) -> Floats:
        if self.is_among(batch.unknown):
            return np.zeros((batch.rows, 1, len(self.counts.totals)))
        chunks = token_chunks(self.source, batch, len(self.counts.totals))
        scores = [self.score_bag(self.source.bag(batch[rows])) for rows in chunks]
        return np.concatenate(scores)[:, None, :]

    def add_row(self, row: Row, scores: Floats, unknown: frozenset[str]) -> None:
        if self.is_among(unknown):
            return
        if self._quick_scorer is None:
            scores += self.score_bag(self.source.bag(self.source.batch_of(row)))
        else:
            text = (row[self.source.name] or "").encode(errors="replace")
            self._quick_scorer(normalize_one(text), len(text), scores)

    def text_plan(self) -> TextPlan | None:
        """Describe `score_bag` to the kernel that scores one text, if that can follow it."""
        return None

    def plain_plan(self, scales: Floats) -> TextPlan:
        """Return the plan for a text's sum of log(1 + count * scale), for terms to add to."""
        assert isinstance(self.source, Text)
        zeros = np.zeros(len(scales))
        return TextPlan(
            cutting=self.source.tokenizer.cutting,
            roles=ROLES,
            runs=[(run.keys, run.counts) for run in self.counts.runs],
            scales=scales,
            weights=np.ones((4, 1)),
            bands=np.zeros(0),
            unit=1.0,
            residuals=(np.zeros(0, np.uint64), Pairs.of_dense(np.zeros((0, len(scales))))),
            fitted=np.ones(len(scales), bool),
            damped=False,
            per_known=zeros,
            edges=np.zeros(0),
            by_length=zeros[None],
            bounds=(-2.0, -1.0),
            unfamiliar=zeros,
            blank=zeros,
        )

    @cached_property
    def _quick_scorer(self) -> TextScorer | None:
        if not isinstance(self.source, Text) or self.source.tokenizer.tags:
            return None
        plan = self.text_plan()
        return None if plan is None else loops.text_scorer(plan)

    def chunk_rows(self, batch: Batch) -> int:
        return -(-batch.rows // len(token_chunks(self.source, batch, len(self.counts.totals))))


@record("word_counts")
class WordCounts(Words):
    """Each word is drawn from its class's distribution over the vocabulary."""

    alpha: float

    def token_evidence(self, keys: Keys) -> Floats:
        counts = self.counts.pairs_of(keys)
        size = self.counts.distinct
        totals = self.counts.totals + self.alpha * size
        logs = log_smoothed(counts.dense(), self.alpha, totals, size)
        logs[counts.sizes == 0] = 0
        return logs

    def text_plan(self) -> TextPlan | None:
        """log((count + alpha) / total) = log(1 + count / alpha) + log(alpha / total)"""
        if self.alpha < _LEAST_PLAIN_ALPHA or not self.counts.distinct:
            return None
        totals = self.counts.totals + self.alpha * self.counts.distinct
        plan = self.plain_plan(np.full(len(totals), 1 / self.alpha))
        return plan._replace(per_known=np.log(self.alpha / totals))


@record("word_presence")
class WordPresence(Words):
    """Each word of the vocabulary is present or absent."""

    alpha: float

    def logs(self, counts: Floats) -> tuple[Floats, Floats]:
        """Return the log probabilities of being present and of being absent."""
        documents = self.counts.documents
        totals = documents + 2 * self.alpha
        rest = documents - counts
        rest[rest < ROUNDING * documents] = 0
        present = log_smoothed(counts, self.alpha, totals, 2)
        absent = log_smoothed(rest, self.alpha, totals, 2)
        return present, absent

    @cached_property
    def _all_absent(self) -> tuple[Floats, Floats]:
        """The log probability that all words are absent, and how many words cannot be absent.

        Those are left out of the log, which they would make minus infinity. Both are by class.
        """
        spectrum = self.counts.spectrum
        assert spectrum is not None
        tokens = np.vstack([spectrum.tokens, self.counts.distinct - spectrum.tokens.sum(axis=0)])
        _, absent = self.logs(np.append(spectrum.counts, 0)[:, None] * (tokens > 0))
        return (tokens * finite_or_zero(absent)).sum(0), (tokens * np.isinf(absent)).sum(0)

    def token_evidence(self, keys: Keys) -> Floats:
        counts = self.counts.pairs_of(keys)
        present, absent = self.logs(counts.dense())
        return np.where(counts.sizes[:, None] > 0, present - finite_or_zero(absent), 0)

    def score_bag(self, bag: Bag) -> Floats:
        offset, required = self._all_absent
        scores = super().score_bag(bag) + offset
        if required.any():
            _, absent = self.logs(self.counts.counts_of(bag.keys))
            scores[bag.times(np.isinf(absent)) < required] = -np.inf
        scores[~bag.filled] = 0
        return scores
