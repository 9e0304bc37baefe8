"""How cells are read, and how a column's kind is decided."""

import random
import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from pusu.errors import DataError, PusuWarning
from pusu.io import as_table
from pusu.preprocessing import ParseDiagnostics, read_batch
from tests.io.reading import learn, reread

# Strings take a quicker path in Polars than in a list.
either_path = pytest.mark.parametrize("column", [list, pl.Series])
CHANCE = random.Random(0)


@either_path
@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1,234.50", "2,000", "1.234"], [1234.5, 2000, 1.234]),
        (["1 234", "1\u00a0234,5", "1'234"], [1234, 1234.5, 1234]),
        (["7%", "12.5 %"], [0.07, 0.125]),
        (["$40", "-$3", "5 $", "$ 6", "(12.50)"], [40, -3, 5, 6, -12.5]),
        ([" $ (1,497.89)", "($5)", "(5) $", " $ -   ", "(5)"], [-1497.89, -5, -5, 0, -5]),
        (["118.89 DR", "113.16 CR", "£1,200.50Dr", "￡7"], [-118.89, 113.16, -1200.5, 7]),
        (["−2", "１２", "1e3", "+.5", "12,34,567"], [-2, 12, 1000, 0.5, 1234567]),
        (["1", "?", "NA", "N/A", "null", "-", "#N/A", "#DIV/0!"], [1] + [None] * 7),
    ],
)
def test_numbers(column, cells, numbers):
    found = learn({"x": column(cells)})
    assert (found.features["x"], found.notices) == (numbers, "")


@pytest.mark.parametrize(
    "cell", ["1.5abc", "1_000", "0x10", "1 2", "1.5.2", "10²", "--5", "(5", "-5 DR"]
)
def test_what_only_resembles_a_number_is_reported(cell, saved):
    found = learn(saved(f"x,y\n{cell},a\n" + "".join(f"{n}.5,b\n" for n in range(30))))
    assert found.features["x"][0] is None
    assert re.search(f"1 cell of 'x' .*first '{re.escape(cell)}'.*line 2", found.notices)


@either_path
@pytest.mark.parametrize(
    ("other", "options", "number"),
    [
        ("0.5", {}, 1234),
        ("0,5", {}, 1.234),
        ("1", {"decimal": "."}, 1234),
        ("1", {"decimal": ","}, 1.234),
    ],
)
def test_a_lone_comma_is_settled_from_outside(column, other, options, number):
    assert learn({"x": column(["1,234"]), "z": [other]}, **options).features["x"] == [number]


def test_two_currencies_are_announced():
    found = learn({"x": ["5 €", "¥6", "₺7"]})
    assert found.features["x"] == [5, 6, 7]
    assert "mixes amounts in '¥', '€', '₺'" in found.notices


def test_a_lone_point_between_semicolons(saved):
    german = learn(saved("x;y\n12,5;a\n")).schema
    path = saved("x;y\n1.234;a\n")
    assert "--decimal ," in learn(path).notices
    assert reread(path, german).features["x"] == [1234]


@either_path
def test_percentages_beside_bare_numbers_are_announced(column):
    assert "also numbers above 1" in learn({"x": column(["12%", "15", "17%"])}).notices
    percent, bare = (learn({"x": cells}).schema for cells in (["12%"], ["12"]))
    assert "no % sign" in reread({"x": column(["12"])}, percent).notices
    assert "no % sign" in reread({"x": column(["12%"])}, bare).notices


