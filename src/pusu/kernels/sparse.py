"""Sparse matrices from users, which may be malformed, made safe to compute with."""

from typing import NamedTuple, NoReturn

import numpy as np

from pusu.errors import DataError
from pusu.kernels.arrays import Array, Matrix
from pusu.kernels.backend import loops
from pusu.kernels.flags import Flag
from pusu.kernels.twins.numbers import is_malformed


class Csr(NamedTuple):
    """All that the kernels read of a CSR matrix, for use without importing SciPy."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]


def refuse_malformed() -> NoReturn:
    raise DataError("The sparse matrix is malformed: its indices point outside it.")


def as_csr(matrix: Matrix, check_indices: bool = True) -> Matrix:
    """Return the matrix as CSR, or refuse it if it is malformed.

    SciPy trusts indices, so skip their check only where kernels alone will read them.
    """
    if len(matrix.shape) != 2:
        raise DataError("A sparse matrix must have two dimensions. Reshape your data.")
    if matrix.format != "csr":
        matrix = _converted(matrix)
    starts = matrix.indptr
    if (
        len(starts) != matrix.shape[0] + 1
        or starts[0] != 0
        or starts[-1] > min(len(matrix.indices), len(matrix.data))
        or (starts[1:] < starts[:-1]).any()
        or matrix.indices.dtype not in (np.int32, np.int64)
        or (check_indices and is_malformed(matrix))
    ):
        refuse_malformed()
    return matrix


def _converted(matrix: Matrix) -> Matrix:
    """Convert another sparse format to CSR, once it is known to be sound."""
    try:
        if matrix.format == "csc":
            as_csr(matrix.T)
        elif matrix.format == "bsr":
            matrix.check_format(full_check=True)
        elif matrix.format == "coo":  # its constructor checks the coordinates
            matrix = type(matrix)((matrix.data, matrix.coords), shape=matrix.shape)
    except ValueError:
        refuse_malformed()
    return matrix.tocsr()


def without_repeats(matrix: Matrix) -> Matrix:
    """Sum the cells that are stored twice, since a threshold applies to their sum."""
    if matrix.has_canonical_format:
        return matrix
    met, repeats = loops.find_repeats(matrix)
    if met & Flag.MALFORMED:
        refuse_malformed()
    if repeats:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix
