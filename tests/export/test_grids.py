"""Every kind of axis, alone and crossed, finds the bin that Python finds."""

from dataclasses import replace
from functools import cache
from itertools import product

import numpy as np
import polars as pl
import pytest

import pusu
from pusu.core.grids import Bins, Contrast, Grid, GridLayout, Levels
from pusu.core.terms import Lookup
from pusu.training import Trained
from tests.export.models import train

NUMBERS = [None, 0.0, 0.1, 0.3, 1.0, -1.0, 3.0, 0.7, -999.0, -998.0, 1.7e308, -1.6e308, 1e200]
NUMBERS += [1e-200, 5e-324, -5e-324]
LETTERS = ["p", "q", "r", "s", "unseen", None]


@cache
def fitted():
    table = {"u": [0.5, 1.5, 2.5, 4], "v": [1.5, 0.2, 3, 7], "c": list("pqrs"), "y": list("aabb")}
    return train(table, classic=True)._fitted


def model_of(*grids):
    """A model that gives each bin of these grids other evidence."""
    layout = GridLayout(tuple(Grid(axes) for axes in grids))
    table = np.random.default_rng(0).normal(size=(layout.table_size, 2))
    table[-1] = 0
    return pusu.Model(Trained(replace(fitted(), terms=(Lookup(layout, table),))))


def cases():
    rows = [(*pair, LETTERS[at % 6]) for at, pair in enumerate(product(NUMBERS, repeat=2))]
    return pl.DataFrame(rows, ["u", "v", "c"], orient="row")


@pytest.mark.parametrize(("operator", "scale"), [("/", 1), ("-", 1), ("-", 0.1), ("-", -3.0)])
def test_contrasts_alone_and_in_pairs(runtime, operator, scale):
    edges = np.unique([-1, 0, 0.1 / 0.3, 1 / 3, 0.3 / 0.1, 0.3 - 0.1, 1 - 0.1 * 3, 0.1 + 3 * 0.3])
    codes = (-999.0,), (-998.0,)
    fine = Contrast("u", edges, (1.0,), other="v", operator=operator, scale=scale, codes=codes)
    letters = Levels("c", tuple("pqrs"))
    runtime.check(
        model_of((fine,), (letters,), (replace(fine, edges=edges[::2]), letters)), cases()
    )


@pytest.mark.parametrize("counts_missing", [False, True])
def test_special_values_and_groups_in_a_triple(runtime, counts_missing):
    u = Bins("u", np.array([0, 0.3, 1]), (-999.0, 0.1))
    v = Bins("v", np.array([]), (-998.0,))
    c = Levels("c", tuple("pqrs"), counts_missing=counts_missing, groups=(1, 0, 2, 1))
    triple = replace(u, edges=u.edges[1:2]), v, replace(c, groups=(0, 1, 1, 0))
    runtime.check(model_of((u,), (v,), (c,), triple), cases())
