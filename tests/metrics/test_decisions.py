import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pusu.errors import DataError
from pusu.metrics.decisions import cost_vector, decide, expected_cost, threshold
from tests.metrics.forecasts import draw


def test_a_class_left_out_costs_one():
    assert cost_vector({"b": 5}, ["a", "b"]).tolist() == [1, 5]
    assert cost_vector(None, ["a", "b"]) is None


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        ({"c": 1}, "names 'c'"),
        ({"a": -1}, "'a' is -1"),
        ({"a": np.nan}, "'a' is nan"),
        ({"b": np.inf}, "'b' is inf"),
        ({"b": "much"}, "'b' is 'much'"),
        ({"a": 0, "b": 0}, "'a', 'b' are all zero"),
        ([1, 2], "must map"),
    ],
)
def test_unusable_costs_are_refused_by_name(costs, message):
    with pytest.raises(DataError, match=message):
        cost_vector(costs, ["a", "b"])


def test_decisions_have_the_least_expected_cost():
    _, p, _ = draw(200, 4)
    costs = np.array([1, 5, 0, 2.0])
    risks = p @ (costs[:, None] * (1 - np.eye(4)))
    assert_array_equal(decide(p, costs), risks.argmin(axis=1))
    assert_allclose(expected_cost(p, costs), risks.min(axis=1))
    assert_array_equal(decide(p, None), p.argmax(axis=1))


def test_the_last_class_is_chosen_only_above_the_threshold():
    costs = np.array([1.0, 3.0])
    assert threshold(costs) == 0.25
    assert decide(np.array([[0.76, 0.24], [0.75, 0.25], [0.74, 0.26]]), costs).tolist() == [0, 0, 1]
