"""A trained model gives one value the same answer, however it is written."""

import gc
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pytest

import pusu
from pusu.core.parsing import values
from pusu.errors import quietly


def telling_apart(cells, classic=True, **options):
    """A model of a column `x` of two values, of which the first mostly means the class a."""
    x = pd.concat([pd.Series(cells)] * 50, ignore_index=True)
    y = ["a", "b"] * 45 + ["b", "a"] * 5
    return pusu.train(pd.DataFrame({"x": x, "y": y}), "y", classic=classic, **options)


@pytest.mark.parametrize("classic", [False, True])
@pytest.mark.parametrize(
    ("trained", "given"),
    [
        ([True, False], [1, 0]),
        ([True, False], ["1.0", "0"]),
        (pd.Categorical([1, 0]), [True, False]),
        (["St John's", "Van Nuys"], ["St John’s", "Van\u00a0Nuys"]),
        (["St John’s", "Van\u00a0Nuys"], ["St John's", "Van Nuys"]),
    ],
)
def test_another_spelling_is_the_same_category(trained, given, classic):
    model = telling_apart(trained, classic)
    expected = model.predict_proba({"x": trained})
    assert expected[0, 0] > 0.8 > 0.2 > expected[1, 0]
    np.testing.assert_allclose(model.predict_proba({"x": given}), expected)
    np.testing.assert_allclose([model.predict_one({"x": x})["a"] for x in given], expected[:, 0])


@pytest.mark.parametrize("kinds", [{}, {"x": "category"}])
@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize(
    "cells",
    [
        np.float32([0.1, 0.7]),
        pd.date_range("2026-01-05", periods=2, freq="31h", tz="Europe/Paris"),
        pd.period_range("2011-12", periods=2, freq="Q"),
    ],
    ids=["float32", "zoned", "period"],
)
def test_a_categorical_scores_alike_in_every_form(cells, declared, kinds, tmp_path):
    table = pd.DataFrame({"x": pd.Categorical(cells)})
    plain = pd.DataFrame({"x": cells})
    plain.to_parquet(path := tmp_path / "plain.parquet")  # Parquet drops the dictionary
    model = telling_apart(table["x"] if declared else cells, columns=kinds)
    expected = model.predict_proba(table)
    assert expected[0, 0] > expected[1, 0] + 0.5
    for form in (plain, path, pa.table(table), table.to_dict("records")):
        np.testing.assert_allclose(model.predict_proba(form), expected, rtol=1e-12)
    rows = [model.predict_one(row)["a"] for row in table.to_dict("records")]
    np.testing.assert_allclose(rows, expected[:, 0], rtol=1e-12)


def test_many_merchants_are_learned_from_a_table_beyond_the_sample():
    merchants = np.random.default_rng(0).permutation(1_000_000) // 5
    table = {"merchant": pa.array(merchants).cast(pa.string()), "y": merchants % 2}
    table["merchant"] = pa.compute.binary_join_element_wise("M", table["merchant"], "")
    model = pusu.train(table, "y", classic=True)
    assert model.predict({"merchant": ["M10", "M11", "M199999"]}).tolist() == [0, 1, 1]


def test_a_reason_shows_a_time_of_day_as_a_clock_does():
    reasons = telling_apart(["3:17:13 PM", "01:00"]).explain({"x": ["15:17:13"]}).reasons(1)
    assert reasons[0][0].value == "15:17:13"


def test_a_fit_parses_each_distinct_cell_once(monkeypatch):
    parsed, parse = [], values.parse_numeral
    monkeypatch.setattr(values, "parse_numeral", lambda text: parsed.append(text) or parse(text))
    cells = [f"${n * 7 % 50}.50" for n in range(200)]
    pusu.train({"x": cells, "y": [0, 1] * 100}, "y")
    assert sorted(parsed) == sorted(set(cells))


def test_ever_new_long_strings_leave_little_behind():
    table = {"c": ["a", "b"] * 20, "t": ["so good", "so bad"] * 20, "y": [0, 1] * 20}
    model = pusu.train(table, "y", columns={"t": "text"})
    model.predict_one({"c": "new", "t": "new"})
    tracemalloc.start()
    for at in range(100):
        with quietly():
            model.predict_one({"c": f"{at:X>5000}", "t": f"{at:q>5000}", f"{at:k>5000}": 1})
            model.predict_one({f"{at:k>5000}": 1})
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 100_000
