"""A trained model gives one value the same answer, however it is written."""

import gc
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute
import pytest

import pusu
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
        (["good", "A(1)"], ["ｇｏｏｄ", "A（１）"]),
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


@pytest.mark.parametrize("widths", [(np.float32, np.float64), (np.float64, np.float32)])
@pytest.mark.parametrize("options", [{}, {"special": {"x": [-99.9]}}, {"missing": "-99.9"}])
def test_a_code_is_the_same_in_floats_of_either_width(widths, options):
    x = np.r_[np.linspace(20, 80, 540).round(1), [-99.9] * 60]
    trained, given = ({"x": x.astype(width), "y": (x > 50) | (x < 0)} for width in widths)
    with quietly():
        model = pusu.train(trained, "y", **options)
        coded, lowest = model.predict_proba({"x": given["x"][[-1, 0]]})[:, 1]
        assert coded > 0.7 > 0.2 > lowest
        assert model.predict_one({"x": float(given["x"][-1])})[True] == pytest.approx(coded)


def test_models_of_two_units_are_not_merged():
    minutes, hours, bare = (
        pusu.train(
            {"x": [f"{n % 20}{unit}" for n in range(40)], "y": [0, 1] * 20}, "y", classic=True
        )
        for unit in (" min", " h", "")
    )
    merged = pusu.merge(bare, minutes)
    assert merged.predict_one({"x": "19 min"}) == merged.predict_one({"x": 19})
    with pytest.raises(pusu.PusuError, match="is in 'min' in one and 'h' in another"):
        pusu.merge(minutes, hours)


def test_a_label_in_full_width_letters_is_the_same_class(saved):
    with pytest.warns(pusu.PusuWarning, match="'ｇｏｏｄ' as 'good'"):
        model = pusu.train(
            saved("x,y\n" + "1,good\n2,bad\n" * 9 + "1,ｇｏｏｄ\n"), "y", classic=True
        )
    assert model.classes == ["bad", "good"]


def test_what_the_sample_accepts_does_not_fail_in_the_second_pass(saved):
    """Rows without a label are in no sample."""
    path = saved("x,y\n" + "1.5,a\n2.5,b\n" * 21_000 + "ask,\n" * 3000)
    with pytest.warns(pusu.PusuWarning, match="3,000 (cells of 'x'|rows with no label)"):
        assert pusu.train(path, "y", classic=True).columns == {"x": "number"}


def test_ever_new_long_strings_leave_little_behind():
    table = {"c": ["a", "b"] * 20, "t": ["so good", "so bad"] * 20, "y": [0, 1] * 20}
    model = pusu.train(table, "y", columns={"t": "text"})
    with quietly():
        model.predict_one({"c": "new", "t": "new"})
    tracemalloc.start()
    for at in range(100):
        word = "q" * (5000 + at)  # new, but not its short pieces, which a bounded cache may keep
        with quietly():
            model.predict_one({"c": f"{at:X>5000}", "t": word, f"{at:k>5000}": 1})
            model.predict_one({f"{at:k>5000}": 1})
    gc.collect()
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 100_000
