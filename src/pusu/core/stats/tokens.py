"""Counts of a text column's tokens."""

from __future__ import annotations

from dataclasses import replace
from functools import reduce

import numpy as np

from pusu.core import limits
from pusu.core.batch import Batch, Labels
from pusu.core.records import record
from pusu.core.stats.base import Stats, less, pruning_floor
from pusu.core.stats.vocabulary import Vocabulary
from pusu.core.text import Bag, Pairs, TokenSource, token_chunks, units_of
from pusu.kernels import fold_threads, loops
from pusu.kernels.arrays import Codes, Floats, Indices, Keys, take_or_zero

_RUN_GROWTH = 4  # a run is merged into the one before, unless that is so many times its size


def count_bag(bag: Bag, labels: Labels) -> tuple[Pairs, Codes]:
    """Return the counts of a bag's tokens by class, and each token's number of occurrences."""
    counted = np.flatnonzero((labels.codes >= 0) & (labels.row_weights > 0))
    by_class = counted[np.argsort(labels.codes[counted], kind="stable")]
    starts, classes, counts, occurrences = loops.count_pairs(
        bag.matrix(), by_class, labels.codes, labels.weights
    )
    return Pairs(starts, classes, counts, labels.classes), occurrences


@record("spectrum")
class Spectrum:
    """How many tokens have each count in each class: enough to sum over the absent ones."""

    counts: Floats  # distinct, and above zero
    tokens: Floats  # counts by classes

    @classmethod
    def of(cls, counts: Pairs) -> Spectrum:
        nothing = np.zeros((0, counts.width))
        return cls(np.zeros(0), nothing).changed(Pairs.of_dense(nothing), counts)

    def changed(self, before: Pairs, after: Pairs) -> Spectrum:
        """Return the spectrum once some tokens' counts have gone from `before` to `after`."""
        counts = np.unique(np.concatenate([self.counts, before.values, after.values]))
        tokens = np.zeros((len(counts), after.width))
        tokens[np.searchsorted(counts, self.counts)] = self.tokens
        for table, sign in ((before, -1), (after, 1)):
            np.add.at(tokens, (np.searchsorted(counts, table.values), table.classes), sign)
        kept = tokens.any(axis=1)
        return Spectrum(counts[kept], tokens[kept])


