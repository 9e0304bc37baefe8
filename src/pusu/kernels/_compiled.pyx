# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""The binding of the C kernels. It checks every shape; twins/ says what each function does."""

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport INT32_MAX, UINT32_MAX, int32_t, int64_t, uint8_t

from pusu.kernels cimport declarations as c

import numpy as np

include "_crossing.pxi"
include "_texts.pxi"

cdef dict TYPES = {
    np.dtype(np.float64): c.OF_FLOAT64,
    np.dtype(np.float32): c.OF_FLOAT32,
    np.dtype(np.int64): c.OF_INT64,
    np.dtype(np.int32): c.OF_INT32,
    np.dtype(np.uint8): c.OF_UINT8,
    np.dtype(np.bool_): c.OF_UINT8,
}


cdef int require(bint fits) except -1:
    if not fits:
        raise ValueError("the arrays given to a kernel do not fit each other")
    return 0


cdef int checked(int met) except -1:
    if met & c.NO_MEMORY:
        raise MemoryError
    return met


cdef class Held:
    """An array of any numeric type, kept in place while a kernel reads it."""

    cdef Py_buffer view
    cdef c.Type type

    def __cinit__(self, array, int dimensions):
        if array.dtype not in TYPES or not array.flags.aligned:
            array = array.astype(np.float64)
        self.type = TYPES[array.dtype]
        PyObject_GetBuffer(array, &self.view, PyBUF_RECORDS_RO)
        require(self.view.ndim == dimensions)

    def __dealloc__(self):
        PyBuffer_Release(&self.view)

    cdef c.Dense dense(self) noexcept:
        return c.Dense(
            <const char *>self.view.buf, self.type, self.view.shape[0], self.view.shape[1],
            self.view.strides[0], self.view.strides[1],
        )


cdef class HeldSparse:
    cdef Held values, indices
    cdef const int64_t[::1] starts
    cdef c.Sparse sparse

    def __cinit__(self, matrix):
        self.values = Held(np.ascontiguousarray(matrix.data), 1)
        self.indices = Held(np.ascontiguousarray(matrix.indices), 1)
        self.starts = np.ascontiguousarray(matrix.indptr, np.int64)
        require(self.indices.type in (c.OF_INT32, c.OF_INT64) and self.starts.shape[0] > 0)
        self.sparse = c.Sparse(
            self.values.view.buf, self.indices.view.buf, self.values.type, self.indices.type,
            &self.starts[0], self.starts.shape[0] - 1, matrix.shape[1],
            min(self.values.view.shape[0], self.indices.view.shape[0]),
        )


cdef const double *weights_of(const double[::1] weights, int64_t rows) except? NULL:
    if weights is None:
        return NULL
    require(weights.shape[0] == rows)
    return &weights[0]


cdef c.Labels labels_of(
    const int32_t[::1] codes, const double[::1] weights, int64_t rows, int64_t classes
) except *:
    require(codes.shape[0] == rows)
    return c.Labels(&codes[0], weights_of(weights, rows), classes)


cdef int check_starts(
    const int64_t[::1] starts, int64_t columns, const double[:, ::1] table
) except -1:
    cdef int64_t bins = table.shape[0], classes = table.shape[1]
    require(starts.shape[0] == columns + 1 and starts[0] == 0 and starts[columns] + 1 == bins)
    require(bins < INT32_MAX and bins * classes < UINT32_MAX)
    cdef Py_ssize_t column
    for column in range(columns):
        require(starts[column] <= starts[column + 1])
    return 0


def sum_moments(matrix, const int32_t[::1] codes, const double[::1] weights, int64_t classes):
    cdef Held held = Held(matrix, 2)
    cdef c.Dense x = held.dense()
    cdef c.Labels labels = labels_of(codes, weights, x.rows, classes)
    cdef int met
    sums = np.zeros((4, classes, x.columns))
    sums[1] = np.nan
    cdef double[:, :, ::1] out = sums
    with nogil:
        met = c.sum_moments(x, labels, &out[0, 0, 0], &out[1, 0, 0], &out[2, 0, 0], &out[3, 0, 0])
    checked(met)
    return sums


def sum_dense(
    matrix, const int32_t[::1] codes, const double[::1] weights, double threshold,
    double[:, ::1] sums,
):
    cdef Held held = Held(matrix, 2)
    cdef c.Dense x = held.dense()
    cdef c.Labels labels = labels_of(codes, weights, x.rows, sums.shape[0])
    cdef int met
    require(sums.shape[1] == x.columns)
    with nogil:
        met = c.sum_dense(x, labels, threshold, &sums[0, 0])
    return checked(met)


def add_quadratic(
    matrix, const double[:, ::1] mean, const double[:, ::1] scale, const double[:, ::1] offset,
    double floor, double[:, ::1] scores,
):
    cdef Held held = Held(matrix, 2)
    cdef c.Dense x = held.dense()
    cdef int64_t classes = scores.shape[1]
    cdef int met
    require(scores.shape[0] == x.rows)
    require(mean.shape[0] == scale.shape[0] == offset.shape[0] == classes)
    require(mean.shape[1] == scale.shape[1] == offset.shape[1] == x.columns)
    marks = bytearray(x.rows)
    cdef uint8_t *distant = marks
    with nogil:
        met = c.add_quadratic(
            x, classes, &mean[0, 0], &scale[0, 0], &offset[0, 0], floor, &scores[0, 0], distant
        )
    return np.flatnonzero(np.frombuffer(marks, np.uint8)) if checked(met) else None


