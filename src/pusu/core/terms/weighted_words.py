"""The tuned model's evidence from words and phrases."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.records import record
from pusu.core.stats.vocabulary import find_keys, row_totals
from pusu.core.terms.words import Words
from pusu.core.text import Bag
from pusu.kernels.arrays import Array, Floats, Indices, Keys, divide_or_zero, take_or_zero

GROUPS = 6  # n-grams of three lengths, each rare or common


def group_of(keys: Keys, totals: Floats, common: float) -> Indices:
    return 2 * ((keys & np.uint64(3)).astype(np.int64) - 1) + (totals >= common)


def pseudo_counts(totals: Floats) -> Floats:
    """Half a count for the average class, shared out as the tokens are."""
    return 0.5 * len(totals) * divide_or_zero(totals, totals.sum())


def count_evidence(counts: Floats, pseudo: Floats) -> Floats:
    return np.log1p(counts * divide_or_zero(1.0, pseudo))


def damping(known: Floats) -> Floats:
    """Words repeat each other, so n of them are worth about the root of n."""
    return 1 / np.sqrt(known + 1)


@record("word_correction")
class WordCorrection:
    """Fitted evidence for common tokens, damped by the sum of a text's squared rarities."""

    keys: Keys  # sorted
    rarity: Floats
    table: Floats  # keys by classes

    def of(self, keys: Keys) -> tuple[Floats, Floats]:
        places, found = find_keys(self.keys, keys)
        places[~found] = -1
        return take_or_zero(self.table, places, 0), take_or_zero(self.rarity, places, 0) ** 2

    def take_classes(self, sources: Indices) -> WordCorrection:
        return replace(self, table=take_or_zero(self.table, sources, 1))


@record("weighted_words")
class WeightedWords(Words):
    weights: Floats  # by group
    unit: float  # what a row of weight 1 counts as
    pseudo: Floats  # by class
    correction: WordCorrection | None
    common: float  # the count from which a token is in a group of common ones

    def _tables(self, keys: Keys) -> list[tuple[Floats, Array]]:
        """Each with the size that a token adds to its text, for `damping`."""
        counts = self.counts.counts_of(keys) * self.unit
        totals = row_totals(counts)
        table = count_evidence(counts, self.pseudo)
        table *= self.weights[group_of(keys, totals, self.common)][:, None]
        return [(table, totals > 0), *([self.correction.of(keys)] if self.correction else [])]

    def token_evidence(self, keys: Keys) -> Floats:
        length = self.counts.totals.sum() / (self.counts.documents.sum() or 1)
        # A usual token's size is taken to be that of the tokens at hand.
        return np.sum(
            [
                table * damping(length * sizes.sum() / max(np.count_nonzero(sizes), 1))
                for table, sizes in self._tables(keys)
            ],
            axis=0,
        )

    def score_bag(self, bag: Bag) -> Floats:
        scores = np.zeros((bag.rows, len(self.counts.totals)))
        for table, sizes in self._tables(bag.keys):
            sums = bag.times(np.column_stack([table, sizes]))
            scores += sums[:, :-1] * damping(sums[:, -1:])
        return scores

    def occurrence_evidence(self, bag: Bag) -> Floats:
        rows, amounts = bag.row_of_each, bag.amounts[:, None]
        return np.sum(
            [
                table[bag.ids] * amounts * damping(bag.times(sizes[:, None]))[rows]
                for table, sizes in self._tables(bag.keys)
            ],
            axis=0,
        )
