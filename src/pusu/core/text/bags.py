"""Rows as counts of tokens: the one form in which texts are counted and scored."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pusu.core.batch import Rows
from pusu.core.text.characters import ROLES, fold, normalize
from pusu.core.text.pairs import Pairs
from pusu.core.text.tokenizer import Tokenizer
from pusu.kernels import NO_THRESHOLD, Csr, Strings, add_sparse, loops
from pusu.kernels.arrays import Array, Codes, Flags, Floats, Indices, Keys, Matrix, starts_of

# A token's spelling is kept only to be shown, so a long one is cut short.
SPELLING_BYTES = 32
SPELLING_TYPE = f"S{SPELLING_BYTES}"
TAG_BYTES = 128


def show_token(spelling: bytes, width: int = SPELLING_BYTES) -> str:
    """Return a token's stored bytes as text, with an ellipsis if they were cut short."""
    text = " ".join(spelling.decode(errors="ignore").split())
    return text + "…" if len(spelling) >= width else text


def units_of(keys: Keys) -> Array:
    """Return the number of words in each token, which is 0 for a character n-gram."""
    return keys.astype(np.uint8) & 3


@dataclass(frozen=True)
class Bag:
    """Texts as a sparse matrix: row i holds the tokens keys[ids[starts[i]:starts[i + 1]]].

    It lists no other tokens, so work on it does not grow with a model's vocabulary.
    """

    starts: Indices
    ids: Codes
    amounts: Array  # of each id: 1 for a text's
    keys: Keys
    lengths: Indices  # of each row: a text's bytes, or the number of its tags or entries
    spellings: Array | None = None

    def __getitem__(self, rows: Rows) -> Bag:
        """Return some rows, with only the keys that they use."""
        taken = self.with_rows(rows)
        return taken.renumbered(taken.used)

    def with_rows(self, rows: Rows) -> Bag:
        """Return some rows, with the same keys."""
        sizes = np.diff(self.starts)[rows]
        starts = starts_of(sizes)
        places = np.repeat(self.starts[:-1][rows] - starts[:-1], sizes) + np.arange(starts[-1])
        return self._with_occurrences(places, starts, self.lengths[rows])

    def regrouped(self, owners: Indices, rows: int) -> Bag:
        """Move each occurrence to the row that owns it, or drop it if that is -1."""
        starts = starts_of(np.bincount(owners + 1, minlength=rows + 1))[1:]
        places = np.argsort(owners, kind="stable")[starts[0] :]
        return self._with_occurrences(places, starts - starts[0], np.diff(starts))

    def _with_occurrences(self, places: Indices, starts: Indices, lengths: Indices) -> Bag:
        ids = self.ids.take(places)
        return Bag(starts, ids, self.amounts.take(places), self.keys, lengths, self.spellings)

    def keeping(self, tokens: Flags) -> Bag:
        """Return the same rows with only the flagged tokens."""
        places = np.flatnonzero(tokens.take(self.ids))
        starts = np.searchsorted(places, self.starts)
        return self._with_occurrences(places, starts, self.lengths).renumbered(tokens)

    def renumbered(self, used: Flags) -> Bag:
        """Return the bag with only the flagged keys, which must be all that its rows use."""
        ids = (np.cumsum(used, dtype=np.int32) - 1).take(self.ids)
        tokens = np.flatnonzero(used)
        spellings = None if self.spellings is None else self.spellings.take(tokens)
        return replace(self, ids=ids, keys=self.keys.take(tokens), spellings=spellings)

    @property
    def rows(self) -> int:
        return len(self.starts) - 1

    @property
    def used(self) -> Flags:
        """Which keys some row holds."""
        used = np.zeros(len(self.keys), bool)
        used[self.ids] = True
        return used

    @property
    def row_of_each(self) -> Indices:
        return np.repeat(np.arange(self.rows), np.diff(self.starts))

    @property
    def filled(self) -> Flags:
        """Which rows hold a token."""
        return self.starts[1:] > self.starts[:-1]

    @property
    def sizes(self) -> Floats:
        """Each row's summed amounts."""
        return self.sums(np.ones(len(self.keys)))

    def sums(self, by_token: Array) -> Floats:
        """Return each row's sum of its tokens' entries."""
        return self.times(by_token[:, None])[:, 0]

    def squared(self) -> Bag:
        """Return the bag with each token once in a row, and the square of its amount there."""
        from scipy.sparse import csr_array

        matrix = csr_array(self.matrix()[:3], (self.rows, len(self.keys)), np.float64, copy=True)
        matrix.sum_duplicates()
        starts = matrix.indptr.astype(np.int64)
        return Bag(starts, matrix.indices.astype(np.int32), matrix.data**2, self.keys, self.lengths)

    def matrix(self) -> Csr:
        return Csr(self.amounts, self.ids, self.starts, (self.rows, len(self.keys)))

    def times(self, table: Array) -> Floats:
        """Return the product with a table of tokens: each row's sum of its tokens' entries."""
        sums = np.zeros((self.rows, table.shape[1]))
        add_sparse(self.matrix(), np.ascontiguousarray(table, float), NO_THRESHOLD, sums)
        return sums

    def times_pairs(self, table: Pairs) -> Floats:
        """Return the same product, with a table of only the pairs that occur."""
        sums = np.zeros((self.rows, table.width))
        loops.add_pairs(self.matrix(), table, sums)
        return sums


