"""The inputs and outputs of an ONNX model."""

import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

import pusu
from pusu import PusuError, naive_bayes
from pusu.errors import quietly
from tests.export.engines import Onnx, run_onnx
from tests.export.models import telling_apart, train


def test_an_input_for_each_column_that_is_used():
    table = {"_0": [1.5, 2, 3, 5], "a b/客": list("pqqq"), "id": [1, 2, 3, 4], "y": list("aabb")}
    model = train(table, classic=True, columns={"id": "ignore"})
    inputs = {"_0": np.array([np.nan, 4, np.inf]), "a b/客": np.array(["", "q", "q"], object)}
    labels, found = run_onnx(model.to_onnx(), inputs)
    assert labels.tolist() == ["a", "b", ""]
    assert found[0].tolist() == [0.5, 0.5]
    assert np.isnan(found[2]).all()
    nothing = {name: values[:0] for name, values in inputs.items()}
    assert run_onnx(model.to_onnx(), nothing)[1].shape == (0, 2)


@pytest.mark.parametrize(
    ("classes", "refused"),
    [([0, 1], -1), ([-5, 7], -6), ([False, True], False), ([1.0, 2.0], None)],
)
def test_labels_keep_their_type(classes, refused):
    model = naive_bayes.GaussianNB().fit([[0], [1], [5], [6]], np.repeat(classes, 2)).model_
    labels, _ = run_onnx(model.to_onnx(), {"X": np.array([[0.0], [6], [np.inf]])})
    assert labels.dtype == np.array(classes).dtype
    np.testing.assert_array_equal(labels, [*classes, np.nan if refused is None else refused])


def test_spellings_and_markers():
    model = telling_apart(["Yes", "a", "A", "10", "true", "NA"], missing="NA", classic=False)
    cells = ["Yes", "YES", "yes", "a", "A", "10.0", "True", "NA", "new", None]
    Onnx().check(model, pl.DataFrame({"x": cells}))
    Onnx().check(telling_apart(["00501", "90210"]), pl.DataFrame({"x": ["501", "00501", "5"]}))
    model = train(
        {"x": [0.0, 1, -999, 2, 3.5, 6], "y": list("aaabbb")}, classic=True, missing="-999"
    )
    Onnx().check(model, pl.DataFrame({"x": [-999.0, -998.0]}))


@pytest.mark.parametrize("categories", [[0.1, 2, -3], ["p", "q", "r"]])
def test_an_array_with_categories(categories):
    rows = np.array([[at % 7 + 0.5, categories[at % 5 % 3]] for at in range(30)], object)
    rows[0] = None
    with quietly():
        model = pusu.ClassicNB(columns={"x1": "category"}).fit(rows, np.arange(30) % 4 == 0).model_
        expected = model.predict_proba(rows)
    given = rows.astype(str).astype(object) if "p" in categories else rows.astype(float)
    given[0] = "" if "p" in categories else np.nan
    np.testing.assert_allclose(run_onnx(model.to_onnx(), {"X": given})[1], expected)


def test_the_calendar(runtime):
    years = 1, 1600, 1899, 1900, 1969, 2000, 2023, 2024, 2100
    firsts = [datetime(year, month, 1) for year in years for month in range(1, 13)][1:]
    moments = [*firsts, *(first - timedelta(minutes=1) for first in firsts)]
    y = np.random.default_rng(0).integers(0, 2, len(moments))
    frame = pl.DataFrame({"x": [*moments, None], "y": [*y, 0]})
    model = train(frame, classic=True)
    assert {"x (month)", "x (weekday)"} <= {p for term in model._fitted.terms for p in term.parts}
    runtime.check(model, frame)


@pytest.mark.parametrize(
    ("name", "kind", "reason"),
    [
        ("x", "text", "words of 'x'"),
        ("x", "tags", "tags of 'x'"),
        ("x", "ignore", "uses no column"),
        ("label", "category", "'label' has the name of an output"),
    ],
)
def test_refusals(name, kind, reason):
    model = train({name: ["win cash", "see you"], "y": [1, 0]}, columns={name: kind})
    with pytest.raises(PusuError, match=f"cannot be exported to ONNX: .*{reason}"):
        model.to_onnx()


def test_without_the_package():
    code = "import sys; sys.modules['onnx'] = None; import pusu.export.onnx"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=False)
    assert "PusuError: ONNX needs the extra onnx" in done.stderr


def test_strings_among_the_numbers_of_an_array():
    rows = np.array([[at % 7 + 0.5, "pqr"[at % 5 % 3]] for at in range(30)], object)
    with quietly():
        model = pusu.ClassicNB().fit(rows, np.arange(30) % 4 == 0).model_
    readable = [" 2.5 ", "1e0", "NA", "", "?", "word", "TRUE"]
    unreadable = ["12%", "1,200", "$3", "2021-04-05", "1e999", "inf", "3 kg"]
    given = np.array([[cell, "p"] for cell in readable + unreadable], object)
    probabilities = run_onnx(model.to_onnx(), {"X": given})[1]
    with quietly():
        expected = model.predict_proba(given[: len(readable)])
    np.testing.assert_allclose(probabilities[: len(readable)], expected)
    assert np.isnan(probabilities[len(readable) :]).all()


def test_a_model_of_one_text_is_not_told_to_ignore_it():
    table = {"x": ["win cash", "see you"], "size": [1.0, 2.0], "y": [1, 0]}
    with pytest.raises(PusuError, match="Train it with --column x=ignore"):
        train(table, columns={"x": "text", "size": "number"}).to_onnx()
    with pytest.raises(PusuError, match=r"into words\. Predict from Python\.$"):
        train(table, columns={"x": "text", "size": "ignore"}).to_onnx()
