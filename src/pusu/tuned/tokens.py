"""Text in the tuned model: its family, and its left-out evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.family import Tokens
from pusu.core.fitted import ModelSpec
from pusu.core.learner import LEFT_OUT_FOLDS
from pusu.core.records import record
from pusu.core.stats import TokenCounts
from pusu.core.stats.vocabulary import row_totals
from pusu.core.terms import WeightedWords, WordCorrection, Words
from pusu.core.terms.ceiling import Ceiling
from pusu.core.terms.weighted_words import (
    GROUPS,
    TOKEN_GROUPS,
    TextProfile,
    count_evidence,
    damping,
    pseudo_counts,
    rare_group,
)
from pusu.core.text import CHAR_GRAMS, PHRASES, Bag, Columns, Text, TokenSource
from pusu.errors import DataError
from pusu.kernels.arrays import (
    Array,
    Codes,
    Flags,
    Floats,
    Indices,
    divide_or_zero,
    is_sparse,
    starts_of,
    sums_at,
    take_or_zero,
)
from pusu.tuned.examples import Examples
from pusu.tuned.left_out import relative

SMOOTHING = 0.5  # pseudo-counts of each token, for the average class
_MOST_TEXT = 24 << 20  # in the units of `TokenSource.ends`: about five million tokens
_LENGTH_BINS = 10


@record("weighted_tokens")
class WeightedTokens(Tokens):
    """A text's words and phrases, and its character n-grams if its source cuts them."""

    weights: Floats  # by group
    unit: float
    correction: WordCorrection | None = None
    # Of each class's average text when the weights were fitted, or 0. It stays fixed, or one huge
    # message would shift the evidence of every word.
    lengths: Floats | None = None
    common: float = 5.0  # the count from which a token is in a group of common ones
    smoothing: float = SMOOTHING
    profile: TextProfile | None = None
    ceiling_part: float | None = None  # of the bound for a class of one row, which texts share

    def expected_totals(self, stats: TokenCounts) -> Floats:
        """Return each class's number of tokens, had its texts kept their length."""
        if self.lengths is None:
            return stats.totals
        return np.where(self.lengths > 0, self.lengths * stats.documents, stats.totals)

    def estimate(self, stats: TokenCounts) -> Words:
        part = self.ceiling_part
        return WeightedWords(
            self.source,
            stats,
            self.weights,
            self.unit,
            pseudo_counts(self.expected_totals(stats), self.smoothing),
            self.correction,
            self.common,
            self.profile,
            None if part is None else Ceiling.of(stats.documents * self.unit, part),
        )

    def take_classes(self, sources: Indices) -> Self:
        return replace(
            self,
            correction=self.correction and self.correction.take_classes(sources),
            lengths=None if self.lengths is None else take_or_zero(self.lengths, sources, 0),
            profile=self.profile and self.profile.take_classes(sources),
        )


def token_sources(spec: ModelSpec, rows: LabelledBatch) -> list[TokenSource]:
    """Return each text column as a source of tokens, or the columns of a sparse matrix."""
    if not is_sparse(rows.batch.block):
        return [Text(f.name, PHRASES) for f in spec.schema.features.values() if f.kind == "text"]
    if spec.settings.columns:
        raise DataError("a sparse matrix is read as counts. To give `columns`, pass it dense.")
    return [Columns(spec.schema.names)]


def affordable_share(rows: LabelledBatch, sources: Sequence[TokenSource]) -> float:
    """Return the share of the rows whose tokens may be held in memory at once."""
    return _MOST_TEXT / max(sum(int(source.ends(rows.batch)[-1]) for source in sources), 1)


def tokenized(rows: LabelledBatch, sources: Sequence[TokenSource]) -> LabelledBatch:
    """Return the rows with their bags kept: with character n-grams too, if memory allows."""
    finest = [Text(s.name, CHAR_GRAMS) if isinstance(s, Text) else s for s in sources]
    fresh = not rows.batch.bags and affordable_share(rows, finest) >= 1
    for source in finest if fresh else sources:
        rows = replace(rows, batch=source.tokenized(rows.batch))
    return rows


def encode_texts(spec: ModelSpec, rows: LabelledBatch) -> LabelledBatch:
    """Return the rows with their texts tokenised, if memory allows."""
    sources = token_sources(spec, rows)
    return tokenized(rows, sources) if affordable_share(rows, sources) >= 1 else rows


class CountedText(NamedTuple):
    family: WeightedTokens
    counts: TokenCounts
    fold_counts: Sequence[TokenCounts]  # where whole folds are left out


class LeftOutText(NamedTuple):
    """What the examples' texts say, each without its own part in the counts."""

    evidence: Array  # groups by classes less one by rows
    filled: Flags
    known_shares: Floats  # of each text's tokens
    edges: Floats  # of the bins of length
    by_length: Floats  # the evidence of those bins, with nothing left out


