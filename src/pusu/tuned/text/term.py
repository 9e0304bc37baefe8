"""The tuned model's evidence from a text.

For class k, with n the text's amount of known tokens:

    words_k    = Σ_t amount_t (weight_t log(count_tk / pseudo_k + 1) + residual_tk) / sqrt(n + 1)
    familiar_k = words_k + by_length_k + size_shift_k - neutral_k
    evidence_k = familiarity familiar_k + (1 - familiarity) unfamiliar_k
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from pusu.core.batch import Batch
from pusu.core.records import record
from pusu.core.terms import Words
from pusu.core.text import Bag, Pairs, Text, bag_of_texts, show_token, units_of
from pusu.kernels import Strings, loops
from pusu.kernels.arrays import Array, Flags, Floats, Indices, Keys, divide_or_zero, take_or_zero
from pusu.kernels.twins.pairs import TextPlan
from pusu.tuned.ceiling import Ceiling

TOKEN_KINDS = 4  # character n-grams, and runs of one, two and three words, as `units_of` has them
_VARIANCE_OF_A_GUESS = 0.5  # of a class's score, for a text like none that was learned
_PROFILE_TABLES = "by_length", "neutral", "unfamiliar", "blank"


def pseudo_counts(totals: Floats, smoothing: float) -> Floats:
    """Return `smoothing` counts for the average class, shared out as the tokens are."""
    return smoothing * len(totals) * divide_or_zero(totals, totals.sum())


def count_evidence(counts: Pairs, pseudo: Floats) -> Pairs:
    """Return log(count / pseudo-count + 1), which is 0 for a pair that does not occur."""
    return counts.holding(np.log1p(counts.values * divide_or_zero(1.0, pseudo)[counts.classes]))


def damping(known: Floats) -> Floats:
    """Return the factor on a sum of tokens: they repeat each other, so n count as its root."""
    return 1 / np.sqrt(known + 1)


def familiarity(known_shares: Floats, bounds: Floats) -> Floats:
    """Return how much of each text's evidence counts: from none to all, between the bounds."""
    return np.interp(known_shares, bounds, [0.0, 1.0])


@record("token_residuals")
class Residuals:
    """What the weighted counts of the repeated tokens leave unsaid."""

    keys: Keys  # sorted
    table: Pairs
    totals: Floats  # each token's count when they were fitted, less what was forgotten of it
    fitted: Flags  # by class

    def __post_init__(self) -> None:
        by_token = {self.keys.shape, self.totals.shape, (len(self.table),)}
        if len(by_token) > 1 or self.fitted.shape != (self.table.width,):
            raise ValueError("the parts of a text's residuals do not fit each other")

    @classmethod
    def none(cls, classes: int) -> Residuals:
        table = Pairs.of_dense(np.zeros((0, classes)))
        return Residuals(np.zeros(0, np.uint64), table, np.zeros(0), np.ones(classes, bool))

    def pairs_of(self, keys: Keys) -> Pairs:
        return self.table.take(loops.find_keys(self.keys, keys))

    def sizes_of(self, keys: Keys, known: Floats) -> Floats:
        """Return what each token counts as in damping: as much as it does for the counts."""
        return known

    def completed(self, sums: Floats) -> Floats:
        """Give each class that came after the fit the mean of the others, in place."""
        if self.fitted.any() and not self.fitted.all():
            sums[:, ~self.fitted] = sums[:, self.fitted].mean(axis=1, keepdims=True)
        return sums

    def take(self, places: Indices) -> Self:
        keys = self.keys[places]
        return replace(self, keys=keys, table=self.table.take(places), totals=self.totals[places])

    def take_classes(self, sources: Indices) -> Self:
        fitted = take_or_zero(self.fitted, sources, 0)
        return replace(self, table=self.table.take_classes(sources), fitted=fitted)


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

    @classmethod
    def none(cls, classes: int) -> TextProfile:
        """Return the profile in which length says nothing, and every text is familiar."""
        zeros = np.zeros(classes)
        return cls(np.zeros(0), zeros[None], zeros, np.array([-2.0, -1.0]), zeros, zeros)

    def length_evidence(self, bag: Bag) -> Floats:
        return self.by_length.take(np.searchsorted(self.edges, bag.lengths, "right"), 0)

    def take_classes(self, sources: Indices) -> TextProfile:
        taken = {name: take_or_zero(getattr(self, name), sources, -1) for name in _PROFILE_TABLES}
        return replace(self, **taken)

    def scaled(self, slope: float) -> TextProfile:
        return replace(self, **{name: slope * getattr(self, name) for name in _PROFILE_TABLES})


