import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from pusu.kernels import loops
from tests.kernels.twinning import CLASS_COUNTS, needs_compiled, run_both


@pytest.mark.parametrize("classes", [*CLASS_COUNTS, 1500])
def test_even_tiny_probabilities_keep_their_digits(random, classes):
    scores = random.uniform(-340, 340, (30_000 // classes, classes))
    expected = softmax(scores, axis=1)
    assert loops.softmax(scores) == 0
    assert_allclose(scores, expected, rtol=1e-14)


@needs_compiled
@pytest.mark.parametrize("rows", [0, 1, 1100])
@pytest.mark.parametrize("classes", [1, 2, 3, 9])
def test_scores_that_are_huge_or_not_finite(random, classes, rows):
    scores = random.choice([0, 1, -800, 1e308, -1e308, np.inf, -np.inf, np.nan], (rows, classes))
    assert run_both("softmax", scores) == (~np.isfinite(scores.max(axis=1))).sum()


def test_a_class_that_is_ruled_out_gets_exactly_zero():
    scores = np.array([[-np.inf, -1e300]])
    loops.softmax(scores)
    assert scores.tolist() == [[0, 1]]


@needs_compiled
@pytest.mark.parametrize("add", [False, True])
@pytest.mark.parametrize("classes", CLASS_COUNTS)
def test_spreading_a_row(random, classes, add):
    run_both("spread_row", random.normal(size=classes), add, random.normal(size=(7, classes)))


@needs_compiled
@pytest.mark.parametrize(("classes", "components"), [(1, 1), (2, 5), (2, 32), (3, 11), (9, 45)])
def test_average_softmax_agrees_with_its_twin(classes, components):
    rng = np.random.default_rng(0)
    bins, unknown = rng.integers(0, 20, (4, 50), np.int32).T, rng.random((50, 6)) < 0.4
    logs, moments = 9 * rng.normal(size=(20, components)), rng.random((6, classes + 1, components))
    scores = 30 * rng.normal(size=(50, classes))
    scores[::2, 1:2] = -np.inf
    run_both("average_softmax", bins, unknown, logs, 5 * moments, scores)
    with pytest.raises(ValueError, match="do not fit"):
        loops.average_softmax(bins + 1, unknown, logs, moments, scores)
