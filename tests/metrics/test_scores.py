"""The public scores against scikit-learn, and on every form of input."""

import datetime
import doctest
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import metrics as oracle

from pusu.errors import DataError
from pusu.metrics import brier_score, brier_skill, curves, decomposition, log_loss, scores
from tests.metrics.forecasts import draw


@pytest.mark.parametrize("module", [scores, decomposition, curves])
def test_examples_in_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted
    assert not failed


def test_importing_loads_no_heavy_library():
    code = "import sys, pusu.metrics.evaluation; print(*sys.modules)"
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    loaded = subprocess.check_output([sys.executable, "-c", code], env=os.environ | paths)
    assert not {b"scipy", b"sklearn", b"pandas", b"polars"} & set(loaded.split())


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 5])
def test_scores_agree_with_scikit_learn(classes, weighted):
    y, p, weights = draw(500, classes, weighted)
    outcomes = np.eye(classes)[y]
    events = [1] if classes == 2 else range(classes)
    base = np.broadcast_to(np.average(outcomes, axis=0, weights=weights), p.shape)
    brier, base_brier = (
        sum(oracle.brier_score_loss(y == k, stated[:, k], sample_weight=weights) for k in events)
        for stated in (p, base)
    )
    assert brier_score(y, p, sample_weight=weights) == pytest.approx(brier)
    assert brier_skill(y, p, sample_weight=weights) == pytest.approx(1 - brier / base_brier)
    expected = oracle.log_loss(y, p, sample_weight=weights)
    assert log_loss(y, p, sample_weight=weights) == pytest.approx(expected)


def test_a_sure_mistake_has_a_finite_log_loss():
    assert log_loss([0, 1], [1.0, 1.0]) == pytest.approx(oracle.log_loss([0, 1], [1.0, 1.0]))


def test_labels_give_the_order_of_the_columns():
    order = ["lo", "mid", "hi"]
    assert brier_score(order, np.eye(3), labels=order) == 0
    assert log_loss(order, np.eye(3), labels=np.array(order)) == 0
    assert brier_score(order, np.eye(3)) == 2


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_named_for_the_labels_is_matched_by_name(frame):
    assert brier_score(["yes", "no"], frame({"yes": [1.0, 0.0], "no": [0.0, 1.0]})) == 0


@pytest.mark.parametrize(
    ("y", "options", "expected"),
    [
        ([1, 1], {}, 0.04),
        ([True, True], {}, 0.04),
        ([0, 0], {}, 0.64),
        ([-1, -1], {}, 0.64),
        (["a", "a"], {"pos_label": "a"}, 0.04),
        (["a", "a"], {"pos_label": "b"}, 0.64),
        (["a", "a"], {"labels": ["b", "a"]}, 0.04),
    ],
)
def test_outcomes_that_are_all_alike(y, options, expected):
    assert brier_score(y, [0.8, 0.8], **options) == pytest.approx(expected)


def test_a_model_of_one_class_is_perfect_but_has_no_skill():
    assert brier_score(["a", "a"], [[1.0], [1.0]]) == 0
    with pytest.raises(DataError, match="one class"):
        brier_skill(["a", "a"], [[1.0], [1.0]])


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize(
    "pair",
    [
        ("no", "yes"),
        (False, True),
        (0.5, 1.5),
        (2**60, 2**60 + 1),
        (datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)),
    ],
)
def test_labels_of_any_type_in_any_container(container, pair):
    y = container([pair[1], pair[0], pair[1]])
    assert brier_score(y, container([0.9, 0.2, 0.6])) == pytest.approx(0.07)


def test_one_column_is_the_probability_of_pos_label():
    y, p, _ = draw(50, 2)
    expected = pytest.approx(brier_score(y, p))
    assert brier_score(y, p[:, 1]) == expected
    assert brier_score(y[:, None], p[:, 1:]) == expected
    assert brier_score(y, p[:, 0], pos_label=0) == expected
    assert brier_score(y, p, pos_label=0) == expected


@pytest.mark.parametrize(
    ("y", "p", "options", "message"),
    [
        ([0, 1], [0.5, np.nan], {}, r"p\[1\] is nan"),
        ([0, 1], [[0.5, 0.5], [-0.1, 1.1]], {}, r"p\[1, 0\] is -0.1"),
        ([0, 1], [1.5, 0.5], {}, "from 0 to 1"),
        ([0, 1], ["a", "b"], {}, "numbers"),
        ([0, 1], [0.5], {}, "2 labels"),
        ([0, 1], [[0.5, 0.5], [0.5, 0.1]], {}, r"p\[1\] adds up to 0.6"),
        ([0, 1, 2], [0.5] * 3, {}, "a column for each class"),
        ([0, 1], np.eye(3)[:2], {}, "name them all in labels"),
        ([], [], {}, "empty"),
        (3, [0.5], {}, "one label for each row"),
        (np.eye(2), np.eye(2), {}, "one label for each row"),
        (["a", None], [0.5, 0.5], {}, r"y\[1\] is missing"),
        (np.array([np.nan, 1]), [0.5, 0.5], {}, r"y\[0\] is missing"),
        (pd.Series([True, None], dtype="boolean"), [0.5, 0.5], {}, r"y\[1\] is missing"),
        (["a", "a"], [0.5, 0.5], {}, "only 'a'"),
        (["a", 1], [0.5, 0.5], {}, "cannot be sorted"),
        (["a", "c"], [0.5, 0.5], {"labels": ["a", "b"]}, "'c'"),
        (["a", "a"], [0.5, 0.5], {"labels": ["a", "a"]}, "twice"),
        (["a", "b"], [0.5, 0.5], {"pos_label": "c"}, "pos_label is 'c'"),
        ([0, 1], [0.5, 0.5], {"sample_weight": [1, -1]}, r"sample_weight\[1\]"),
        ([0, 1], [0.5, 0.5], {"sample_weight": [np.nan, 1]}, r"sample_weight\[0\]"),
        ([0, 1], [0.5, 0.5], {"sample_weight": [0, 0]}, "zero"),
        ([0, 1], [0.5, 0.5], {"sample_weight": [1]}, "shape"),
    ],
)
def test_unusable_input_is_refused_by_name(y, p, options, message):
    with pytest.raises(DataError, match=message):
        brier_score(y, p, **options)
