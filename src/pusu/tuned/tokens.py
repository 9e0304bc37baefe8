"""Text in the tuned model: its family, and its left-out evidence."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from pusu.core.batch import LabelledBatch
from pusu.core.family import Tokens
from pusu.core.fitted import ModelSpec
from pusu.core.records import record
from pusu.core.stats import TokenCounts
from pusu.core.stats.vocabulary import row_totals
from pusu.core.terms import WeightedWords, WordCorrection, Words
from pusu.core.terms.weighted_words import GROUPS, count_evidence, damping, group_of, pseudo_counts
from pusu.core.text import PHRASES, Bag, Columns, Text, TokenSource
from pusu.errors import DataError
from pusu.kernels.arrays import (
    Array,
    Codes,
    Floats,
    Indices,
    divide_or_zero,
    is_sparse,
    sums_at,
    take_or_zero,
)
from pusu.tuned.examples import Examples
from pusu.tuned.left_out import relative

_MOST_TEXT = 24 << 20  # in the units of `TokenSource.ends`: about five million tokens


@record("weighted_tokens")
class WeightedTokens(Tokens):
    """A text's words and phrases."""

    weights: Floats  # by group of tokens
    unit: float
    correction: WordCorrection | None = None
    # Of each class's average text when the weights were fitted, or 0. It stays fixed, or one huge
    # message would shift the evidence of every word.
    lengths: Floats | None = None
    common: float = 5.0  # the count from which a token is in a group of common ones

    def weighted(self, weights: Floats, stats: TokenCounts) -> Self:
        """Return the family with these weights. The correction is added later."""
        lengths = divide_or_zero(stats.totals, stats.documents)
        return replace(self, weights=weights, correction=None, lengths=lengths)

    def expected_totals(self, stats: TokenCounts) -> Floats:
        """Return each class's number of tokens, had its texts kept their length."""
        if self.lengths is None:
            return stats.totals
        return np.where(self.lengths > 0, self.lengths * stats.documents, stats.totals)

    def estimate(self, stats: TokenCounts) -> Words:
        pseudo = pseudo_counts(self.expected_totals(stats))
        return WeightedWords(
            self.source, stats, self.weights, self.unit, pseudo, self.correction, self.common
        )

    def take_classes(self, sources: Indices) -> Self:
        return replace(
            self,
            correction=self.correction and self.correction.take_classes(sources),
            lengths=None if self.lengths is None else take_or_zero(self.lengths, sources, 0),
        )


def token_sources(spec: ModelSpec, rows: LabelledBatch) -> list[TokenSource]:
    if not is_sparse(rows.batch.block):
        return [Text(f.name, PHRASES) for f in spec.schema.features.values() if f.kind == "text"]
    if spec.settings.columns:
        raise DataError("a sparse matrix is read as counts. To give `columns`, pass it dense.")
    return [Columns(spec.schema.names)]


def affordable_share(rows: LabelledBatch, sources: Sequence[TokenSource]) -> float:
    """Return the share of the rows whose tokens may be held in memory at once."""
    return _MOST_TEXT / max(sum(int(source.ends(rows.batch)[-1]) for source in sources), 1)


def tokenized(rows: LabelledBatch, sources: Sequence[TokenSource]) -> LabelledBatch:
    for source in sources:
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


def token_evidence(text: CountedText, bag: Bag, examples: Examples) -> Array:
    """Return the left-out evidence of each group of tokens. `bag` holds the examples' texts."""
    if examples.folds is None:
        removed = np.ones(bag.rows) if examples.removed is None else examples.removed
        return _without_rows(text, text.counts.counts_of(bag.keys), bag, examples.codes, removed)
    evidence = np.empty((GROUPS, examples.classes - 1, bag.rows), np.float32)
    for fold, fold_counts in enumerate(text.fold_counts):
        rows = np.flatnonzero(examples.folds == fold)
        texts = bag[rows]
        counts = np.maximum(
            text.counts.counts_of(texts.keys) - fold_counts.counts_of(texts.keys), 0
        )
        nothing = np.zeros(len(rows))
        evidence[..., rows] = _without_rows(text, counts, texts, examples.codes[rows], nothing)
    return evidence


def _without_rows(
    text: CountedText, counts: Floats, bag: Bag, codes: Codes, removed: Floats
) -> Array:
    """Score each row with `removed` times its tokens taken out of the bag's `counts`."""
    unit, pseudo, rows = text.family.unit, pseudo_counts(text.counts.totals), bag.row_of_each
    counts, amounts = counts * unit, bag.amounts.astype(np.float64)
    classes, taken = codes[rows], amounts * removed[rows]
    totals = row_totals(counts)[bag.ids] - taken
    # But for this row, a token that only just escaped pruning would have been pruned.
    amounts = amounts * (totals > (text.counts.floor * unit) + 1e-9)
    groups = group_of(bag.keys[bag.ids], totals + 1e-9, text.family.common)

    table = count_evidence(counts, pseudo)
    rest = np.maximum(counts[bag.ids, classes] - taken, 0)
    change = count_evidence(rest, pseudo[classes]) - table[bag.ids, classes]
    changes = sums_at(groups * bag.rows + rows, change * amounts, GROUPS * bag.rows)
    damped = damping(sums_at(rows, amounts, bag.rows))
    evidence = np.empty((GROUPS, len(pseudo) - 1, bag.rows), np.float32)
    for group, changed in enumerate(changes.reshape(GROUPS, bag.rows)):
        sums = bag.times(table, amounts * (groups == group))
        sums[np.arange(bag.rows), codes] += changed
        evidence[group] = relative(sums.T * damped)
    return evidence