class _Tokens(NamedTuple):
    """What some tokens say before damping, and what each counts as in damping."""

    counted: Pairs
    known: Floats  # 1 or 0
    residuals: Pairs
    residual_sizes: Floats


@record("weighted_words")
class WeightedWords(Words):
    decisive = 2.0  # or long, rare words would head every list, by their many n-grams

    weights: Floats  # kinds of token by bands
    bands: Floats  # a token's band is the number of these at or below its count
    unit: float  # what a row of weight 1 counts as
    pseudo: Floats  # by class
    residuals: Residuals
    size_shift: Floats  # by class: it makes up for how the classes have grown since the fit
    profile: TextProfile
    ceiling: Ceiling | None

    def __post_init__(self) -> None:
        if self.weights.shape != (TOKEN_KINDS, len(self.bands) + 1):
            raise ValueError("a text's weights and its bands do not fit each other")

    @property
    def base(self) -> Floats:  # type: ignore[override]
        return self.profile.neutral

    def scaled(self, slope: float) -> WeightedWords:
        return replace(
            self,
            weights=slope * self.weights,
            residuals=replace(self.residuals, table=self.residuals.table.scaled(slope)),
            size_shift=slope * self.size_shift,
            profile=self.profile.scaled(slope),
        )

    def _tokens(self, keys: Keys) -> _Tokens:
        counts = self.counts.pairs_of(keys).scaled(self.unit)
        totals = counts.token_sums()
        weights = self.weights[units_of(keys), np.searchsorted(self.bands, totals, "right")]
        known = (totals > 0).astype(np.float64)
        return _Tokens(
            count_evidence(counts, self.pseudo).scaled(weights),
            known,
            self.residuals.pairs_of(keys),
            self.residuals.sizes_of(keys, known),
        )

    def _damped(self, bag: Bag, tokens: _Tokens, known: Floats, sizes: Floats) -> Floats:
        """Return the sum over each row of a bag, damped as in a text of this `known` amount."""
        counted = bag.times_pairs(tokens.counted)
        residuals = self.residuals.completed(bag.times_pairs(tokens.residuals))
        return counted * damping(known)[:, None] + residuals * damping(sizes)[:, None]

    def _familiarity(self, bag: Bag, known: Floats) -> Floats:
        """Return a column of factors, from each text's amount of known tokens."""
        return familiarity(divide_or_zero(known, bag.sizes), self.profile.bounds)[:, None]

    def score_bag(self, bag: Bag) -> Floats:
        tokens = self._tokens(bag.keys)
        known = bag.sums(tokens.known)
        scores = self._damped(bag, tokens, known, bag.sums(tokens.residual_sizes))
        scores += self.profile.length_evidence(bag) + (self.size_shift - self.profile.neutral)

        kept = self._familiarity(bag, known)
        scores = kept * scores + (1 - kept) * self.profile.unfamiliar
        scores[~bag.filled] = self.profile.blank
        if self.ceiling is not None:
            self.ceiling.clip(scores)
        return scores

    def variances(self, batch: Batch) -> Floats:
        """Return the variance of `evidence`: Σ_t (amount_t weight_t)² / (count_tk + 1), damped.

        An unfamiliar text has that of a guess.
        """
        if self.is_among(batch.unknown):
            return np.zeros((batch.rows, len(self.pseudo)))
        bag = self.source.bag(batch)
        counts = self.counts.pairs_of(bag.keys).scaled(self.unit)
        totals = counts.token_sums()
        known = bag.sums(totals > 0)
        # A rare token may be worth as much as a common one, though the model dares not say so.
        weights = np.maximum(self.weights, self.weights[:, -1:])
        weights = weights[units_of(bag.keys), np.searchsorted(self.bands, totals, "right")]
        squares = weights**2 * (totals > 0)
        # A count of 0 varies as often as it might have been 1, which the other classes show.
        met_once = counts.holding(np.where(counts.values < 1.5, 1.0, 0.0)).token_sums()
        if_unmet = np.minimum((met_once + 0.5) / (counts.width - counts.sizes + 0.5), 1)
        if_met = counts.holding(1 / (counts.values + 1) - counts.by_pair(if_unmet))
        squared = bag.squared()
        variances = squared.times_pairs(if_met.scaled(squares))
        variances += squared.sums(squares * if_unmet)[:, None]
        # A word's n-grams and phrases err together.
        words = bag.sums((totals > 0) & (units_of(bag.keys) == 1))
        tokens_per_word = known / np.maximum(words, 1)
        variances *= (tokens_per_word * damping(known) ** 2)[:, None]

        kept = self._familiarity(bag, known)
        return (kept**2 * variances + (1 - kept) ** 2 * _VARIANCE_OF_A_GUESS) * bag.filled[:, None]

    def text_plan(self) -> TextPlan | None:
        if self.ceiling is not None or type(self.residuals) is not Residuals:
            return None
        profile = self.profile
        return self.plain_plan(divide_or_zero(self.unit, self.pseudo))._replace(
            weights=self.weights,
            bands=self.bands,
            unit=self.unit,
            residuals=(self.residuals.keys, self.residuals.table),
            fitted=self.residuals.fitted,
            damped=True,
            edges=profile.edges,
            by_length=profile.by_length + (self.size_shift - profile.neutral),
            bounds=profile.bounds.tolist(),
            unfamiliar=profile.unfamiliar,
            blank=profile.blank,
        )

    def length_evidence(self, bag: Bag) -> Floats:
        known = bag.sums(self.counts.totals_of(bag.keys) > 0)
        evidence = self._familiarity(bag, known) * self.profile.length_evidence(bag)
        return np.where(bag.filled[:, None], evidence, self.profile.blank)

    def token_evidence(self, keys: Keys) -> Floats:
        tokens = self._tokens(keys)
        length = self.counts.totals.sum() / (self.counts.documents.sum() or 1)
        # A usual token's size is taken to be that of the tokens at hand.
        size = tokens.residual_sizes.sum() / max(np.count_nonzero(tokens.residual_sizes), 1)
        residuals = self.residuals.completed(tokens.residuals.dense())
        return tokens.counted.dense() * damping(length) + residuals * damping(length * size)

    def word_evidence(self, keys: Keys, spellings: Array) -> Floats:
        evidence = self.token_evidence(keys)
        if isinstance(self.source, Text) and self.source.tokenizer.char_grams:
            single = np.flatnonzero(units_of(keys) == 1)
            words = Strings.of([show_token(word) for word in spellings[single]])
            bag = bag_of_texts(words, self.source.tokenizer)
            grams = bag.keeping(units_of(bag.keys) == 0)
            evidence[single] += grams.times(self.token_evidence(grams.keys))
        return evidence

    def occurrence_evidence(self, bag: Bag, places: Indices, rows: Indices) -> Floats:
        tokens = self._tokens(bag.keys)
        known = bag.sums(tokens.known)
        sizes = bag.sums(tokens.residual_sizes)
        evidence = self._damped(_by_word(bag, places), tokens, known[rows], sizes[rows])
        return evidence * self._familiarity(bag, known)[rows]


def _by_word(bag: Bag, places: Indices) -> Bag:
    """Return a row for the word or phrase at each place, with a word's character n-grams."""
    units = units_of(bag.keys)[bag.ids]
    owners = np.empty(len(units), np.int64)
    owners[places] = np.arange(len(places))
    # Character n-grams follow the first word that holds them.
    last_word = np.maximum.accumulate(np.where(units == 1, np.arange(len(units)), 0))
    owners[units == 0] = owners[last_word[units == 0]]
    return bag.regrouped(owners, len(places))
