"""Bins and the cells of pairs against their twins."""

import numpy as np
import pytest

from pusu.arrays import starts_of
from pusu.kernels import Flag, loops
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


@pytest.mark.parametrize("rows", [0, 1, 300])
@pytest.mark.parametrize("pairs", [0, 1, 4])
def test_pairs_of_cells_inside_and_outside_their_maps(random, pairs, rows):
    cells = random.integers(-2, 9, (3 + pairs, rows), np.int32)
    starts = starts_of(random.integers(0, 8, 2 * pairs))
    maps = random.integers(-1, 50, starts[-1], np.int32)
    run_both("cross_cells", cells, random.integers(0, 3, 2 * pairs), maps, starts)


@pytest.mark.parametrize(
    ("sides", "starts"),
    [([0, 2], [0, 2, 4]), ([-1, 0], [0, 2, 4]), ([0, 1], [0, 2, 5]), ([0, 1, 0], [0, 1, 2, 4])],
)
def test_pairs_that_point_outside_are_refused(sides, starts):
    cells, maps = np.zeros((3, 5), np.int32), np.zeros(4, np.int32)
    with pytest.raises(ValueError, match="do not fit"):
        loops.cross_cells(cells, np.array(sides), maps, np.array(starts))