def add_dense(matrix, const double[:, ::1] slope, double threshold, double[:, ::1] scores):
    cdef Held held = Held(matrix, 2)
    cdef c.Dense x = held.dense()
    cdef int met
    require(scores.shape[0] == x.rows and slope.shape[1] == scores.shape[1])
    require(slope.shape[0] == x.columns)
    with nogil:
        met = c.add_dense(x, slope.shape[1], &slope[0, 0], threshold, &scores[0, 0])
    return checked(met)


def sum_sparse(
    matrix, const int64_t[::1] rows, const int64_t[::1] starts, const double[::1] weights,
    double threshold, double[:, ::1] sums,
):
    cdef HeldSparse held = HeldSparse(matrix)
    cdef const double *shares = weights_of(weights, held.sparse.rows)
    cdef int met = 0
    cdef Py_ssize_t k
    require(sums.shape[1] == held.sparse.columns and starts.shape[0] == sums.shape[0] + 1)
    for k in range(sums.shape[0]):
        require(0 <= starts[k] <= starts[k + 1] <= rows.shape[0])
    with nogil:
        for k in range(sums.shape[0]):
            met |= c.sum_sparse(
                held.sparse, &rows[starts[k]], starts[k + 1] - starts[k], shares, threshold,
                &sums[k, 0],
            )
    return checked(met)


def add_sparse(matrix, const double[:, ::1] slope, double threshold, double[:, ::1] scores):
    cdef HeldSparse held = HeldSparse(matrix)
    cdef int met
    require(scores.shape[0] == held.sparse.rows and slope.shape[1] == scores.shape[1])
    require(slope.shape[0] == held.sparse.columns)
    with nogil:
        met = c.add_sparse(held.sparse, slope.shape[1], &slope[0, 0], threshold, &scores[0, 0])
    return checked(met)


def find_repeats(matrix):
    cdef HeldSparse held = HeldSparse(matrix)
    cdef int met, found = 0
    with nogil:
        met = c.find_repeats(held.sparse, &found)
    return checked(met), bool(found)


def count_cells(
    cells, const int64_t[::1] starts, const int32_t[::1] codes, const double[::1] weights,
    double[:, ::1] counts,
):
    cdef Held held = Held(cells, 2)
    cdef c.Dense x = held.dense()
    cdef c.Labels labels = labels_of(codes, weights, x.rows, counts.shape[1])
    cdef int met
    check_starts(starts, x.columns, counts)
    with nogil:
        met = c.count_cells(x, &starts[0], labels, &counts[0, 0])
    return checked(met)


def add_lookups(
    cells, const int64_t[::1] starts, const double[:, ::1] table, double[:, ::1] scores
):
    cdef Held held = Held(cells, 2)
    cdef c.Dense x = held.dense()
    cdef int met
    require(scores.shape[0] == x.rows and scores.shape[1] == table.shape[1])
    check_starts(starts, x.columns, table)
    with nogil:
        met = c.add_lookups(x, &starts[0], table.shape[1], &table[0, 0], &scores[0, 0])
    return checked(met)


def sum_by_bin(
    const int32_t[:, ::1] bins, const int64_t[::1] starts, const double[:, ::1] values,
    double[:, ::1] sums,
):
    require(values.shape[0] == bins.shape[1] and values.shape[1] == sums.shape[1])
    check_starts(starts, bins.shape[0], sums)
    with nogil:
        c.sum_by_bin(
            &bins[0, 0], bins.shape[0], bins.shape[1], &starts[0], values.shape[1], &values[0, 0],
            &sums[0, 0],
        )


def find_bins(const double[::1] values, const double[::1] edges, int32_t[::1] bins):
    cdef int met
    require(bins.shape[0] == values.shape[0])
    with nogil:
        met = c.find_bins(&values[0], values.shape[0], &edges[0], edges.shape[0], &bins[0])
    return checked(met)


def average_softmax(
    bins, unknown, const double[:, ::1] logs, const double[:, :, ::1] moments, double[:, ::1] scores
):
    cdef Held held_bins = Held(bins, 2), held_flags = Held(unknown, 2)
    cdef c.Dense x = held_bins.dense(), flags = held_flags.dense()
    cdef int64_t size = logs.shape[1], classes = scores.shape[1]
    cdef int met
    require(x.type == c.OF_INT32 and flags.type == c.OF_UINT8 and size > 0 and logs.shape[0] > 0)
    require(x.rows == scores.shape[0] and flags.rows == x.rows)
    require(moments.shape[0] == flags.columns)
    require(moments.shape[1] == classes + 1 and moments.shape[2] == size)
    with nogil:
        met = c.average_softmax(
            x, flags, size, &logs[0, 0], logs.shape[0], &moments[0, 0, 0], classes, &scores[0, 0]
        )
    require(not checked(met))


def softmax(double[:, ::1] scores):
    cdef int64_t hopeless
    require(scores.shape[1] > 0)
    with nogil:
        hopeless = c.softmax(&scores[0, 0], scores.shape[0], scores.shape[1])
    return hopeless


def spread_row(const double[::1] values, bint add, double[:, ::1] scores):
    require(values.shape[0] == scores.shape[1])
    with nogil:
        c.spread_row(&values[0], add, &scores[0, 0], scores.shape[0], scores.shape[1])
