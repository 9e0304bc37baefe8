"""Exact combinations of values score alike in a table, in one row, in SQL and in ONNX."""

from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

import pusu
from pusu.core.grids import Cross, GridLayout, Levels, Values
from pusu.core.terms import Lookup
from pusu.errors import quietly
from pusu.io import as_table
from pusu.preprocessing import read_batch
from pusu.training import Trained
from tests.export.models import train, with_gaps


def codes(rows, values, seed=0):
    """Columns that each have up to so many values: words, whole numbers and fractions."""
    draws = np.random.default_rng(seed).integers(0, values, (7, rows))
    columns = {"shop": [f"Shop {at}" for at in draws[0]], "price": draws[1] / 7 - 3}
    columns |= {f"code{at}": 7.0 * draw - 70 for at, draw in enumerate(draws[2:])}
    return with_gaps(pl.DataFrame(columns)).with_columns(y=pl.int_range(rows) % 2)


def crossing(table, *crosses):
    """A model that gives other evidence to each combination of these columns in the table."""
    kinds = {name: "category" if name == "shop" else "number" for name in table.columns[:-1]}
    fitted = train(table, classic=True, columns=kinds)._fitted
    batch = read_batch(as_table(table), fitted.schema)

    def side(name):
        return Levels(name, counts_missing=True) if name == "shop" else Values(name, np.zeros(0))

    axes = [Cross.of_sides(list(map(side, names))).of_batch(batch) for names in crosses]
    layout = GridLayout.of_axes(axes)
    evidence = np.random.default_rng(0).normal(size=(layout.table_size, 2))
    evidence[-1] = 0
    return pusu.Model(Trained(replace(fitted, terms=(Lookup(layout, evidence),))))


@cache
def by_hand(values):
    """With 300 values, seven columns have more combinations than a float can count."""
    table = codes(600, values)
    crosses = ["code0"], ["price"], ["shop", "code0"], ["price", "shop"], table.columns[:-1]
    strange = table[:3].with_columns(code0=pl.Series([0.5, 1e300, -0.0]), shop=pl.lit("SHOP 1"))
    new = codes(100, values + 2, seed=1)
    return crossing(table, *crosses), pl.concat([table[:200], new, strange]).drop("y")


@cache
def learned():
    """The label follows a pair of codes, and training had no blank."""
    random = np.random.default_rng(0)
    carrier, route = random.integers(0, (12, 40), (3000, 2)).T
    y = random.logistic(3 * random.normal(size=(12, 40))[carrier, route]) > 0
    table = pl.DataFrame({"carrier": [f"c{at}" for at in carrier], "route": route, "y": y})
    model = train(table)
    assert any(" & " in name for name in model.explain(table[:1]).names)
    return model, with_gaps(table[:200]).drop("y")


CASES = {"few": lambda: by_hand(4), "many": lambda: by_hand(300), "learned": learned}


@pytest.mark.parametrize("case", CASES)
def test_exports(runtime, case):
    runtime.check(*CASES[case]())


@pytest.mark.parametrize("case", CASES)
def test_one_row(case):
    model, table = CASES[case]()
    with quietly():
        answers = [list(model.predict_one(row).values()) for row in table.to_dicts()]
        np.testing.assert_allclose(answers, model.predict_proba(table), rtol=1e-12)
    assert model._fitted.score_clean_row(table.drop_nulls().row(0, named=True))