def bag_of_texts(strings: Strings, tokenizer: Tokenizer, spell: bool = False) -> Bag:
    """Tokenise the texts. If `spell`, also keep how each token is written."""
    if tokenizer.tags:
        return _bag_of_tags(strings)
    lengths = strings.sizes
    strings = normalize(strings)
    width = SPELLING_BYTES if spell else 0
    starts, ids, keys, spelled = loops.tokenize(
        strings.data, strings.offsets, ROLES, tokenizer.cutting, width
    )
    spellings = spelled.view(SPELLING_TYPE)[:, 0] if spell else None
    return Bag(starts, ids, np.ones(len(ids), np.uint8), keys, lengths, spellings)


def _bag_of_tags(strings: Strings) -> Bag:
    """Make each line one token, like a single word, spelled as it is first written."""
    rows = [text.splitlines() for text in strings.tolist()]
    ids_by_key: dict[int, int] = {}
    ids_by_tag: dict[str, int] = {}
    spellings: list[bytes] = []
    for tag in dict.fromkeys(chain.from_iterable(rows)):
        digest = hashlib.blake2b(fold(tag).lower().encode(), digest_size=8).digest()
        key = int.from_bytes(digest, "little") & ~3 | 1  # as `units_of` reads it
        if key not in ids_by_key:
            ids_by_key[key] = len(spellings)
            spellings.append(tag.encode())
        ids_by_tag[tag] = ids_by_key[key]

    ids_by_row = [dict.fromkeys(map(ids_by_tag.__getitem__, tags)) for tags in rows]
    sizes = np.fromiter(map(len, ids_by_row), np.int64)
    ids = np.fromiter(chain.from_iterable(ids_by_row), np.int32)
    keys = np.fromiter(ids_by_key, np.uint64)
    amounts = np.ones(len(ids), np.uint8)
    return Bag(starts_of(sizes), ids, amounts, keys, sizes, np.array(spellings, f"S{TAG_BYTES}"))


def bag_of_matrix(counts: Matrix, spell: bool = False) -> Bag:
    """Read a sparse matrix's columns as single words, with a count x as log2(1 + x)."""
    counts = counts.astype(np.float64)
    counts.sum_duplicates()
    counts.data[np.isnan(counts.data)] = 0
    counts.eliminate_zeros()
    columns, ids = np.unique(counts.indices, return_inverse=True)
    return Bag(
        counts.indptr.astype(np.int64),
        ids.astype(np.int32),
        np.log2(1 + counts.data),
        columns.astype(np.uint64) << np.uint64(2) | np.uint64(1),
        np.diff(counts.indptr).astype(np.int64),
        np.char.add(b"x", columns.astype("S20")).astype(SPELLING_TYPE) if spell else None,
    )
