"""Bins and the cells of pairs against their twins."""

import numpy as np
import pytest

from pusu.kernels import Flag
from tests.kernels.twinning import needs_compiled, run_both

pytestmark = needs_compiled


@pytest.mark.parametrize("count", [0, 1, 7, 8, 9, 500])
@pytest.mark.parametrize("edge_count", [0, 1, 2, 3, 31, 256])
def test_bins_with_tied_edges_and_values_on_them(random, edge_count, count):
    edges = np.sort(random.normal(size=edge_count).round(1))
    values = random.normal(size=count).round(1)
    values[4::9] = np.nan
    assert run_both("find_bins", values, edges, np.zeros(count, np.int32)) == 0


def test_infinity_falls_in_an_outer_bin_and_is_flagged():
    values, edges, bins = np.array([-np.inf, np.inf]), np.array([0.0, 1.0]), np.zeros(2, np.int32)
    assert run_both("find_bins", values, edges, bins) == Flag.INFINITE


@pytest.mark.parametrize("spread", [1e-320, 1, 1e100, 1.7e308])
@pytest.mark.parametrize("power", [1, 9], ids=["even", "skewed"])
def test_bins_on_and_beside_each_edge(random, spread, power):
    edges = np.unique(random.uniform(-1, 1, 255) ** power * spread)
    values = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    values = np.append(np.tile(values, 3), [np.nan, -np.inf, np.inf, 1.7e308])
    run_both("find_bins", values, edges, np.zeros(len(values), np.int32))


@pytest.mark.parametrize("terms", [0, 1, 4, 7])
@pytest.mark.parametrize("width", [1, 2, 3, 7, 26])
def test_sums_by_bin_with_rows_that_have_none(random, terms, width):
    starts = np.arange(terms + 1) * 5
    bins = random.integers(-2, 7, (terms, 50), np.int32)
    values = random.normal(size=(50, width))
    run_both("sum_by_bin", bins, starts, values, np.ones((starts[-1] + 1, width)))
