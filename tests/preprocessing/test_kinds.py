"""Columns that are easily taken for another kind."""

from datetime import time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pusu.errors import DataError, quietly
from pusu.io import as_table
from pusu.preprocessing import infer, read_batch
from tests.io.customers import TARGET, frame
from tests.io.reading import as_list, learn, reread

either_path = pytest.mark.parametrize("column", [list, pl.Series])
CHANCE = np.random.default_rng(0)


@either_path
@pytest.mark.parametrize(
    "cells",
    [["15:17:13", "00:30"], ["3:17:13 PM", "12:30 am"], [time(15, 17, 13), time(0, 30)]],
)
def test_a_time_of_day_is_its_hours(column, cells):
    found = learn({"x": column(cells)})
    assert (found.features, found.notices) == ({"x": [pytest.approx(15.286944), 0.5]}, "")
    assert reread({"x": ["6:00 PM", time(6), "25:00"]}, found.schema).features["x"] == [18, 6, None]


def test_a_time_is_no_number_in_a_column_of_amounts():
    found = reread({"x": ["15:17"]}, learn({"x": [1.5]}).schema)
    assert found.features["x"] == [None]
    assert "without a number" in found.notices


@pytest.mark.parametrize("column", [list, pd.Series, pl.Series])
def test_a_duration_is_its_seconds(column):
    found = learn({"x": column([timedelta(minutes=2), None])})
    assert (found.features["x"], found.schema.column("x").unit) == ([120, None], "seconds")


@pytest.mark.parametrize(
    "cell", ["Dec-2011", "December 2011", "2011-12", "2011/12", "12/2011", "2011年12月"]
)
def test_a_month_is_its_first_day(cell):
    assert learn({"x": [cell]}).features == learn({"x": ["2011-12-01"]}).features


@pytest.mark.parametrize(
    "cells",
    [
        [f"{year}-{year % 100 + 1:02}" for year in range(2001, 2016)],
        ["4711-01", "4711-02", "5000-12"],
        ["1:10", "1:20", "1:50", "1:100"],
        ["1", "2", "3", ">3"],
        ["<30", ">30"],
    ],
    ids=["seasons", "part numbers", "dilutions", "a scale", "ranges"],
)
def test_what_only_resembles_a_month_a_time_or_a_limit_is_a_category(cells):
    assert learn({"x": cells * 10}).kinds == {"x": "category"}


@either_path
@pytest.mark.parametrize("mark", ".,")
def test_a_limit_lies_just_beyond_its_number(column, mark):
    cells = ["<0.15", "> 7", "≤0.15", ">=7", "<0", *(f"{n}.5" for n in range(20))]
    found = learn({"x": column([cell.replace(".", mark) for cell in cells])})
    below, above, at_most, at_least, negative = found.features["x"][:5]
    assert 0.1499 < below < at_most == 0.15
    assert 7 == at_least < above < 7.0001
    assert (negative < 0, found.notices) == (True, "")


def test_digits_beside_letters_are_categories():
    found = learn({"boat": [*map(str, range(1, 17)), "A", "B", "C", "D", "C D"] * 10})
    assert found.kinds == {"boat": "category"}
    assert "codes such as 'A'" in found.notices
    with pytest.raises(DataError, match="--missing 'unknown'"):
        learn({"age": [*map(str, range(18, 50)), *["unknown"] * 8] * 10})


@pytest.mark.parametrize("dtype", [int, float, str])
def test_repeating_integer_ids_are_categories(dtype):
    cells = CHANCE.integers(1000, 1100, 1000).astype(dtype)
    found = learn({"store_id": cells, "education_num": cells})
    assert found.kinds == {"store_id": "category", "education_num": "number"}
    assert "'store_id'" in found.notices


def test_padded_numbers_that_reach_zero_are_announced():
    found = learn({"x": [f"{n:05}" for n in [0, *CHANCE.integers(0, 500, 2000)]]})
    assert "despite leading zeros: 'x'" in found.notices


def test_a_counter_that_restarts_is_ignored_or_announced():
    counter = np.r_[1:451, 1:201]
    found = learn({"id": counter, "n": counter, "hour": np.arange(650) % 24})
    assert found.kinds == {"id": "ignore", "n": "number", "hour": "number"}
    assert [name for name in found.kinds if repr(name) in found.notices] == ["id", "n"]


@pytest.mark.parametrize("spell", ["M{}".format, int])
@pytest.mark.parametrize(("repeats", "kind"), [(5, "category"), (1, "ignore")])
def test_a_small_sample_of_many_merchants_is_no_id(spell, repeats, kind):
    drawn = CHANCE.choice(100_000, 2000, replace=False) // repeats
    table = as_table({"merchant_id": [spell(n) for n in drawn]})
    with quietly():
        assert infer(table, target=None, share=0.02).schema.columns[0].kind == kind


def test_inference_hands_back_the_sample_as_its_schema_reads_it():
    table = as_table(frame().with_columns(at=pl.lit("2026-01-05 13:00")))
    with quietly():
        schema, batch, _ = infer(table, target=TARGET)
    found, expected = (
        {name: as_list(values) for name, values in read.features.items()}
        for read in (batch, read_batch(table, schema))
    )
    assert found == expected
    assert found["at (hour)"][0] == "13"
