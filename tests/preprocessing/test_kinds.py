"""Columns that are easily taken for another kind."""

from datetime import date, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pusu.errors import DataError, quietly
from pusu.io import as_table
from pusu.preprocessing import RowReader, infer, read_batch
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


AMOUNTS = (CHANCE.uniform(-900, 9000, 60)).round(2).tolist()


@either_path
@pytest.mark.parametrize("form", ["{:.2f} zł", "{:,.2f} min", "{:.2f}kg", "kr {:.2f}", "R {:.2f}"])
@pytest.mark.parametrize("marks", [",.", ".,"])
def test_numbers_with_one_unit_are_numbers(column, form, marks):
    cells = [form.format(amount).translate(str.maketrans(",.", marks)) for amount in AMOUNTS]
    found = learn({"x": column(cells)})
    assert (found.features, found.notices) == ({"x": AMOUNTS}, "")
    later = reread({"x": column([cells[0], "7", "7 h"])}, found.schema)
    assert later.features == {"x": [AMOUNTS[0], 7, None]}
    assert "'7 h'" in later.notices


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n}{'K' if n % 9 else ''}" for n in range(1, 99)],
        [f"{n} {'kg' if n % 5 else 'lb'}" for n in range(99)],
        [f"Room {n}" for n in range(99)],
        [f"E11.{n}" for n in range(10, 99)],
        ["36 months", "60 months"],
    ],
    ids=["thousands", "two units", "rooms", "diagnoses", "a few"],
)
def test_what_has_no_one_unit_is_no_number(cells):
    assert learn({"x": cells * 9}).kinds == {"x": "category"}


@pytest.mark.parametrize(
    ("form", "pattern"),
    [
        ("2024-W{0:02}-{1}", "9-a9-9"),
        ("{0}h {1}m", "9a 9a"),
        ("{0}:{1}", "9:9"),
        ("Tue Mar {0} 10:0{1}:00 2024", "a a 9 9:9:9 9"),
        ("{0} maaliskuuta 202{1}", "9 a 9"),
    ],
)
def test_a_pattern_that_cannot_be_read_is_named_and_is_no_id(form, pattern):
    found = learn({"x": [form.format(at // 7 + 1, at % 7) for at in range(140)]})
    assert found.kinds["x"] in ("ignore", "text")
    assert f"the pattern {pattern!r}" in found.notices
    assert "ID" not in found.notices + found.schema.column("x").note


@either_path
@pytest.mark.parametrize("code", ["V{}", "E8{}.1", "85{}A", "7C{}"])
@pytest.mark.parametrize("share", [0.004, 0.03, 0.2])
def test_codes_among_numbers_make_categories(column, code, share):
    cells = CHANCE.choice([*map(str, range(300, 500)), "250.01"] + ["250.6"] * 9, 3000).tolist()
    for at in range(int(3000 * share)):
        cells[at * 4] = code.format(10 + at % 40)
    assert learn({"diagnosis": column(cells)}).features == {"diagnosis": cells}


@pytest.mark.parametrize("form", ["C-{0}", "INV-2024-01-{0:04}", "{0}-VHVEG", "555-{0:04}", "M{0}"])
def test_an_id_is_no_unread_pattern(form):
    assert "Ignored as an ID" in learn({"x": [form.format(at) for at in range(99)]}).notices


def test_a_sign_may_stand_outside_the_unit():
    forms = ["({:.2f} zł)", "-{:.2f} zł", "({:.2f}) zł"]
    cells = [forms[at % 3].format(abs(amount)) for at, amount in enumerate(AMOUNTS)]
    assert learn({"x": cells}).features["x"] == [-abs(amount) for amount in AMOUNTS]


def test_a_few_codes_in_many_rows_make_categories():
    assert (
        learn({"x": [*map(str, [*range(300, 400)] * 2), "V45", "V58"] + ["V45"] * 20}).kinds["x"]
        == "category"
    )


def test_a_few_slips_among_numbers_make_no_categories():
    assert learn({"x": [*map(str, AMOUNTS * 5), "l2", "4O", "12a"]}).kinds == {"x": "number"}


def test_many_different_unreadable_dates_are_not_advised_to_be_missing():
    months = ["Jan", "Feb", "Mar", "Maj", "Lis"]
    with pytest.raises(DataError, match="Write them as in 2026-01-25") as raised:
        learn({"x": [f"{day}-{month}-2021" for day in range(1, 20) for month in months]})
    assert "--missing" not in str(raised.value)


def between(first, last):
    days = (date(last, 12, 31) - date(first, 1, 1)).days
    return [date(first, 1, 1) + timedelta(int(day)) for day in np.linspace(0, days, 211)]


@pytest.mark.parametrize(
    ("name", "days", "form"),
    [
        ("x", between(1949, 2004), "%d/%m/%y"),
        ("date_of_birth", between(1922, 1960), "%m/%d/%y"),
        ("x", between(1999, 2009), "%d-%b-%y"),
        ("x", between(2020, 2075), "%d.%m.%y"),
        ("x", between(2022, 2024), "%y/%m/%d"),
        ("x", between(2005, 2009), "%y-%m-%d"),
        ("x", between(1955, 2001), "%y/%m/%d"),
    ],
)
def test_a_year_of_two_digits_is_read_as_in_four(name, days, form, saved):
    expected = learn({name: days})
    cells = [f"{day:{form}}" for day in days]
    found = learn({name: cells})
    assert found.features == expected.features
    assert ("year first" in found.notices) == form.startswith("%y")
    assert reread({name: cells[:1]}, found.schema).features[name] == expected.features[name][:1]
    later = saved("\n".join([name, *cells]))
    assert reread(later, expected.schema).features == expected.features


def test_a_year_that_may_come_first_or_last_is_announced():
    cells = {"x": ["22/01/13", "22/01/14"]}
    assert "--date-order ymd" in learn(cells).notices
    assert learn(cells, date_order="ymd").features["x (year)"] == ["2022", "2022"]


@pytest.mark.parametrize(
    "column", [list, pl.Series, lambda cells: pd.Series(pd.to_datetime(cells, format="ISO8601"))]
)
def test_a_time_without_a_zone_is_in_the_zone_of_training(column):
    trained = learn({"x": column(["2024-05-01T03:00:00+08:00"])})
    for cell in ("2024-05-01 03:00:00", "2024-04-30T19:00:00Z"):
        later = reread({"x": column([cell])}, trained.schema)
        assert later.features == trained.features
        assert ("UTC+8" in later.notices) != cell.endswith("Z")
    assert RowReader(trained.schema)({"x": "2024-05-01 03:00"})["x"] == trained.features["x"][0]
