"""Every compiled loop over a dense matrix against its twin."""

import numpy as np
import pytest

from pusu.kernels import NO_THRESHOLD, Flag, loops
from pusu.kernels.arrays import starts_of
from tests.kernels.twinning import (
    CLASS_COUNTS,
    DTYPES,
    LAYOUTS,
    draw_labels,
    draw_values,
    needs_compiled,
    run_both,
)

pytestmark = needs_compiled


def calls(random, matrix, classes):
    """The name and the other arguments of each call that a matrix is put through."""
    rows, columns = matrix.shape
    mean, scale, offset = random.normal(size=(3, classes, columns))
    scores = random.normal(size=(rows, classes))
    starts = starts_of(random.integers(0, 8, columns))
    table = random.normal(size=(starts[-1] + 1, classes))
    for weighted, threshold in [(False, NO_THRESHOLD), (True, NO_THRESHOLD), (True, 0.5)]:
        labels = draw_labels(random, rows, classes, weighted)
        yield "sum_moments", [*labels, classes]
        yield "sum_dense", [*labels, threshold, offset]
        yield "count_cells", [starts, *labels, table]
        yield "add_dense", [scale.T.copy(), threshold, scores]
    yield "add_quadratic", [mean, scale, offset, -1e9, scores]
    yield "add_quadratic", [mean, scale, offset, -10.0 * columns, scores]
    yield "add_lookups", [starts, table, scores]


def assert_twins_agree(random, matrix, classes):
    for name, arguments in calls(random, matrix, classes):
        run_both(name, matrix, *arguments)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_types_and_layouts(random, dtype, layout):
    assert_twins_agree(random, LAYOUTS[layout](draw_values(random, (131, 37), dtype)), 3)


@pytest.mark.parametrize("classes", CLASS_COUNTS)
def test_class_counts(random, classes):
    assert_twins_agree(random, draw_values(random, (131, 19)), classes)


@pytest.mark.parametrize("layout", ["c", "fortran"])
@pytest.mark.parametrize("shape", [(0, 3), (3, 0), (0, 0), (1, 1), (4100, 1), (17, 2051)])
def test_empty_long_and_wide_shapes(random, shape, layout):
    assert_twins_agree(random, LAYOUTS[layout](draw_values(random, shape)), 2)


@pytest.mark.parametrize(
    ("dtype", "oddities"),
    [
        ("f8", [np.nan]),
        ("f8", [np.inf]),
        ("f8", [np.nan, np.inf, -np.inf, -1.5, -0.0]),
        ("f8", [2.0**31, 1e100, 5e-324]),
        ("f4", [np.nan, np.inf, -np.inf, -0.5]),
        ("i8", [2**63 - 1]),
        ("i8", [2**32, 2**32 - 1]),
        ("i8", [-(2**63)]),
        ("i4", [-1, 2**31 - 1]),
    ],
)
@pytest.mark.parametrize(("layout", "columns"), [("c", 11), ("c", 19), ("fortran", 11)])
def test_odd_values(random, dtype, oddities, layout, columns):
    matrix = draw_values(random, (200, columns), dtype, oddities)
    assert_twins_agree(random, LAYOUTS[layout](matrix), 3)


def test_a_column_that_is_missing_in_a_whole_class(random):
    matrix = draw_values(random, (50, 3))
    matrix[:, 1] = np.nan
    assert_twins_agree(random, matrix, 2)


@pytest.mark.parametrize(
    ("value", "flags"),
    [
        (1, 0),
        (np.nan, 0),
        (0.5, Flag.FRACTION),
        (-1, Flag.NEGATIVE),
        (2, Flag.BEYOND),
        (np.inf, Flag.BEYOND | Flag.INFINITE),
    ],
)
def test_each_odd_cell_raises_its_own_flag(value, flags):
    arguments = starts_of([2]), np.zeros((3, 1)), np.zeros((1, 1))
    assert run_both("add_lookups", np.array([[value]], float), *arguments) == flags


def test_arrays_that_do_not_fit_the_matrix_are_refused(random):
    matrix = draw_values(random, (5, 4))
    for name, arguments in calls(random, matrix, 2):
        misfits = [matrix[:4], matrix[0]] + ([] if name == "sum_moments" else [matrix[:, :3]])
        for misfit in misfits:
            with pytest.raises(ValueError, match="do not fit"):
                getattr(loops, name)(misfit, *arguments)


@pytest.mark.parametrize("starts", [[0, 9, 4], [1, 2, 4], [0, 2, 5], [0, -1, 4]])
def test_starts_that_leave_the_table_are_refused(starts):
    with pytest.raises(ValueError, match="do not fit"):
        loops.add_lookups(np.zeros((1, 2)), np.array(starts), np.zeros((5, 2)), np.zeros((1, 2)))
