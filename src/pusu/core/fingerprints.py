"""Keys that rows share only if they are equal."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pusu.core.batch import Batch, Coded
from pusu.core.text import CHAR_GRAMS, PHRASES, Bag, Columns, Text, units_of
from pusu.kernels import Strings
from pusu.kernels.arrays import Array, Keys, is_sparse, scramble


def fingerprints(columns: Sequence[Array], rows: int) -> Keys:
    """Return a key for each row, which rows share only if they are equal in every column."""
    keys = np.zeros(rows, np.uint64)
    for column in columns:
        if column.dtype == np.float64:
            column = (column + 0.0).view(np.uint64)  # adding 0 turns -0.0 into 0.0
        keys = scramble(keys + column.astype(np.uint64))
    return keys


def bag_fingerprints(bag: Bag) -> Keys:
    """Return a key for each text, from its tokens and its length."""
    tokens = scramble(bag.keys[bag.ids] + bag.amounts.astype(np.float64).view(np.uint64))
    sums = np.diff(np.append(np.uint64(0), tokens.cumsum())[bag.starts])
    return sums + bag.lengths.astype(np.uint64)


def row_fingerprints(batch: Batch) -> Keys:
    """Return a key for each row's features, which is the same in any batch."""
    values, categories = comparable_columns(batch)
    return fingerprints([*values, *categories], batch.rows)


class ComparableColumns(NamedTuple):
    """A batch's features, as arrays whose items are equal where the cells are."""

    values: list[Array]  # numbers and texts
    categories: list[Array]


def comparable_columns(batch: Batch) -> ComparableColumns:
    columns = ComparableColumns([], [])
    if is_sparse(batch.block):
        columns.values.append(bag_fingerprints(Columns(batch.block_names).bag(batch)))
        return columns
    for name in dict.fromkeys([*batch.block_names, *batch.features]):
        feature = batch.features.get(name)
        if isinstance(feature, Coded):
            columns.categories.append(feature.hashes())
        elif isinstance(feature, Strings):
            columns.values.append(bag_fingerprints(_single_words(batch, name)))
        else:
            numbers = batch.number(name)
            columns.values.append(np.where(np.isnan(numbers), np.inf, numbers))
    return columns


def _single_words(batch: Batch, name: str) -> Bag:
    """Return a text's words, which tell copies as well as its phrases, at a third of the cost."""
    bag = batch.bags.get((name, PHRASES)) or batch.bags.get((name, CHAR_GRAMS))
    if bag is None:
        return Text(name, replace(PHRASES, word_grams=1, solo_grams=1)).bag(batch)
    return bag.keeping(units_of(bag.keys) == 1)
