"""Where a batch's tokens come from: a text column, or the columns of a matrix of counts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import ClassVar, TypeAlias

import numpy as np

from pusu.core.batch import Batch, Row
from pusu.core.records import record
from pusu.core.text.bags import (
    SPELLING_BYTES,
    TAG_BYTES,
    Bag,
    bag_of_matrix,
    bag_of_texts,
    show_token,
)
from pusu.core.text.tokenizer import Tokenizer
from pusu.kernels import Strings
from pusu.kernels.arrays import Indices, Matrix


@record("text_source")
class Text:
    is_text: ClassVar[bool] = True

    name: str
    tokenizer: Tokenizer

    def spelling(self, token: bytes) -> str:
        return show_token(token, TAG_BYTES if self.tokenizer.tags else SPELLING_BYTES)

    def bag(self, batch: Batch, spell: bool = False) -> Bag:
        bag = batch.bags.get((self.name, self.tokenizer))
        return bag or bag_of_texts(batch.text(self.name), self.tokenizer, spell)

    def tokenized(self, batch: Batch) -> Batch:
        """Return the batch with this text's bag kept, so that no subset is tokenised again."""
        bag = self.bag(batch, spell=True)
        return replace(batch, bags={**batch.bags, (self.name, self.tokenizer): bag})

    def ends(self, batch: Batch) -> Indices:
        """Return a generous bound on the number of tokens before each row, and then in all."""
        longest = max(self.tokenizer.word_grams, self.tokenizer.solo_grams)
        per_byte = longest + 2 * self.tokenizer.char_grams
        return batch.text(self.name).offsets * per_byte

    def batch_of(self, row: Row) -> Batch:
        return Batch(1, {self.name: Strings.of([row[self.name]])})


@record("matrix_source")
class Columns:
    is_text: ClassVar[bool] = False

    names: Sequence[str]
    name: str = "counts"

    def spelling(self, token: bytes) -> str:
        """Return the column that a token such as x12 stands for."""
        return self.names[int(token[1:])]

    def _matrix(self, batch: Batch) -> Matrix:
        from scipy.sparse import csr_array

        return csr_array(batch.matrix(self.names))

    def bag(self, batch: Batch, spell: bool = False) -> Bag:
        if bag := batch.bags.get(self.name):
            return bag
        matrix = self._matrix(batch)
        if np.isinf(matrix.data).any():
            batch.refuse_infinity(self.names)
        if (matrix.data < 0).any():
            rule = "a sparse matrix is read as counts of 0 or more. Pass measurements dense."
            batch.refuse(self.names, lambda values: values < 0, rule)
        return bag_of_matrix(matrix, spell)

    def tokenized(self, batch: Batch) -> Batch:
        return replace(batch, bags={**batch.bags, self.name: self.bag(batch, spell=True)})

    def ends(self, batch: Batch) -> Indices:
        return self._matrix(batch).indptr.astype(np.int64)

    def batch_of(self, row: Row) -> Batch:
        return Batch.of_row(row, self.names)


TokenSource: TypeAlias = Text | Columns


def token_chunks(source: TokenSource, batch: Batch, width: int = 1) -> list[slice]:
    """Return the rows in runs that take little memory, with `width` numbers for each token."""
    ends = source.ends(batch)
    size = max((1 << 24) // max(width, 4), 1 << 14)
    if ends[-1] <= size:
        return [slice(0, batch.rows)]
    cuts = np.searchsorted(ends, np.arange(0, ends[-1], size))
    return [slice(*bounds) for bounds in pairwise(np.unique([*cuts, batch.rows]).tolist())]