def left_out_text(text: CountedText, bag: Bag, examples: Examples) -> LeftOutText:
    """Return the left-out evidence of each group. `bag` holds the examples' texts."""
    evidence = np.empty((GROUPS, examples.classes - 1, bag.rows), np.float32)
    known, codes = np.empty(bag.rows), examples.codes
    if examples.folds is None:
        removed = np.ones(bag.rows) if examples.removed is None else examples.removed
        counts = text.counts.counts_of(bag.keys)
        evidence[:-1], known = _without_rows(text, counts, bag, codes, removed)
    for fold, fold_counts in enumerate(text.fold_counts):
        rows = np.flatnonzero(examples.folds == fold)
        texts = bag[rows]
        counts = text.counts.counts_of(texts.keys) - fold_counts.counts_of(texts.keys)
        evidence[:-1, :, rows], known[rows] = _without_rows(
            text, np.maximum(counts, 0), texts, codes[rows], np.zeros(len(rows))
        )
    edges, by_length, evidence[-1] = _length_evidence(bag, examples)
    # The offsets make up for the tokens' mean evidence, so a blank with none would distort them.
    weights = examples.weights * bag.filled
    balanced = divide_or_zero(weights, sums_at(codes, weights, examples.classes)[codes])
    mean = evidence @ divide_or_zero(balanced, balanced.sum()).astype(np.float32)
    evidence[..., ~bag.filled] = mean[..., None]
    return LeftOutText(evidence, bag.filled, divide_or_zero(known, bag.sizes), edges, by_length)


def _without_rows(
    text: CountedText, counts: Floats, bag: Bag, codes: Codes, removed: Floats
) -> tuple[Array, Floats]:
    """Score each row with `removed` times its tokens taken out of the bag's `counts`.

    Returns the evidence of each group of tokens, and each row's amount of known tokens.
    """
    family, rows = text.family, bag.row_of_each
    counts, pseudo = counts * family.unit, pseudo_counts(text.counts.totals, family.smoothing)
    taken = bag.amounts * removed.take(rows)
    totals = row_totals(counts).take(bag.ids) - taken
    groups = rare_group(bag.keys).take(bag.ids) + (totals >= family.common - 1e-9)
    # But for this row, a token that only just escaped pruning would have been pruned.
    known = np.flatnonzero(totals > text.counts.floor * family.unit + 1e-9)
    # In order of group and row, so that one product gives every group's sums.
    known = known.take(np.argsort(groups.take(known), kind="stable"))
    ids, amounts = bag.ids.take(known), bag.amounts.take(known)
    rows, taken = rows.take(known), taken.take(known)
    places, size = groups.take(known) * np.int64(bag.rows) + rows, TOKEN_GROUPS * bag.rows
    starts = starts_of(np.bincount(places, minlength=size))

    table, classes = count_evidence(counts, pseudo), codes.take(rows)
    sums = replace(bag, starts=starts, ids=ids, amounts=amounts).times(table)
    entries = ids * np.int64(len(pseudo)) + classes
    rest = np.maximum(counts.take(entries) - taken, 0)
    change = np.log1p(rest / pseudo.take(classes)) - table.take(entries)
    sums[np.arange(size), np.tile(codes, TOKEN_GROUPS)] += sums_at(places, change * amounts, size)
    sizes = sums_at(rows, amounts, bag.rows)
    by_class = sums.T.reshape(len(pseudo), TOKEN_GROUPS, bag.rows) * damping(sizes)
    return relative(by_class).swapaxes(0, 1), sizes


def _length_evidence(bag: Bag, examples: Examples) -> tuple[Floats, Floats, Array]:
    """Return the edges of bins of length, their evidence, and each example's without its fold."""
    lengths = np.sort(bag.lengths[bag.filled]).astype(np.float64)
    step = len(lengths) // _LENGTH_BINS + 1
    edges = np.unique(lengths[step::step])
    bins = np.searchsorted(edges, bag.lengths, "right")
    folds = np.arange(bag.rows) % LEFT_OUT_FOLDS if examples.folds is None else examples.folds
    counts = np.zeros((LEFT_OUT_FOLDS, len(edges) + 1, examples.classes))
    np.add.at(counts, (folds, bins, examples.codes), examples.weights * bag.filled)

    def log_rates(counts: Floats) -> Floats:
        smoothed = counts + np.exp(examples.log_shares)
        return np.log(smoothed / smoothed.sum(axis=-2, keepdims=True))

    whole = counts.sum(axis=0)
    return edges, log_rates(whole), relative(log_rates(whole - counts)[folds, bins].T)
