"""The tuned model's evidence from a text: its words, phrases, character n-grams and length."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pusu.core.records import record
from pusu.core.stats.vocabulary import Vocabulary, find_keys, row_totals
from pusu.core.terms.ceiling import Ceiling
from pusu.core.terms.words import Words
from pusu.core.text import Bag, Text, bag_of_texts, show_token, units_of
from pusu.kernels import Strings
from pusu.kernels.arrays import Array, Floats, Indices, Keys, divide_or_zero, take_or_zero

TOKEN_GROUPS = 8  # runs of one, two and three words, then character n-grams: each rare or common
GROUPS = TOKEN_GROUPS + 1  # the last is the text's length


def rare_group(keys: Keys) -> Array:
    """Return each token's group while it is rare. The next group holds the common ones."""
    return np.array([6, 0, 2, 4], np.uint8).take(units_of(keys))


def pseudo_counts(totals: Floats, smoothing: float) -> Floats:
    """Return `smoothing` counts for the average class, shared out as the tokens are."""
    return smoothing * len(totals) * divide_or_zero(totals, totals.sum())


def count_evidence(counts: Floats, pseudo: Floats) -> Floats:
    """Return log(count / pseudo-count + 1), as tokens by classes."""
    return np.log1p(counts * divide_or_zero(1.0, pseudo))


def damping(known: Floats) -> Floats:
    """Return the factor on a sum of tokens: they repeat each other, so n count as its root."""
    return 1 / np.sqrt(known + 1)


def familiarity(known_shares: Floats, bounds: Floats) -> Floats:
    """Return how much of each text's evidence counts: from none to all, between the bounds."""
    return np.interp(known_shares, bounds, [0.0, 1.0])


@record("word_correction")
class WordCorrection:
    """Fitted evidence for common tokens, damped by the sum of a text's squared rarities."""

    keys: Keys  # sorted
    rarity: Floats
    table: Floats  # keys by classes

    def of(self, keys: Keys) -> tuple[Floats, Floats]:
        """Return the tokens' evidence and squared rarities: zeros for one that is not common."""
        places, found = find_keys(self.keys, keys)
        places[~found] = -1
        return take_or_zero(self.table, places, 0), take_or_zero(self.rarity, places, 0) ** 2

    def take_classes(self, sources: Indices) -> WordCorrection:
        return replace(self, table=take_or_zero(self.table, sources, 1))


@record("text_profile")
class TextProfile:
    """What a text says apart from its tokens. The last axis of each table is the classes."""

    edges: Floats  # a text's bin is the number of these at or below its length in bytes
    by_length: Floats
    neutral: Floats  # the evidence that leaves a row typical; it is moved to the baseline
    bounds: Floats  # on the share of a text's tokens that are known, for `familiarity`
    unfamiliar: Floats
    blank: Floats

    def __post_init__(self) -> None:
        by_class = {self.by_length.shape[1:], self.unfamiliar.shape, self.blank.shape}
        if by_class != {self.neutral.shape} or len(self.by_length) != len(self.edges) + 1:
            raise ValueError("the tables of a text's profile do not fit each other")

    def length_evidence(self, bag: Bag) -> Floats:
        return self.by_length.take(np.searchsorted(self.edges, bag.lengths, "right"), 0)

    def take_classes(self, sources: Indices) -> TextProfile:
        by_class = "by_length", "neutral", "unfamiliar", "blank"
        return replace(self, **{f: take_or_zero(getattr(self, f), sources, -1) for f in by_class})


@record("weighted_words")
class WeightedWords(Words):
    decisive = 2.0  # or long, rare words would head every list, by their many n-grams

    weights: Floats  # by group
    unit: float  # what a row of weight 1 counts as
    pseudo: Floats  # by class
    correction: WordCorrection | None
    common: float  # the count from which a token is in a group of common ones
    profile: TextProfile | None = None
    ceiling: Ceiling | None = None

    @property
    def base(self) -> Floats | None:  # type: ignore[override]
        return None if self.profile is None else self.profile.neutral

    def _tables(self, keys: Keys) -> list[tuple[Floats, Array]]:
        """Return the counts' table and the correction's, each with the tokens' sizes to damp by."""
        counts = self.counts.counts_of(keys) * self.unit
        totals = row_totals(counts)
        table = count_evidence(counts, self.pseudo)
        table *= self.weights.take(rare_group(keys) + (totals >= self.common))[:, None]
        return [(table, totals > 0), *([self.correction.of(keys)] if self.correction else [])]

    def _familiarity(self, bag: Bag, known: Floats) -> Floats:
        """Return a column of factors, from a column of each text's amount of known tokens."""
        if self.profile is None:
            return np.ones_like(known)
        return familiarity(divide_or_zero(known, bag.sizes[:, None]), self.profile.bounds)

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

    def word_evidence(self, words: Vocabulary) -> Floats:
        evidence = self.token_evidence(words.keys)
        if isinstance(self.source, Text) and self.source.tokenizer.char_grams:
            single = np.flatnonzero(units_of(words.keys) == 1)
            spellings = Strings.of([show_token(word) for word in words.spellings[single]])
            bag = bag_of_texts(spellings, self.source.tokenizer)
            grams = bag.keeping(units_of(bag.keys) == 0)
            evidence[single] += grams.times(self.token_evidence(grams.keys))
        return evidence

    def score_bag(self, bag: Bag) -> Floats:
        sums = [bag.times(np.column_stack(table)) for table in self._tables(bag.keys)]
        scores = np.sum([each[:, :-1] * damping(each[:, -1:]) for each in sums], axis=0)
        if (profile := self.profile) is not None:
            scores += profile.length_evidence(bag) - profile.neutral
            kept = self._familiarity(bag, sums[0][:, -1:])
            scores = kept * scores + (1 - kept) * profile.unfamiliar
            scores[~bag.filled] = profile.blank
        if self.ceiling is not None:
            self.ceiling.clip(scores)
        return scores

    def length_evidence(self, bag: Bag) -> Floats:
        if self.profile is None:
            return super().length_evidence(bag)
        known = row_totals(self.counts.counts_of(bag.keys))[:, None] > 0
        evidence = self._familiarity(bag, bag.times(known)) * self.profile.length_evidence(bag)
        return np.where(bag.filled[:, None], evidence, self.profile.blank)

    def occurrence_evidence(self, bag: Bag, places: Indices, rows: Indices) -> Floats:
        tables, units, ids = self._tables(bag.keys), units_of(bag.keys), bag.ids[places]
        sums = [bag.times(sizes[:, None]) for _, sizes in tables]
        kept, evidence = self._familiarity(bag, sums[0]), np.zeros((len(ids), len(self.pseudo)))
        # Character n-grams follow the first word that holds them, and count towards it.
        words = np.flatnonzero(units[ids] == 1)
        runs = replace(bag, starts=np.append(places[words], len(bag.ids)))
        for (table, _), sizes in zip(tables, sums, strict=True):
            found = table.take(ids, 0) * bag.amounts[places, None]
            if not units.all():
                found[words] += runs.times(table * (units == 0)[:, None])
            evidence += found * (kept * damping(sizes)).take(rows, 0)
        return evidence
