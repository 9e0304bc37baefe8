"""A typed batch as the matrices that scikit-learn's classifiers do best with.

Each has every row of the batch, but learns its scales and vocabularies from the training rows.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.feature_selection import chi2
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, OneHotEncoder, OrdinalEncoder, StandardScaler

from pusu.core.batch import Coded
from pusu.core.text import Tokenizer, bag_of_texts
from pusu.evaluation.comparison.rows import ComparedRows
from pusu.kernels import Strings
from pusu.kernels.arrays import Array, Floats, Indices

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


def _encoded(encoder: Any, values: Array, train: Indices) -> Any:
    """Fit an encoder to one column's training rows, and apply it to all rows."""
    return encoder.fit(values[train, None]).transform(values[:, None])


def _standardised(values: Floats, train: Indices) -> Any:
    """Put the mean for missing values, beside a column that flags them."""
    encoder = make_pipeline(
        MaxAbsScaler(),  # so that no square overflows
        StandardScaler(),
        SimpleImputer(add_indicator=True, keep_empty_features=True),
    )
    return sparse.csr_array(_encoded(encoder, values, train).clip(-_FARTHEST, _FARTHEST))


def _one_hot(column: Coded, train: Indices) -> Any:
    """Missing is a category too, and the rarest share one."""
    encoder = OneHotEncoder(max_categories=_MOST_CATEGORIES, handle_unknown="infrequent_if_exist")
    return _encoded(encoder, column.codes, train)


def _native(column: Coded, train: Indices) -> Floats:
    encoder = OrdinalEncoder(
        max_categories=_MOST_NATIVE_CATEGORIES,
        handle_unknown="use_encoded_value",
        unknown_value=np.nan,
    )
    return _encoded(encoder, column.codes, train)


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
        elif isinstance(column, Coded):
            parts.append(_one_hot(column, train))
        else:
            parts.append(_standardised(column, train))
    matrix = sparse.hstack(parts, format="csr")
    if matrix.nnz > np.prod(matrix.shape) / 5:
        return matrix.toarray()
    # Neither liblinear nor the trees take 64-bit indices.
    matrix.indices = matrix.indices.astype(np.int32)
    matrix.indptr = matrix.indptr.astype(np.int32)
    return matrix


def for_boosting(rows: ComparedRows, train: Indices) -> tuple[Floats, list[bool]]:
    """Return a matrix with its missing values, and which of its columns are categories."""
    parts = []
    categorical = []
    for column in _columns(rows):
        if isinstance(column, sparse.csr_array):
            part = _best_words(column, rows, train).toarray()
        elif isinstance(column, Coded):
            part = _native(column, train)
        elif np.isnan(column[train]).all():  # boosting cannot bin it
            part = np.zeros((len(column), 1))
        else:
            part = column[:, None]
        parts.append(part)
        categorical += [isinstance(column, Coded)] * part.shape[1]
    return np.hstack(parts, dtype=np.float64), categorical
