"""A matrix of counts, dense or sparse, summed by class or multiplied by slopes."""

from functools import reduce
from operator import or_

import numpy as np

from pusu.kernels import twins
from pusu.kernels.arrays import Codes, Floats, Matrix, starts_of
from pusu.kernels.backend import COMPILED, loops
from pusu.kernels.flags import Flag
from pusu.kernels.pool import fold_threads, map_threads, row_chunks
from pusu.kernels.sparse import Csr, refuse_malformed

NO_THRESHOLD = float("nan")
_CELLS_FOR_A_THREAD = 1 << 19


def summary_chunks(rows: int, columns: int, classes: int) -> list[slice]:
    """Cut rows into chunks so large that their summaries by class are small beside them."""
    return row_chunks(rows, max((1 << 22) // max(columns, 1), 128 * classes))


@np.errstate(invalid="ignore", over="ignore")
def sum_by_class(
    matrix: Matrix,
    codes: Codes,
    weights: Floats | None,
    classes: int,
    threshold: float = NO_THRESHOLD,
) -> tuple[Floats, int]:
    """Return the weighted sums as classes by columns, and the `Flag`s that were met."""
    if not isinstance(matrix, np.ndarray):
        return _sum_sparse(matrix, codes, weights, classes, threshold)

    def sum_chunk(rows: slice) -> tuple[Floats, int]:
        sums = np.zeros((classes, matrix.shape[1]))
        shares = None if weights is None else weights[rows]
        return sums, loops.sum_dense(matrix[rows], codes[rows], shares, threshold, sums)

    chunks = summary_chunks(len(matrix), matrix.shape[1], classes)
    return fold_threads(sum_chunk, chunks, lambda a, b: (a[0] + b[0], a[1] | b[1]))


def _sum_sparse(
    matrix: Matrix, codes: Codes, weights: Floats | None, classes: int, threshold: float
) -> tuple[Floats, int]:
    shifted = (codes + 1).astype(np.uint16 if classes < 1 << 16 else np.int64)
    rows = np.argsort(shifted, kind="stable")  # a radix sort, for 16 bits
    starts = starts_of(np.bincount(shifted, minlength=classes + 1))[1:]
    sums = np.zeros((classes, matrix.shape[1]))

    def sum_group(group: slice) -> int:
        bounds = starts[group.start : group.stop + 1]
        return loops.sum_sparse(matrix, rows, bounds, weights, threshold, sums[group])

    worth_threads = COMPILED and len(matrix.data) > 1 << 17
    groups = row_chunks(classes, classes // 16 if worth_threads else classes)
    met = reduce(or_, map_threads(sum_group, groups))
    if met & Flag.MALFORMED:
        refuse_malformed()
    return sums, met


def transpose_aligned(matrix: Floats) -> Floats:
    """Return a transposed copy that starts on a cache line, so that its rows span few of them."""
    room = np.empty(matrix.size + 8)
    first = -room.ctypes.data % 64 // 8
    transposed = room[first : first + matrix.size].reshape(matrix.shape[::-1])
    transposed[...] = matrix.T
    return transposed


def add_dense(matrix: Matrix, slope: Floats, threshold: float, scores: Floats) -> int:
    """Add the product with `slope` (columns by classes) to `scores`, by BLAS if that is faster."""
    kernels = twins if min(slope.shape) >= 32 and len(matrix) >= 32 else loops
    return kernels.add_dense(matrix, slope, threshold, scores)


def add_sparse(matrix: Matrix, slope: Floats, threshold: float, scores: Floats) -> int:
    """Add the product with `slope` (columns by classes) to `scores`, on threads if large."""

    def add_rows(rows: slice) -> int:
        starts = matrix.indptr[rows.start : rows.stop + 1]
        part = Csr(matrix.data, matrix.indices, starts, (len(starts) - 1, matrix.shape[1]))
        return loops.add_sparse(part, slope, threshold, scores[rows])

    if (parts := len(matrix.data) // _CELLS_FOR_A_THREAD) < 2:
        met = loops.add_sparse(matrix, slope, threshold, scores)
    else:
        chunks = row_chunks(matrix.shape[0], -(-matrix.shape[0] // parts))
        met = reduce(or_, map_threads(add_rows, chunks))
    if met & Flag.MALFORMED:
        refuse_malformed()
    return met
