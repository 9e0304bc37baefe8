"""The loops over sparse matrices against their twins, and the guard against malformed ones."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from pusu.errors import DataError
from pusu.kernels import NO_THRESHOLD, Csr, Flag, add_sparse, as_csr, sum_by_class, without_repeats
from pusu.kernels.arrays import starts_of
from tests.kernels.twinning import (
    CLASS_COUNTS,
    DTYPES,
    draw_labels,
    draw_values,
    needs_compiled,
    run_both,
)

# Each spoils the 3 by 3 identity matrix.
FAULTS = {
    "negative index": {"indices": [0, -1, 2]},
    "index one too large": {"indices": [0, 1, 3]},
    "huge index": {"indices": [0, 2**31 - 1, 2]},
    "falling starts": {"indptr": [0, 2, 1, 3]},
    "negative start": {"indptr": [-5, 1, 2, 3]},
    "start past the end": {"indptr": [0, 1, 2, 4]},
    "huge start in the middle": {"indptr": [0, 2**31 - 1, 2, 3]},
    "too few values": {"data": [1, 1]},
    "too few indices": {"indices": [0, 1]},
}


def spoilt(fault, index_type="i4", layout=sparse.csr_array):
    matrix = layout(np.eye(3))
    for name, values in FAULTS[fault].items():
        setattr(matrix, name, np.array(values, float if name == "data" else index_type))
    return matrix


def draw_csr(random, rows=40, dtype="f8", index_type="i4", oddities=()):
    """Unsorted and with repeats. Rows are empty, short, or about as long as a loop's buffer."""
    starts = starts_of(random.choice([0, 1, 9, 255, 256, 257, 600], rows)).astype(index_type)
    values = draw_values(random, starts[-1], dtype, oddities)
    return Csr(values, random.integers(0, 900, starts[-1], index_type), starts, (rows, 900))


def run_all(random, matrix, classes):
    """The flags that each call met."""
    rows, columns = matrix.shape
    listed, starts = random.permutation(rows), np.linspace(0, rows, classes + 1).astype(np.int64)
    sums, scores = random.normal(size=(classes, columns)), random.normal(size=(rows, classes))
    met = {run_both("find_repeats", matrix)[0]}
    for weighted, threshold in [(False, NO_THRESHOLD), (True, NO_THRESHOLD), (True, 0.5)]:
        _, weights = draw_labels(random, rows, classes, weighted)
        met.add(run_both("sum_sparse", matrix, listed, starts, weights, threshold, sums))
        met.add(run_both("add_sparse", matrix, sums.T.copy(), threshold, scores))
    return met


@needs_compiled
@pytest.mark.parametrize("index_type", ["i4", "i8"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_types(random, dtype, index_type):
    assert run_all(random, draw_csr(random, 40, dtype, index_type), 3) == {0}


@needs_compiled
@pytest.mark.parametrize("index_type", ["i4", "i8"])
@pytest.mark.parametrize("classes", CLASS_COUNTS)
def test_class_counts(random, classes, index_type):
    assert run_all(random, draw_csr(random, 12, "f8", index_type), classes) == {0}


@needs_compiled
@pytest.mark.parametrize("shape", [(0, 4), (4, 0), (4, 4)])
def test_nothing_stored(random, shape):
    assert run_all(random, sparse.csr_array(shape), 2) == {0}


@needs_compiled
def test_a_view_of_some_rows_over_strided_arrays(random):
    data, indices, starts, _ = draw_csr(random)
    view = Csr(data.repeat(2)[::2], indices.repeat(2)[::2], starts[10:31], (20, 900))
    assert run_all(random, view, 2) == {0}


@needs_compiled
@pytest.mark.parametrize(
    ("value", "flag"), [(np.nan, Flag.MISSING), (np.inf, Flag.INFINITE), (-1, Flag.NEGATIVE)]
)
def test_odd_values(random, value, flag):
    assert run_all(random, draw_csr(random, oddities=[value]), 3) == {0, flag}


@needs_compiled
@pytest.mark.parametrize(
    ("row", "flags"), [(0, 0), (1, Flag.NEGATIVE), (2, Flag.MALFORMED), (-1, Flag.MALFORMED)]
)
def test_only_the_listed_rows_are_read(row, flags):
    matrix, sums = sparse.csr_array([[1.0], [-1.0]]), np.zeros((1, 1))
    arguments = np.array([row]), starts_of([1]), None, NO_THRESHOLD, sums
    assert run_both("sum_sparse", matrix, *arguments) == flags


@pytest.mark.parametrize("index_type", ["i4", "i8"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_loops_themselves_refuse_a_malformed_matrix(fault, index_type):
    matrix = spoilt(fault, index_type)
    matrix.has_canonical_format = False
    with pytest.raises(DataError, match="malformed"):
        sum_by_class(matrix, np.zeros(3, np.int32), None, 1)
    with pytest.raises(DataError, match="malformed"):
        add_sparse(matrix, np.ones((3, 2)), NO_THRESHOLD, np.zeros((3, 2)))
    with pytest.raises(DataError, match="malformed"):
        without_repeats(matrix)


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix, sparse.bsr_array])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_malformed_matrix_is_refused_before_scipy_reads_it(fault, layout):
    with pytest.raises(DataError, match="malformed"):
        as_csr(spoilt(fault, layout=layout))


@pytest.mark.parametrize("row", [-1, 3])
def test_coordinates_outside_the_matrix_are_refused(row):
    matrix = sparse.coo_array(np.eye(3))
    matrix.coords[0][1] = row
    with pytest.raises(DataError, match="malformed"):
        as_csr(matrix)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_every_format_becomes_csr(random, layout):
    dense = random.poisson(0.5, (6, 4))
    found = as_csr(sparse.csr_array(dense).asformat(layout))
    assert found.format == "csr"
    assert_array_equal(found.toarray(), dense)


def test_repeats_are_summed_in_a_copy_and_only_where_there_are_any():
    repeated = sparse.csr_array(([1.0, 2, 4], [1, 0, 1], [0, 3]))
    assert without_repeats(repeated).data.tolist() == [2, 5]
    assert repeated.data.tolist() == [1, 2, 4]
    unsorted = sparse.csr_array(([1.0, 2, 4], [1, 0, 1], [0, 2, 3]))
    assert without_repeats(unsorted) is unsorted