@either_path
@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2026-01-25", "2026-01-25"),
        ("25.1.2026", "2026-01-25"),
        ("1/25/26 1:30 PM", "2026-01-25 13:30"),
        ("2026年1月25日", "2026-01-25"),
        ("25 Jan 2026", "2026-01-25"),
        ("Sunday, January 25th, 2026", "2026-01-25"),
        ("2026-01-25T13:00:00Z", "2026-01-25 13:00"),
        ("2026-01-25T03:00:00+08:00", "2026-01-24 19:00"),
        ("23MAR2024:22:35:42", "2024-03-23 22:35:42"),
        ("2024/03/23 10:35:42 PM GMT+8", "2024-03-23 14:35:42"),
        ("2024-03-23 10:35 UTC-03:30", "2024-03-23 14:05"),
        ("2024-03-23 10:35 EST", "2024-03-23 10:35"),
        ("2024/3/23 下午3:05:00", "2024-03-23 15:05"),
        ("2024. 3. 23. 오후 3:05", "2024-03-23 15:05"),
        ("14-Dez-2021", "2021-12-14"),
        ("14. März 2021", "2021-03-14"),
        ("1er août 2021", "2021-08-01"),
        ("14 de enero de 2021", "2021-01-14"),
        ("1969-12-31 23:00:00", "1969-12-31 23:00"),
    ],
)
def test_dates_and_their_parts(column, cell, moment):
    moment, found = datetime.fromisoformat(moment), learn({"x": column([cell])}).features
    assert found.pop("x") == [
        pytest.approx((moment - datetime(1970, 1, 1)) / timedelta(1), abs=1e-9)
    ]
    parts = [f"{moment:%Y}", f"{moment:%B}", f"{moment:%A}"] + [str(moment.hour)] * (
        moment.hour > 0
    )
    assert [value for (value,) in found.values()] == parts


def test_what_settles_day_and_month():
    unsure = {"x": ["01/02/2026"]}
    assert learn(unsure, date_order="dmy").features["x (month)"] == ["February"]
    assert learn(unsure | {"z": ["01/13/2026"]}).features["x (month)"] == ["January"]
    trained = learn({"x": ["13/01/2026"]}).schema
    assert reread(unsure, trained).features["x (month)"] == ["February"]


@pytest.mark.parametrize(("other", "order"), [("13/02/2026", None), ("01/01/2026", "dmy")])
def test_dates_in_both_orders_are_announced(other, order):
    found = learn({"x": ["01/02/2026", "02/14/2026", other]}, date_order=order)
    assert "others prove the opposite" in found.notices


@either_path
@pytest.mark.parametrize(
    ("trained", "cell", "other"),
    [
        ("25/01/2026", "01/11/2026", "12/25/2026"),
        ("1.5", "1.234", "2,5"),
        ("1.000,5", "1.234", "2.5"),
        ("1,5", "1.234", "1,234"),
    ],
)
def test_a_cell_from_python_does_not_depend_on_its_neighbours(column, trained, cell, other):
    schema = learn({"x": [trained]}).schema
    alone, beside = (reread({"x": column(cells)}, schema) for cells in ([cell], [other, cell]))
    assert beside.features["x"][1:] == alone.features["x"]
    assert "Some rows of 'x' were read as with" in beside.notices


@pytest.mark.parametrize(
    ("trained", "cells", "plain"),
    [
        ("25/01/2026", ["01/11/2026", "12/25/2026"], ["2026-01-11", "2026-12-25"]),
        ("1.5", ["1.234", "2,5"], ["1234", "2.5"]),
        ("1.5", ["1,234", "2,5"], ["1.2340", "2.5"]),
    ],
)
def test_a_file_proves_its_convention_with_a_notice(trained, cells, plain, saved):
    schema = learn({"x": [trained]}).schema
    found = reread(saved("x;z\n" + "".join(f"{cell};a\n" for cell in cells)), schema)
    assert found.features == reread({"x": plain}, schema).features
    assert "unlike those in training" in found.notices


def test_typographic_marks_make_no_new_category():
    found = learn({"x": ["St John's", "St John's", "St\u00a0John’s"]})
    assert found.features["x"] == ["St John's"] * 3
    assert "Read spellings of one value alike" in found.notices


def test_unseen_categories_are_counted_in_full():
    first, second = ParseDiagnostics(), ParseDiagnostics()
    first.add_unseen("x", {f"v{n}": 1 for n in range(2000)})
    second.add_unseen("x", {f"v{n}": 1 for n in range(1000, 3000)})
    with pytest.warns(PusuWarning, match=r"4,000 cells of 'x' .* and 2,997 more\)"):
        first.merge(second).report_prediction(learn({"x": ["a"]}).schema)


