"""Telling rows that are copies of one observation from rows that merely happen to be equal.

Oversampling and whole-number weights make copies. Unless they are left out together, each
predicts its twins, and the model learns to be sure of what it has only memorised.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Batch, Coded, Labels
from pusu.core.sampling import are_repeats
from pusu.core.text import CHAR_GRAMS, PHRASES, Bag, Columns, Text, units_of
from pusu.kernels import Strings
from pusu.kernels.arrays import Array, Flags, Floats, Indices, Keys, is_sparse, scramble, sums_at

_FEWEST_DISTINCT = 100  # with fewer, too little would be left to learn from
_UNLIKELY = 0.1  # equal rows expected by chance, below which a repeat is a copy
_MOST_DISPUTED = 0.05  # copies agree on their label, and chance repeats often do not


class Copies(NamedTuple):
    """Which rows are copies of one observation, and the weight of each row's observation."""

    keys: Keys  # that copies share, and 0 for other rows
    weights: Floats  # of the observation that each row is of

    @classmethod
    def none(cls, labels: Labels) -> Copies:
        """Return the record for rows of which none is a copy."""
        weights = labels.row_weights
        each = np.ones(len(weights)) if are_repeats(weights) else weights
        return cls(np.zeros(len(weights), np.uint64), each)

    def share_of_originals(self, labels: Labels) -> float:
        """Return the number of observations over the number of rows that they seem to be."""
        if not self.keys.any():
            return 1.0
        weights = labels.row_weights
        apparent = weights.sum() if are_repeats(weights) else len(weights)
        return round(float((weights / self.weights).sum() / apparent), 9)  # in any order of rows


def fingerprints(columns: Sequence[Array], rows: int) -> Keys:
    """Return a key for each row, which rows share only if they are equal in every column."""
    prints = np.zeros(rows, np.uint64)
    for column in columns:
        bits = (column + 0.0).view(np.uint64) if column.dtype == np.float64 else column
        prints = scramble(prints + bits.astype(np.uint64))
    return prints


def bag_fingerprints(bag: Bag) -> Keys:
    """Return a key for each text, from its tokens and its length."""
    tokens = scramble(bag.keys[bag.ids] + bag.amounts.astype(np.float64).view(np.uint64))
    sums = np.diff(np.append(np.uint64(0), tokens.cumsum())[bag.starts])
    return sums + bag.lengths.astype(np.uint64)


def row_fingerprints(batch: Batch) -> Keys:
    """Return a key for each row's features, which is the same in any batch."""
    values, categories = _columns(batch)
    return fingerprints([*values, *categories], batch.rows)


def _columns(batch: Batch) -> tuple[list[Array], list[Array]]:
    """Return the numbers and texts, and then the categories, as arrays that can be compared."""
    if is_sparse(batch.block):
        return [bag_fingerprints(Columns(batch.block_names).bag(batch))], []
    values, categories = list[Array](), list[Array]()
    for name in dict.fromkeys([*batch.block_names, *batch.features]):
        feature = batch.features.get(name)
        if isinstance(feature, Coded):
            categories.append(feature.hashes())
        elif isinstance(feature, Strings):
            values.append(bag_fingerprints(_single_words(batch, name)))
        else:
            values.append(np.nan_to_num(batch.number(name), nan=np.inf))
    return values, categories


def _single_words(batch: Batch, name: str) -> Bag:
    """Return a text's words, which tell copies as well as its phrases, at a third of the cost."""
    if (bag := batch.bags.get((name, PHRASES)) or batch.bags.get((name, CHAR_GRAMS))) is None:
        return Text(name, replace(PHRASES, word_grams=1, solo_grams=1)).bag(batch)
    return bag.keeping(units_of(bag.keys) == 1)


def _weight_of_equals(column: Array, weights: Floats) -> Floats:
    """Return, for each row, the total weight of the rows that have its value."""
    distinct, places = np.unique(column, return_inverse=True)
    return sums_at(places, weights, len(distinct))[places]


def find_copies(batch: Batch, labels: Labels) -> Copies:
    """Find the rows that repeat more often than independent columns would by chance."""
    weights, (keys, each) = labels.row_weights, Copies.none(labels)
    values, categories = _columns(batch)
    if len(values) + len(categories) == 1 and not is_sparse(batch.block):
        return Copies(keys, each)  # in one column, a repeat is only a common value
    alike = fingerprints([*values, *categories], batch.rows)
    prints = fingerprints([alike, labels.codes], batch.rows)
    _, first, groups = np.unique(prints, return_index=True, return_inverse=True)
    totals = sums_at(groups, weights, len(first))
    if len(first) < _FEWEST_DISTINCT or not (totals > each[first]).any():
        return Copies(keys, each)
    copied = _are_copies(alike, values, categories, first, totals, each[first])[groups]
    return Copies(np.where(copied, prints, keys), np.where(copied, totals[groups], each))


def _are_copies(
    alike: Keys,
    values: list[Array],
    categories: list[Array],
    first: Indices,
    totals: Floats,
    each: Floats,
) -> Flags:
    """Flag the distinct rows, which are at `first`, whose repeats chance cannot explain."""
    repeated, ones = totals > each, np.ones(len(first))
    expected, named = np.full(len(first), float(len(first))), np.zeros(len(first), bool)
    for at, column in enumerate([*categories, *values]):
        others = _weight_of_equals(column[first], ones) - 1
        expected *= others / len(first)
        named |= (others == 0) & (at < len(categories))
    copies = repeated & (expected < _UNLIKELY)
    disputed = _weight_of_equals(alike[first], ones) > 1
    # A category of its own names a thing, such as a product, which is bound to come again.
    by_chance = disputed[copies].sum() > _MOST_DISPUTED * copies.sum()
    return copies & (not by_chance and named[copies].sum() <= copies.sum() / 2)
