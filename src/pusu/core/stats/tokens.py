"""Counts of a text column's tokens."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

import numpy as np

from pusu.core import limits
from pusu.core.batch import Batch, Labels
from pusu.core.records import record
from pusu.core.stats.base import Stats, less, pruning_floor, room_for
from pusu.core.stats.vocabulary import Vocabulary, find_keys, row_totals
from pusu.core.text import TokenSource, token_chunks
from pusu.kernels import fold_threads, sum_by_class
from pusu.kernels.arrays import Floats, Indices, Keys, take_or_zero


@record("spectrum")
class Spectrum:
    """How many tokens have each count in each class: enough to sum over the absent ones."""

    counts: Floats  # distinct, and above zero
    tokens: Floats  # counts by classes

    def changed(self, before: Floats, after: Floats) -> Spectrum:
        """Return the spectrum once some tokens' counts have gone from `before` to `after`."""
        counts = np.unique(np.concatenate([self.counts, before[before > 0], after[after > 0]]))
        tokens = np.zeros((len(counts), after.shape[1]))
        tokens[np.searchsorted(counts, self.counts)] = self.tokens
        for table, sign in ((before, -1), (after, 1)):
            rows, classes = np.nonzero(table)
            np.add.at(tokens, (np.searchsorted(counts, table[rows, classes]), classes), sign)
        kept = tokens.any(axis=1)
        return Spectrum(counts[kept], tokens[kept])

    @classmethod
    def of(cls, counts: Floats) -> Spectrum:
        return cls(np.zeros(0), counts[:0]).changed(counts[:0], counts)


@record("token_counts")
class TokenCounts(Stats):
    """Counts by token and class, in sorted runs of which the later override the earlier.

    Learning one message adds a small run and leaves the large ones alone, so it takes no longer
    in a large vocabulary, and readers of the earlier counts need no lock.
    """

    runs: tuple[Vocabulary, ...]
    totals: Floats  # of all tokens, by class
    documents: Floats  # the weight of the rows that hold a token, by class
    distinct: int
    floor: float = 0.0  # tokens with no more than this count have been pruned
    spectrum: Spectrum | None = None

    @classmethod
    def of(
        cls, source: TokenSource, batch: Batch, labels: Labels, spectrum: bool = False
    ) -> TokenCounts:
        def of_chunk(rows: slice) -> TokenCounts:
            bag, chunk = source.bag(batch[rows], spell=True), labels[rows]
            sums, _ = sum_by_class(bag.matrix(), chunk.codes, chunk.weights, chunk.classes)
            assert bag.spellings is not None
            run = Vocabulary(bag.keys, sums.T, bag.spellings).take(np.argsort(bag.keys)).above(0)
            return cls._of_run(run, chunk[np.flatnonzero(bag.filled)].totals, 0.0, spectrum)

        chunks = token_chunks(source, batch, labels.classes)
        return fold_threads(of_chunk, chunks, cls.merge)._bounded()

    @classmethod
    def _of_run(
        cls, run: Vocabulary, documents: Floats, floor: float, spectrum: bool
    ) -> TokenCounts:
        totals, spread = np.einsum("ij->j", run.counts), spectrum and Spectrum.of(run.counts)
        return cls((run,), totals, documents, len(run), floor, spread or None)

    def counts_of(self, keys: Keys) -> Floats:
        """Return keys by classes, with zeros for a token that is unknown."""
        counts = np.zeros((len(keys), len(self.totals)))
        for run in self.runs:
            places, found = find_keys(run.keys, keys)
            counts[found] = run.counts.take(places[found], 0)
        return counts

    @property
    def vocabulary(self) -> Vocabulary:
        return reduce(lambda newer, older: older.overlaid(newer), self.runs[::-1]).above(0)

    def _rewritten(
        self, run: Vocabulary, before: Floats, totals: Floats, rows: Floats
    ) -> TokenCounts:
        """Return the counts with a new run, whose tokens had the counts `before`."""
        runs = [*self.runs, run]
        while len(runs) > 1 and len(runs[-2]) <= 4 * len(runs[-1]):
            runs[-2:] = [runs[-2].overlaid(runs[-1])]
        gained = np.count_nonzero(row_totals(run.counts)) - np.count_nonzero(row_totals(before))
        spectrum = self.spectrum and self.spectrum.changed(before, run.counts)
        distinct = self.distinct + int(gained)
        return TokenCounts(tuple(runs), totals, rows, distinct, self.floor, spectrum)

    def merge(self, other: TokenCounts) -> TokenCounts:
        added = other.vocabulary
        before = self.counts_of(added.keys)
        run = replace(added, counts=before + added.counts)
        totals, documents = self.totals + other.totals, self.documents + other.documents
        merged = self._rewritten(run, before, totals, documents)
        return replace(merged, floor=max(self.floor, other.floor))._bounded()

    def subtract(self, other: TokenCounts) -> TokenCounts:
        removed = other.vocabulary
        before = self.counts_of(removed.keys)
        # What was pruned cannot be told from what was never learned.
        taken = np.minimum(removed.counts, before) if self.floor else removed.counts
        run = replace(removed, counts=less(before, taken, "a word's count"))
        totals = less(self.totals, taken.sum(axis=0))
        return self._rewritten(run, before, totals, less(self.documents, other.documents))

    def take_classes(self, sources: Indices) -> TokenCounts:
        run = self.vocabulary
        run = replace(run, counts=take_or_zero(run.counts, sources, 1)).above(0)
        documents = take_or_zero(self.documents, sources, 0)
        return self._of_run(run, documents, self.floor, self.spectrum is not None)

    def compact(self) -> TokenCounts:
        return replace(self, runs=(self.vocabulary,))

    def above(self, floor: float) -> TokenCounts:
        """Prune the tokens whose total count is `floor` or less."""
        run = self.vocabulary.above(floor)
        return self._of_run(run, self.documents, max(floor, self.floor), self.spectrum is not None)

    @property
    def room(self) -> int:
        return room_for(limits.MAX_TOKENS, len(self.totals))

    def _bounded(self) -> TokenCounts:
        """Prune the rarest tokens if there are more than the limit."""
        # Forgotten tokens keep their place in a run until it is compacted.
        if self.distinct <= self.room:
            return self if len(self.runs[0]) <= 2 * self.room else self.compact()
        whole = self.compact()
        return whole.above(pruning_floor(row_totals(whole.runs[0].counts), self.room))
