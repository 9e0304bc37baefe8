import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import nnls, rosen, rosen_der

from pusu.core.batch import Batch, Labels
from pusu.core.grids import Bins, Grid, Pair
from pusu.core.stats import CellCounts
from pusu.tuned.bins import choose_bins
from pusu.tuned.descent import descend
from pusu.tuned.examples import Examples
from pusu.tuned.left_out import cell_evidence
from pusu.tuned.nonnegative import solve_nonnegative
from pusu.tuned.views import FINE, view_of


@pytest.mark.parametrize("seed", range(20))
def test_the_bounded_solver_agrees_with_scipy(seed):
    rng = np.random.default_rng(seed)
    matrix, target = rng.normal(size=(40, 25)) + rng.normal(size=(40, 1)), rng.normal(size=40)
    found = solve_nonnegative(
        matrix.T @ matrix, matrix.T @ target, np.ones(25, bool), rng.random(25) < 0.5
    )
    assert_allclose(found, nnls(matrix, target)[0], atol=1e-8)


def test_descent_finds_the_bottom_of_a_curved_valley():
    assert_allclose(descend(lambda x: (rosen(x), rosen_der(x)), 4, 200), 1, atol=1e-3)


def test_a_heavily_tied_value_has_a_bin_to_itself():
    values = np.concatenate([np.linspace(-1, 1, 1000), np.zeros(300)])
    bins = choose_bins("x", values, None, 32)
    assert [value for value in np.unique(values) if bins.cell_of(value) == bins.cell_of(0)] == [0]
    assert 28 <= len(bins.edges) <= 34


def test_neighbouring_floats_can_be_told_apart():
    low, high = 1.0, np.nextafter(1.0, 2)
    bins = choose_bins("x", np.array([low, high, -1.7e308, 1.7e308]), None, 32)
    assert [bins.cell_of(value) for value in (-1.7e308, low, high, 1.7e308)] == [0, 1, 2, 3]


@pytest.mark.parametrize("part", [0, 2], ids=["single", "pair"])
@pytest.mark.parametrize("removed", [None, np.ones(200)], ids=["by case", "by row"])
def test_left_out_evidence_is_that_of_counts_without_the_row(part, removed):
    rng = np.random.default_rng(0)
    batch = Batch.of_matrix(rng.normal(size=(200, 2)), ("a", "b"))
    codes = rng.integers(0, 3, 200).astype(np.int32)
    axes = tuple(Bins(name, np.array([-0.5, 0.5])) for name in "ab")
    grid = Grid(axes, (Pair(*axes),))
    cells, totals = grid.cells(batch)[:, part], Labels(codes, 3).totals

    def view_without(row):
        labels = Labels(np.where(np.arange(200) == row, np.int32(-1), codes), 3)
        counts = CellCounts.of(grid, batch, labels).counts
        return view_of(grid, counts, part, FINE, rows=1e12), labels.totals  # so with no smoothing

    found = cell_evidence(
        view_without(-1)[0], cells, Examples(batch, codes, totals, np.ones(200), removed)
    )
    for row in range(5):
        (evidence, counts), rest = view_without(row)
        expected = evidence(rest[:, None] / 200, *counts)[:, cells[row]]
        assert_allclose(found[:, row], expected[1:] - expected[0], atol=1e-5)
