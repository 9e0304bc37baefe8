"""Running a compiled loop beside its NumPy twin, and awkward input to run them on."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pusu.kernels import COMPILED, loops, twins

needs_compiled = pytest.mark.skipif(
    not COMPILED, reason="the compiled kernels are not built, or PUSU_KERNELS=numpy"
)

# The first six are read in place; the rest are converted first.
DTYPES = ["f8", "f4", "i8", "i4", "u1", "?", "i1", "u2", "u8", "f2", ">f8"]
# Between them they use every width of block that the loops are unrolled for.
CLASS_COUNTS = [1, 2, 3, 4, 5, 7, 9, 13, 17, 23, 42]


def unaligned(matrix):
    moved = np.zeros(matrix.nbytes + 1, np.uint8)[1:].view(matrix.dtype).reshape(matrix.shape)
    moved[...] = matrix
    return moved


LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "strided": lambda matrix: matrix.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "cropped": lambda matrix: np.pad(matrix, 1)[1:-1, 1:-1],
    "reversed": lambda matrix: matrix[::-1, ::-1].copy()[::-1, ::-1],
    "broadcast": lambda matrix: np.broadcast_to(matrix[:1], matrix.shape),
    "unaligned": unaligned,
}


def run_both(name, *arguments):
    """Assert that both return the same and write the same. Gives the compiled loop's result."""
    outcomes = []
    for backend in (loops, twins):
        # A copy would lose the layout of the first argument, which only cross_cells writes to.
        first = arguments[0].copy() if name in ("cross_cells", "softmax") else arguments[0]
        given = [first, *map(copy.copy, arguments[1:])]
        result = getattr(backend, name)(*given)
        outcomes.append((result, *(part for part in given if isinstance(part, np.ndarray))))
    assert_same(*outcomes)
    return outcomes[0][0]


def assert_same(found, expected):
    if isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif not isinstance(expected, np.ndarray):
        assert found == expected
    elif expected.dtype.kind == "f":
        assert_allclose(found, expected, rtol=1e-11, atol=1e-11, strict=True)
    else:
        assert_array_equal(found, expected, strict=True)


def draw_values(random, shape, dtype="f8", oddities=()):
    """Values from 0 to below 6, with one cell in twenty drawn from `oddities`."""
    values = random.uniform(0, 6, shape)
    values = (values > 3 if dtype == "?" else values).astype(dtype)
    if len(oddities):
        odd = random.random(shape) < 0.05
        values[odd] = random.choice(np.array(oddities, dtype), odd.sum())
    return values


def draw_labels(random, rows, classes, weighted):
    """Some codes are of no class, and some weights are 0."""
    weights = random.exponential(size=rows) * (random.random(rows) > 0.1)
    return random.integers(-1, classes + 1, rows, np.int32), weights if weighted else None
