"""The threaded products, on whichever kernels are in use, against plain matrix algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from pusu.kernels import (
    NO_THRESHOLD,
    Flag,
    add_dense,
    add_sparse,
    sum_by_class,
    summary_chunks,
    transpose_aligned,
    use_threads,
)
from tests.kernels.twinning import draw_labels, draw_values


@pytest.mark.parametrize(("form", "rows"), [(np.asarray, 9000), (sparse.csr_array, 300)])
def test_sums_are_right_and_the_same_on_any_number_of_threads(random, form, rows):
    dense = random.random((rows, 1000), np.float32)
    codes, weights = draw_labels(random, rows, 33, weighted=True)
    found = []
    for threads in (1, 3):
        with use_threads(threads):
            found.append(sum_by_class(form(dense), codes, weights, 33)[0])
    assert_array_equal(*found)
    assert_allclose(found[0], (weights * (codes == np.arange(33)[:, None])) @ dense)


def test_infinities_that_cancel_across_chunks_are_flagged_without_a_warning():
    matrix = np.zeros((4200, 1000), np.float32)
    assert len(summary_chunks(*matrix.shape, 1)) > 1
    matrix[0, 0], matrix[-1, 0] = np.inf, -np.inf
    _, met = sum_by_class(matrix, np.zeros(len(matrix), np.int32), None, 1)
    assert met == Flag.INFINITE | Flag.NEGATIVE


@pytest.mark.parametrize("classes", [3, 40])
def test_a_missing_count_adds_nothing_with_few_classes_or_many(random, classes):
    matrix = draw_values(random, (50, 40), oddities=[np.nan])
    slope, scores = random.random((classes, 40)), np.zeros((50, classes))
    assert add_dense(matrix, transpose_aligned(slope), NO_THRESHOLD, scores) == Flag.MISSING
    assert_allclose(scores, np.nan_to_num(matrix) @ slope.T)


def test_a_large_sparse_product_is_right_on_any_number_of_threads(random):
    dense, slope = random.random((1601, 1000)), random.random((1000, 2))
    dense[-1, -1] = -1
    matrix, found = sparse.csr_array(dense), np.zeros((2, len(dense), 2))
    for threads, scores in zip((1, 3), found, strict=True):
        with use_threads(threads):
            assert add_sparse(matrix, slope, NO_THRESHOLD, scores) == Flag.NEGATIVE
    assert_array_equal(*found)
    assert_allclose(found[0], dense @ slope)