@record("token_counts")
class TokenCounts(Stats):
    """Counts by token and class, in sorted runs of which the later override the earlier.

    Learning one message adds a small run and leaves the large ones alone, so it takes no longer
    in a large vocabulary, and readers of the earlier counts need no lock. A forgotten token stays
    in its run, with no counts, until the runs are compacted.
    """

    runs: tuple[Vocabulary, ...]
    totals: Floats  # of all tokens, by class
    documents: Floats  # the weight of the rows that hold a token, by class
    distinct: int
    floor: float = 0.0  # tokens with no more than this count have been pruned
    spectrum: Spectrum | None = None
    least_spelled: int = 0  # a token of fewer occurrences is neither listed nor saved in letters

    @classmethod
    def of(
        cls, source: TokenSource, batch: Batch, labels: Labels, spectrum: bool = False
    ) -> TokenCounts:
        def of_chunk(rows: slice) -> TokenCounts:
            return cls._of_bag(source.bag(batch[rows], spell=True), labels[rows], spectrum)

        return fold_threads(of_chunk, token_chunks(source, batch), cls.merge)._bounded()

    @classmethod
    def _of_bag(cls, bag: Bag, labels: Labels, with_spectrum: bool) -> TokenCounts:
        assert bag.spellings is not None
        counts, occurrences = count_bag(bag, labels)
        order = np.argsort(bag.keys)
        order = order[occurrences[order] > 0]
        keys = bag.keys[order]
        spelled = units_of(keys) > 0  # a character n-gram is never shown
        spellings = bag.spellings.take(order[spelled])
        run = Vocabulary(keys, counts.take(order), occurrences[order], spelled, spellings)
        documents = labels[np.flatnonzero(bag.filled)].totals
        spectrum = Spectrum.of(counts) if with_spectrum else None
        return cls((run,), counts.class_sums(), documents, len(run), spectrum=spectrum)

    def check(self) -> None:
        """Refuse counts that are out of order, as a file's may be."""
        for run in self.runs:
            run.check()
        by_class = {(run.counts.width,) for run in self.runs} | {self.documents.shape}
        if self.spectrum is not None:
            by_class.add(self.spectrum.tokens.shape[1:])
        if not self.runs or by_class != {self.totals.shape}:
            raise ValueError("a text's counts and its classes do not fit each other")

    def pairs_of(self, keys: Keys) -> Pairs:
        """Return the counts of these tokens. An unknown token has no pairs."""
        places = np.full(len(keys), -1, np.int64)
        earlier = 0
        for run in self.runs:
            own = loops.find_keys(run.keys, keys)
            np.add(own, earlier, out=places, where=own >= 0)
            earlier += len(run)
        return Pairs.gathered([run.counts for run in self.runs], places)

    def counts_of(self, keys: Keys) -> Floats:
        """Return keys by classes, with zeros for a token that is unknown."""
        return self.pairs_of(keys).dense()

    def totals_of(self, keys: Keys) -> Floats:
        """Return each token's count in all classes."""
        return self.pairs_of(keys).token_sums()

    def _occurrences_of(self, keys: Keys) -> Codes:
        occurrences = np.zeros(len(keys), np.int32)
        for run in self.runs:
            places = loops.find_keys(run.keys, keys)
            occurrences[places >= 0] = run.occurrences[places[places >= 0]]
        return occurrences

    @property
    def vocabulary(self) -> Vocabulary:
        """All the tokens, as one run."""
        return reduce(lambda newer, older: older.overlaid(newer), self.runs[::-1]).counted()

    def merge(self, other: TokenCounts) -> TokenCounts:
        added = other.vocabulary
        before = self.pairs_of(added.keys)
        occurrences = self._occurrences_of(added.keys).astype(np.int64) + added.occurrences
        occurrences = occurrences.clip(max=np.iinfo(np.int32).max).astype(np.int32)
        run = replace(added, counts=before.plus(added.counts), occurrences=occurrences)
        return replace(
            self._with_run(run, before),
            totals=self.totals + other.totals,
            documents=self.documents + other.documents,
            floor=max(self.floor, other.floor),
        )._bounded()

    def subtract(self, other: TokenCounts) -> TokenCounts:
        removed = other.vocabulary
        before = self.pairs_of(removed.keys)
        held, taken = before.aligned(removed.counts)
        if self.floor:  # what was pruned cannot be told from what was never learned
            taken = taken.holding(np.minimum(taken.values, held.values))
        rest = less(held.values, taken.values, "a word's count")
        counts = held.holding(rest).keeping(rest > 0)
        occurrences = np.maximum(self._occurrences_of(removed.keys) - removed.occurrences, 0)
        occurrences[counts.sizes == 0] = 0
        return replace(
            self._with_run(replace(removed, counts=counts, occurrences=occurrences), before),
            totals=less(self.totals, taken.class_sums()),
            documents=less(self.documents, other.documents),
        )

    def _with_run(self, run: Vocabulary, before: Pairs) -> TokenCounts:
        """Return the counts with one more run, whose tokens had the counts `before`."""
        runs = [*self.runs, run]
        while len(runs) > 1 and len(runs[-2]) <= _RUN_GROWTH * len(runs[-1]):
            runs[-2:] = [runs[-2].overlaid(runs[-1])]
        gained = np.count_nonzero(run.counts.sizes) - np.count_nonzero(before.sizes)
        return replace(
            self,
            runs=tuple(runs),
            distinct=self.distinct + int(gained),
            spectrum=self.spectrum and self.spectrum.changed(before, run.counts),
        )

    def _with_only(self, run: Vocabulary) -> TokenCounts:
        """Return the counts with this run in place of all."""
        return replace(
            self,
            runs=(run,),
            totals=run.counts.class_sums(),
            distinct=len(run),
            spectrum=self.spectrum and Spectrum.of(run.counts),
        )

    def take_classes(self, sources: Indices) -> TokenCounts:
        if np.array_equal(sources, np.arange(len(self.totals))):
            return self
        run = self.vocabulary
        run = replace(run, counts=run.counts.take_classes(sources)).counted()
        return replace(self._with_only(run), documents=take_or_zero(self.documents, sources, 0))

    def compact(self) -> TokenCounts:
        """Return one run, with no forgotten token, and no spelling that could give a text away."""
        run = self.vocabulary
        return replace(self, runs=(run.spelling_only(run.occurrences >= self.least_spelled),))

    def above(self, floor: float) -> TokenCounts:
        """Prune the tokens whose total count is `floor` or less."""
        run = self.vocabulary
        pruned = self._with_only(run.keeping(run.totals > floor))
        return replace(pruned, floor=max(floor, self.floor))

    def _bounded(self) -> TokenCounts:
        """Prune the rarest tokens if there are more tokens, or more pairs, than the limit."""
        pairs = sum(len(run.counts.values) for run in self.runs)
        if self.distinct <= limits.MAX_TOKENS and pairs <= limits.MAX_COUNTS:
            if len(self.runs[0]) <= 2 * limits.MAX_TOKENS:
                return self
            return replace(self, runs=(self.vocabulary,))  # most are forgotten
        run = self.vocabulary
        totals = run.totals
        floor = 0.0
        if len(run) > limits.MAX_TOKENS:
            floor = pruning_floor(totals, limits.MAX_TOKENS)
        if len(run.counts.values) > limits.MAX_COUNTS:
            floor = max(floor, pruning_floor(run.counts.by_pair(totals), limits.MAX_COUNTS))
        return replace(self, runs=(run,)).above(floor)
