import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls, rosen, rosen_der

from pusu.core.batch import Batch, Labels
from pusu.core.grids import Bins, Grid
from pusu.tuned.binning import choose_bins
from pusu.tuned.encoding import EncodedSample
from pusu.tuned.examples import Examples
from pusu.tuned.left_out import bin_evidence
from pusu.tuned.solvers import lbfgs, solve_nonnegative
from pusu.tuned.views import View, smoothed_counts


@pytest.mark.parametrize("seed", range(20))
def test_the_bounded_solver_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    matrix, target = rng.normal(size=(40, 25)) + rng.normal(size=(40, 1)), rng.normal(size=40)
    found = solve_nonnegative(
        matrix.T @ matrix, matrix.T @ target, np.ones(25, bool), rng.random(25) < 0.5
    )
    assert_allclose(found, nnls(matrix, target)[0], atol=1e-8)


def test_descent_finds_the_bottom_of_a_curved_valley():
    assert_allclose(lbfgs(lambda x: (rosen(x), rosen_der(x)), 4, 200), 1, atol=1e-3)


def equal_bins(values):
    labels = Labels(np.zeros(len(values), np.int32), 1)
    return choose_bins(Bins("x", np.zeros(0)), values, labels, 1.0, 32)


def test_a_heavily_tied_value_has_a_bin_to_itself():
    values = np.concatenate([np.linspace(-1, 1, 1000), np.zeros(300)])
    bins = equal_bins(values)
    assert [value for value in np.unique(values) if bins.bin_of(value) == bins.bin_of(0)] == [0]
    assert 28 <= len(bins.edges) <= 34


def test_neighbouring_floats_can_be_told_apart():
    low, high = 1.0, np.nextafter(1.0, 2)
    bins = equal_bins(np.array([low, high, -1.7e308, 1.7e308]))
    assert [bins.bin_of(value) for value in (-1.7e308, low, high, 1.7e308)] == [0, 1, 2, 3]


@pytest.mark.parametrize("features", ["a", "ab", "abc"])
@pytest.mark.parametrize("way", ["by case", "by row", "by fold"])
def test_left_out_evidence_is_that_of_counts_without_the_row(features, way):
    rng, rows = np.random.default_rng(0), np.arange(400)
    axes = tuple(Bins(name, np.array([-0.5, 0.5])) for name in features)
    sample = EncodedSample(Batch.of_matrix(rng.normal(size=(400, 3)), tuple("abc")))
    for axis in axes:
        sample.add(axis)
    labels, grid, view = (
        Labels(rng.integers(0, 3, 400).astype(np.int32), 3),
        Grid(axes),
        View("raw"),
    )
    folds = (rows % 12).astype(np.int32) if way == "by fold" else None
    removed = np.ones(400) if way == "by row" else None
    examples = Examples(rows, labels.codes, labels.totals, np.ones(400), removed, folds)
    found = bin_evidence(sample.count(grid, labels, folds), view, 1.0, sample.bins(grid), examples)
    for row in range(5):
        rest = Labels(
            labels.codes, 3, (rows != row if folds is None else folds != folds[row]) * 1.0
        )
        counts = smoothed_counts(grid, sample.count(grid, rest, None).counts, [None] * len(axes))
        shares = rest.totals[:, None] / (400 if folds is None else rest.totals.sum())
        expected = view.evidence(shares, *counts)[:, sample.bins(grid)[row]]
        assert_allclose(found[:, row], expected[1:] - expected[0], atol=1e-5)


def test_edges_have_few_digits_and_keep_clear_of_the_values():
    values = np.array([-1234.5678, 3, 4, 75.8371, 75.8395, 1_000_003, 3_000_041])
    assert equal_bins(values).edges.tolist() == [-600, 3.5, 40, 75.838, 500_000, 2_000_000]
