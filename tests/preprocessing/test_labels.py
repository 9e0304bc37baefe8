import numpy as np
import pandas as pd
import polars as pl
import pytest

from pusu.core.limits import MAX_CLASSES
from pusu.core.schema import Schema
from pusu.errors import DataError
from pusu.io import open_source
from pusu.preprocessing import as_labels, as_weights, check_labels, read_weights, settle_labels
from tests.io.reading import as_list, learn


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["1", "-1", "+1", "1.0", ""], [1, -1, 1, 1, None]),
        (["1", "2", "x"], ["1", "2", "x"]),
        (["01", "1"], ["01", "1"]),
        (["+", "-", "None", ">50K"], ["+", "-", "None", ">50K"]),
        (["0", "NA", "?", " "], [0, None, None, None]),
        (["No", "No", "NO ", "a", "A"], ["No", "No", "No", "a", "A"]),
        (["1.5", "2.5"] * 3, ["1.5", "2.5"] * 3),
    ],
)
def test_labels_of_a_text_file(cells, labels, saved):
    found = learn(saved("x,y\n" + "".join(f"5,{cell}\n" for cell in cells)), "y").labels
    assert [(label, type(label)) for label in found] == [(label, type(label)) for label in labels]


def test_a_stray_word_among_numeric_labels_is_announced(saved):
    path = saved("x,y\n5,-\n" + "5,0\n5,1\n" * 50)
    assert "but also '-' (1 row)" in learn(path, "y").notices
    assert learn(path, "y", missing="-").labels[:3] == [None, 0, 1]


def test_options_keep_labels_as_they_are(saved):
    path = saved("x,y\n5,NA\n5,Yes\n5,yes\n")
    assert learn(path, "y", missing="", keep_case=True).labels == ["NA", "Yes", "yes"]


def test_versions_stay_apart_on_request(saved):
    path = saved("x,y\n" + "5,1.1\n5,1.10\n" * 3)
    assert set(learn(path, "y").labels) == {"1.1"}
    assert set(learn(path, "y", keep_case=True).labels) == {"1.1", "1.10"}


def test_labels_of_a_frame_are_never_altered():
    labels = ["Yes", "yes ", "NA", "1"]
    assert learn({"x": [5] * 4, "y": labels}, "y").labels == labels


@pytest.mark.parametrize(
    ("raw", "known"), [("TRUE", True), ("1.0", 1), ("1", "1"), ("yes ", "Yes")]
)
def test_a_label_in_a_file_finds_its_known_class(raw, known):
    settled = settle_labels({raw: 1}, Schema(["x"]), from_text=True, known=[known])
    assert settled[raw] is known


@pytest.mark.parametrize(
    ("y", "labels", "kind", "name"),
    [
        (["b", "a "], ["b", "a "], "U", None),
        ([True, False], [True, False], "b", None),
        (np.array([[3], [1]], np.uint8), [3, 1], "u", None),
        (pd.Series([2.0, np.nan], name="y"), [2.0, None], "f", "y"),
        (pd.Series([2, None], dtype="Int64"), [2, None], "i", None),
        (pd.DataFrame({"y": pd.Categorical(["b"], ["a", "b"])}), ["b"], "O", "y"),
        (pl.Series("y", ["b", None]), ["b", None], "O", "y"),
    ],
)
def test_labels_passed_apart(y, labels, kind, name):
    coded, dtype, found = as_labels(y)
    assert (as_list(coded), dtype.kind, found) == (labels, kind, name)


@pytest.mark.parametrize(("y", "message"), [(None, "y is None"), (np.ones((2, 2)), "1d array")])
def test_labels_must_be_one_column(y, message):
    with pytest.raises(DataError, match=message):
        as_labels(y)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0.5, 1.0], "continuous"),
        ([np.inf], "infinity"),
        ([1, "a"], "mixes labels"),
        (range(MAX_CLASSES + 1), "10,001 classes, but the limit is 10,000"),
    ],
)
def test_what_are_no_classes_is_refused(labels, message):
    with pytest.raises(DataError, match=message):
        check_labels(labels, "y")


def test_weights_are_read_as_numbers_are(saved):
    table = next(open_source(saved("x;w\na;1,5\nb;1.000\nc;0\n")).tables())
    assert read_weights(table, "w").tolist() == [1.5, 1000, 0]


@pytest.mark.parametrize("cell", ["-1", "", "heavy", "inf"])
def test_a_bad_weight_has_its_line(cell, saved):
    table = next(open_source(saved(f"x,w\na,1\nb,{cell}\n")).tables())
    with pytest.raises(DataError, match=r"line 3: column 'w' holds .* 0 or more"):
        read_weights(table, "w")


def test_weights_passed_apart():
    assert as_weights(None, 2) is None
    assert as_weights(3, 2).tolist() == as_weights(pd.Series([3, 3]), 2).tolist() == [3, 3]
    for weights, message in [([1], "shape"), ([1, -1], "row 2"), (["a", "b"], "must hold numbers")]:
        with pytest.raises(DataError, match=message):
            as_weights(weights, 2)
