"""The kernels over terms of several axes, against their twins and against plain indexing."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from pusu.kernels import Crossing, RowVariable, loops, twins
from pusu.kernels.arrays import starts_of
from tests.kernels.twinning import CLASS_COUNTS, needs_compiled, run_both

NO_BIN = -(1 << 16)
# Three variables of 4 bins. The grids are each of them, a 2 x 3 pair and a 2 x 3 x 2 triple.
MAPS = [[0, 0, 1, 1, NO_BIN], [0, 1, 2, NO_BIN, NO_BIN], [1, 0, 1, 0, NO_BIN]]
SOURCES = [[3, 0, 0], [4, 0, 0], [5, 0, 0], [0, 1, 0], [0, 1, 2]] * 2
STRIDES = [[1, 0, 0], [1, 0, 0], [1, 0, 0], [3, 1, 0], [6, 2, 1]] * 2
PARTS = np.ravel(MAPS), [0, 5, 10, 15], [0, 1, 2], SOURCES, STRIDES
CROSSING = Crossing(*(np.array(part, np.int32) for part in PARTS))
STARTS = starts_of([4, 4, 4, 6, 12] * 2)


def test_crossed_bins_are_in_c_order_and_below_zero_if_an_axis_has_none(random):
    fine = random.integers(-1, 4, (3, 2100), np.int32)
    bins = loops.cross_bins(fine, CROSSING)
    coarse = np.array([np.take(to, found) for to, found in zip(MAPS, fine, strict=True)])
    whole = (coarse >= 0).all(axis=0)
    assert_array_equal(bins[:3], fine)
    assert_array_equal(bins[4, whole], np.ravel_multi_index(coarse[:, whole], (2, 3, 2)))
    assert (bins[4, ~whole] < 0).all()


@needs_compiled
@pytest.mark.parametrize("rows", [0, 1, 2101])
@pytest.mark.parametrize("classes", CLASS_COUNTS)
def test_the_twins_agree_on_any_bins(random, rows, classes):
    fine = random.choice(np.array([0, 1, 2, 3, 3, 4, -1, 2**31 - 1, -(2**31)], np.int32), (3, rows))
    table, scores = (random.normal(size=(size, classes)) for size in (STARTS[-1] + 1, rows))
    run_both("map_codes", fine[0], CROSSING.maps[:5], fine[1])
    run_both("cross_bins", fine, CROSSING)
    run_both("add_crossed", fine, CROSSING, STARTS, table, scores)


@needs_compiled
@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("map_starts", [0, 5, 5, 15]),
        ("map_starts", [0, 5, 10, 16]),
        ("map_starts", [0, 5, 10]),
        ("mapped", [0, 1, 3]),
        ("mapped", [0, 1, -1]),
        ("sources", [[6, 0, 0]] * 10),
        ("sources", [[0, 0, -1]] * 10),
        ("strides", [[1, 0]] * 10),
    ],
)
def test_a_crossing_that_points_outside_is_refused(name, values):
    crossing = CROSSING._replace(**{name: np.array(values, np.int32)})
    with pytest.raises(ValueError, match="do not fit"):
        loops.cross_bins(np.zeros((3, 1), np.int32), crossing)


@needs_compiled
@pytest.mark.parametrize("scale", [None, 0.1])
def test_the_row_scorers_agree_and_give_up_on_the_same_rows(random, scale):
    edges = np.array([-1.0, 0.5, 2.0])
    variables = (
        RowVariable("a", None, edges, (-999.0,), blank=1),
        RowVariable("c", {"x": 0, "y": 3}, blank=-1),
        RowVariable("a", None, edges, (), "b", scale, blank=2),
        RowVariable("b", None, np.empty(0)),
        RowVariable("unused"),
    )
    table = random.normal(size=(STARTS[-1] + 1, 3))
    table[0] = -np.inf
    arguments = variables, CROSSING, STARTS, table, random.normal(size=3), ("p", "q", "r")
    arguments += ("a",), type(None)  # which plans no averaging
    scorer, twin = (
        pickle.loads(pickle.dumps(loops.RowScorer(*arguments))),
        twins.RowScorer(*arguments),
    )
    numbers = [-2.0, -1.0, 0.5, 1, 2, 0, 7.5, 1e308, 1e-308] * 3
    numbers += [-999, np.nan, np.inf, 10**400, True, "1", None, np.float32(1)]
    words = ["x", "y"] * 6 + ["z", "", 1, None, []]
    choices, answered = {"a": numbers, "b": numbers, "c": words, "unused": words}, 0
    for _ in range(1000):
        row = {name: values[random.integers(len(values))] for name, values in choices.items()}
        row.pop(random.choice([*choices, *"other keys"]), None)
        expected = twin.score(row)
        assert scorer.score(row) == (expected and pytest.approx(expected, rel=1e-13))
        assert scorer.score(row | {"extra": 1.0}) is scorer.score(list(row)) is None
        answered += expected is not None
    assert 200 < answered < 800
