"""The compiled scorer of one row gives a batch's answers, and only for rows that are clean."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pusu.core.batch import Batch, Coded
from pusu.core.fitted.row_scoring import compile_row_scorer
from pusu.core.grids import Bins, Contrast, Grid, GridLayout, Levels
from pusu.core.schema import Column, Schema
from pusu.core.terms import Lookup
from pusu.kernels.arrays import softmax

COLUMNS = [
    Column("debt"),
    Column("income", missing=("-1", "n/a")),
    Column("city", "category"),
    Column("idle"),
]
SCHEMA = Schema([column.name for column in COLUMNS], {column.name: column for column in COLUMNS})
CITIES = ("Lima", "Oslo", "Pune")
CLEAN = {"debt": 2.0, "income": 4, "city": "Oslo", "idle": 0.0}


@pytest.fixture(scope="module")
def term():
    edges, codes = np.array([0.5, 1.0, 2.0]), ((-999.0,), ())
    debt = Bins("debt", edges, (-999.0,))
    ratio = Contrast("debt", edges, other="income", codes=codes)
    gap = Contrast("debt", edges, other="income", operator="-", scale=0.1, codes=codes)
    city = Levels("city", CITIES, counts_missing=True)
    coarse = (
        Bins("debt", edges[1:2], (-999.0,)),
        Contrast("debt", edges[:1], other="income", codes=codes),
        Levels("city", CITIES[:2]),
    )
    singles = [Grid((axis,)) for axis in (debt, ratio, gap, city)]
    layout = GridLayout((*singles, Grid(coarse[1:]), Grid(coarse)))
    table = np.random.default_rng(0).normal(size=(layout.table_size, 3))
    table[-1] = 0
    return Lookup(layout, table)


@pytest.fixture(scope="module")
def score(term):
    return compile_row_scorer(SCHEMA, ("a", "b", "c"), np.zeros(3), [term])


def test_clean_rows_score_as_in_a_batch(term, score):
    rng = np.random.default_rng(0)
    numbers = {name: rng.integers(1, 30, 300) / 10 for name in ("debt", "income", "idle")}
    codes = rng.integers(0, 3, 300, np.int32)
    evidence = term.evidence(Batch(300, numbers | {"city": Coded(codes, CITIES)}))
    rows = pd.DataFrame(numbers | {"city": np.take(CITIES, codes)}).to_dict("records")
    found = [list(score(row).values()) for row in rows]
    assert_allclose(found, softmax(evidence.sum(axis=1)), rtol=1e-13)


@pytest.mark.parametrize(
    "change",
    [
        *({"debt": value} for value in (np.inf, -999, "2", True)),
        *({"income": value} for value in (0, -1)),
        *({"city": value} for value in ("", "oslo", " Oslo", "Rome", 1)),
        {"idle": "junk"},
        {"extra": 1.0},
    ],
    ids=str,
)
def test_any_other_row_is_handed_over(score, change):
    assert list(score(CLEAN)) == ["a", "b", "c"]
    assert score(CLEAN | change) is None


@pytest.mark.parametrize("name", CLEAN)
def test_a_blank_scores_as_in_a_batch(term, score, name):
    row = CLEAN | {name: None}
    numbers = {key: np.array([row[key]], float) for key in ("debt", "income", "idle")}
    city = Coded(np.array([-1 if row["city"] is None else 1], np.int32), CITIES)
    expected = softmax(term.evidence(Batch(1, numbers | {"city": city})).sum(axis=1))[0]
    left_out = {key: value for key, value in row.items() if key != name}
    for blank in (row, CLEAN | {name: np.nan}, left_out):
        assert_allclose(list(score(blank).values()), expected, rtol=1e-13)


def test_a_row_with_a_misspelled_key_is_handed_over(score):
    assert score({name.replace("idle", "idel"): value for name, value in CLEAN.items()}) is None


def test_a_model_with_more_terms_has_no_such_scorer(term):
    assert compile_row_scorer(SCHEMA, ("a", "b", "c"), np.zeros(3), [term, term])(CLEAN) is None
