"""A typed batch as the matrices that scikit-learn's classifiers do best with.

Each has every row of the batch, but learns its scales and vocabularies from the training rows.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.feature_selection import chi2

from pusu.core.batch import Coded
from pusu.core.text import Tokenizer, bag_of_texts
from pusu.evaluation.comparison.rows import ComparedRows
from pusu.kernels import Strings
from pusu.kernels.arrays import Floats, Indices

_WORDS_AND_PAIRS = Tokenizer(word_grams=2, solo_grams=2, punctuation=False, binary=False)
_MOST_CATEGORIES = 2_000
_MOST_NATIVE_CATEGORIES = 250  # boosting takes no more than it has bins
_MOST_TREE_WORDS = 400
_MOST_CHARACTERS = 200  # of a text, cut into n-grams: in a long text the words do as well
_FARTHEST = 10  # standard deviations: one wild value must not stall a solver


def _columns(rows: ComparedRows) -> Iterator[Floats | Coded | sparse.csr_array]:
    """Yield each feature: numbers, categories, or a text's counts of tokens."""
    for name in rows.spec.schema.features:
        values = rows.batch.features.get(name)
        if isinstance(values, Strings):
            if name not in rows.token_counts:
                rows.token_counts[name] = _count_tokens(values)
            yield rows.token_counts[name]
        else:
            yield values if isinstance(values, Coded) else rows.batch.number(name)


def _count_tokens(texts: Strings) -> sparse.csr_array:
    """Count words, word pairs, and 2- to 5-grams of characters within words."""
    bag = bag_of_texts(texts, _WORDS_AND_PAIRS)
    words = sparse.csr_array(
        (np.ones(len(bag.ids)), bag.ids, bag.starts), (bag.rows, len(bag.keys))
    )
    words.sum_duplicates()
    cutter = HashingVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), norm=None, alternate_sign=False
    )
    characters = cutter.transform(text[:_MOST_CHARACTERS] for text in texts.tolist())
    return sparse.csr_array(sparse.hstack([words, characters], format="csr"))


def _scaled(values: Floats, train: Indices) -> Floats:
    """Standardise a number. Missing stays NaN."""
    known = values[train][~np.isnan(values[train])]
    if not len(known):
        return np.zeros(len(values))
    unit = np.abs(known).max() or 1  # so that no square overflows
    return (values / unit - (known / unit).mean()) / ((known / unit).std() or 1)


def _imputed(values: Floats, train: Indices) -> Any:
    """Put the mean for missing values, beside a column that flags them."""
    missing, scaled = np.isnan(values), np.nan_to_num(_scaled(values, train))
    flags = [missing] if missing[train].any() else []
    return sparse.csr_array(np.column_stack([scaled.clip(-_FARTHEST, _FARTHEST), *flags]))


def _ranks(column: Coded, train: Indices, most: int) -> Indices:
    """Rank categories by frequency. Missing is one too, and the rarest share the last rank."""
    counts = np.bincount(column.codes[train] + 1, minlength=len(column.values) + 1)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.minimum(ranks, min(most, int(np.count_nonzero(counts))))[column.codes + 1]


def _one_hot(column: Coded, train: Indices) -> Any:
    ranks = _ranks(column, train, _MOST_CATEGORIES)
    return sparse.csr_array((np.ones(len(ranks)), ranks, np.arange(len(ranks) + 1)))


def _tf_idf(counts: sparse.csr_array, train: Indices) -> Any:
    kept = np.flatnonzero(np.bincount(counts[train].indices, minlength=counts.shape[1]) > 1)
    if not len(kept):
        return sparse.csr_array((counts.shape[0], 1))
    counts = counts[:, kept]
    return TfidfTransformer(sublinear_tf=True).fit(counts[train]).transform(counts)


def _best_words(counts: sparse.csr_array, rows: ComparedRows, train: Indices) -> Any:
    """Keep the most telling words, as trees are slow to search them all."""
    words = _tf_idf(counts, train)
    merit = np.nan_to_num(chi2(words[train], rows.codes[train])[0])
    return words[:, np.argsort(-merit, kind="stable")[:_MOST_TREE_WORDS]]


def for_linear(rows: ComparedRows, train: Indices, few_words: bool = False) -> Any:
    """Return imputed numbers, one-hot categories and tf-idf. A tree needs `few_words`."""
    parts = []
    for column in _columns(rows):
        if isinstance(column, sparse.csr_array):
            parts.append(_best_words(column, rows, train) if few_words else _tf_idf(column, train))
        else:
            parts.append(
                _one_hot(column, train) if isinstance(column, Coded) else _imputed(column, train)
            )
    matrix = sparse.hstack(parts, format="csr")
    if matrix.nnz > np.prod(matrix.shape) / 5:
        return matrix.toarray()
    # Neither liblinear nor the trees take 64-bit indices.
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix


def for_boosting(rows: ComparedRows, train: Indices) -> tuple[Floats, list[bool]]:
    """Return a matrix with its missing values, and which of its columns are categories."""
    parts, categorical = [], []
    for column in _columns(rows):
        if isinstance(column, sparse.csr_array):
            part = _best_words(column, rows, train).toarray()
        elif isinstance(column, Coded):
            part = _ranks(column, train, _MOST_NATIVE_CATEGORIES)[:, None]
        else:
            part = _scaled(column, train)[:, None]
        parts.append(part)
        categorical += [isinstance(column, Coded)] * part.shape[1]
    return np.hstack(parts, dtype=np.float64), categorical