def test_na_and_none_are_categories():
    table = {"country": ["NA", "DE"], "garage": ["None", "Attached"]}
    assert learn(table).features == table
    beside_numbers = table | {"age": ["NA", "3"]}
    assert learn(beside_numbers).features["country"] == [None, "DE"]
    assert learn(beside_numbers, missing="").features["country"] == ["NA", "DE"]


def test_a_later_file_from_r_loses_only_the_na_that_training_never_met(saved):
    schema = learn({"age": [1.5, 2.5], "country": ["NA", "DE"], "plan": ["a", "b"]}).schema
    path = saved("age,country,plan\nNA,NA,NA\n3,DE,a\n")
    found = reread(path, schema)
    assert (found.features["country"], found.features["plan"]) == (["NA", "DE"], [None, "a"])
    assert "read as missing in 'plan' too" in found.notices
    assert reread(path, schema, missing="").features["plan"] == ["NA", "a"]


def test_case_is_kept_on_request_and_in_single_letters():
    table = {"x": ["Yes", "Yes", "yes ", "a", "A"]}
    assert learn(table).features["x"] == ["Yes", "Yes", "Yes", "a", "A"]
    assert learn(table, keep_case=True).features["x"] == ["Yes", "Yes", "yes", "a", "A"]


@pytest.mark.parametrize("cell", [1067, 1067.0, "1067", "1067.0"])
def test_a_postcode_gets_its_zeros_back(cell):
    schema = learn({"x": ["01067", "10115"] * 2}).schema
    assert reread({"x": [cell]}, schema).features["x"] == ["01067"]


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("n", list(range(50)), "ignore"),
        ("编号", ["1", "2", "3", "4"], "ignore"),
        ("id", [f"{n}.0" for n in range(8)], "ignore"),
        ("customerID", CHANCE.sample(range(10**6), 50), "ignore"),
        ("x", [f"{CHANCE.getrandbits(64):x}" for _ in range(50)], "ignore"),
        ("x", [None, ""], "ignore"),
        ("price", CHANCE.sample(range(10**6), 50), "number"),
        ("price index", CHANCE.sample(range(10**6), 50), "number"),
        ("weight", ["180", "190", "170", "165", "100", "150", "130"], "number"),
        ("x", [f"{n % 150:03}" for n in range(300)], "number"),
        ("doors", ["2", "3", "4", "5more"] * 10, "category"),
        ("version", ["1.2.10", "1.3.11"] * 5, "category"),
        ("job", ["Head of sales", "Clerk of works"] * 20, "category"),
        ("x", [f"the parcel came {n} days too late" for n in range(5)], "text"),
        ("x", [f"送餐很快味道也不错{n}" for n in range(30)], "text"),
    ],
)
def test_kinds(name, cells, kind):
    assert learn({name: cells}).kinds == {name: kind}


def test_a_given_kind_overrides_the_guess():
    table = {"id": [1, 2, 3], "y": ["a", "b", "a"]}
    assert learn(table, "y", {"ID": "category"}).features == {"id": ["1", "2", "3"]}
    for kinds, message in [
        ({"id": "word"}, "Kinds are"),
        ({"y": "text"}, "takes no kind"),
        ({"idd": "text"}, "Did you mean 'id'"),
    ]:
        with pytest.raises(DataError, match=message):
            learn(table, "y", kinds)


def test_one_notice_sums_up_a_prediction():
    schema = learn({"age": [1.5, 2.5], "plan": ["a", "b"], "city": ["x", "y"]}).schema
    table = as_table({"age": ["1"] * 29 + ["old"], "plan": ["c"] * 30, "city": [None] * 30})
    first, second = ParseDiagnostics(), ParseDiagnostics()
    read_batch(table[:10], schema, first)
    assert np.isnan(read_batch(table[10:], schema, second).number("age")[-1])
    second.add_unseen("plan", {"c": 30})
    summary = r"30 cells of 'plan' \('c'\).*'old', at row 30.*'city' \(100% of rows, against 0%\)"
    with pytest.warns(PusuWarning, match=summary) as caught:
        first.merge(second).report_prediction(schema)
    assert len(caught) == 1
