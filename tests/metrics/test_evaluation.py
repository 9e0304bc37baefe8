import datetime
import json
import tracemalloc
from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics as oracle

from pusu import metrics
from pusu.errors import DataError
from pusu.evaluation.figures import figures_of
from pusu.metrics import evaluation
from pusu.metrics.decomposition import decomposition_of
from pusu.metrics.evaluation import Evaluator, Pricing
from tests.metrics.forecasts import draw


def score(y, p, weights=None, batch=97):
    evaluator = Evaluator(range(p.shape[1]))
    for start in range(0, len(y), batch):
        rows = slice(start, start + batch)
        evaluator.add(y[rows], p[rows], None if weights is None else weights[rows])
    return evaluator.result()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
def test_batches_give_the_figures_of_the_whole(classes, weighted):
    y, p, weights = draw(600, classes, weighted)
    p = p.round(2)
    p /= p.sum(axis=1, keepdims=True)
    found, options = score(y, p, weights), {"sample_weight": weights}
    base = np.tile(np.average(np.eye(classes)[y], axis=0, weights=weights), (600, 1))
    auc = oracle.roc_auc_score(
        y, p[:, 1] if classes == 2 else p, multi_class="ovr", average="weighted", **options
    )
    expected = {
        "brier": metrics.brier_score(y, p, **options),
        "skill": metrics.brier_skill(y, p, **options),
        "log_loss": oracle.log_loss(y, p, **options),
        "accuracy": oracle.accuracy_score(y, p.argmax(axis=1), **options),
        "auc": auc,
        "base_brier": metrics.brier_score(y, base, **options),
        "base_log_loss": oracle.log_loss(y, base, **options),
        "base_accuracy": base.max(),
    }
    assert {name: getattr(found, name) for name in expected} == pytest.approx(expected)
    assert_allclose(
        found.confusion_matrix(), oracle.confusion_matrix(y, p.argmax(axis=1), **options)
    )
    whole = metrics.brier_decomposition(y, p, **options)
    assert_allclose(astuple(decomposition_of(found)), astuple(whole))
    each = [oracle.brier_score_loss(y == k, p[:, k], **options) for k in range(classes)]
    assert_allclose(found.class_briers, each)
    assert (found.rows, found.sampled_rows) == (600, 600)


def test_interval_is_students_and_follows_the_weights():
    y, p, _ = draw(300, 2)
    errors = (p[:, 1] - y) ** 2
    expected = stats.t.interval(0.95, 299, errors.mean(), stats.sem(errors))
    assert_allclose(score(y, p).brier_interval, expected)
    assert_allclose(score(y, p, np.full(300, 1e-9)).brier_interval, expected)
    tripled = score(y.repeat(3), p.repeat(3, axis=0))
    assert_allclose(score(y, p, np.full(300, 3.0)).brier_interval, tripled.brier_interval)
    assert score(y[:1], p[:1]).brier_interval == (0, 1)


def test_costs_decide_the_confusion_matrix():
    stated = np.array([0.1, 0.3, 0.3, 0.1])
    evaluator = Evaluator([0, 1], pricing=Pricing((1.0, 3.0)))
    evaluator.add(np.array([0, 0, 1, 1]), np.c_[1 - stated, stated], costs=np.tile([1, 3], (4, 1)))
    found = evaluator.result()
    assert found.confusion_matrix().tolist() == [[1, 1], [1, 1]]
    figures = [
        figures_of(found)[key] for key in ("threshold", "cost", "expected_cost", "base_cost")
    ]
    assert figures == pytest.approx((0.25, 1, 0.5, 0.5))


def test_a_long_stream_is_sampled_alike_in_any_batches(monkeypatch):
    y, p, weights = draw(20_000, 2, weighted=True)
    whole = score(y, p, weights, batch=20_000)
    monkeypatch.setattr(evaluation, "SAMPLE_CELLS", 8000)
    found = score(y, p, weights, batch=333)
    assert found.sampled_rows == 4000
    assert_array_equal(found.forecasts, score(y, p, weights, batch=7000).forecasts)
    assert found.brier_margin == pytest.approx(whole.brier_margin, rel=0.1)
    assert found.brier == pytest.approx(whole.brier)
    assert found.auc == pytest.approx(whole.auc, abs=0.02)
    assert_allclose(astuple(decomposition_of(found)), astuple(decomposition_of(whole)), atol=0.005)
    parts = decomposition_of(found)
    assert parts.miscalibration - parts.discrimination + parts.uncertainty == pytest.approx(
        found.brier
    )


def test_memory_is_bounded_with_many_classes(monkeypatch):
    monkeypatch.setattr(evaluation, "SAMPLE_CELLS", 100_000)
    y, p, _ = draw(200, 500)
    evaluator = Evaluator(range(500))
    tracemalloc.start()
    for _ in range(100):
        evaluator.add(y, p)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * p.nbytes
    assert evaluator.result().brier == pytest.approx(metrics.brier_score(y, p, labels=range(500)))


def test_one_class():
    found = score(np.zeros(5, np.int32), np.ones((5, 1)))
    assert (found.brier, found.log_loss, found.accuracy) == (0, 0, 1)
    assert found.auc is found.skill is found.calibrated is None


def test_json_is_plain_and_finite():
    evaluator = Evaluator([np.int64(3), datetime.date(2020, 1, 2), np.inf])
    evaluator.add(np.array([0, -1, 1]), np.eye(3)[::-1], np.array([1.0, 1, 0]))
    evaluator.unlabelled += 1
    evaluator.unknown[np.int64(9)] += np.int64(2)
    figures = figures_of(evaluator.result())
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures
    assert figures["classes"] == [3, "2020-01-02", "inf"]
    assert (figures["rows"], figures["unlabelled"], figures["unknown"]) == (1, 1, {"9": 2})


def test_an_empty_evaluator_says_why():
    evaluator = Evaluator(["no", "yes"])
    evaluator.add(np.zeros(0, np.int32), np.zeros((0, 2)))
    with pytest.raises(DataError, match="none has both a label"):
        evaluator.result()
    evaluator.unknown["Y"] += 1
    with pytest.raises(DataError, match=r"'Y'.*'no', 'yes'"):
        evaluator.result()


def test_one_stray_label_leaves_the_auc_as_it_was():
    y, p, _ = draw(600, 2)
    expected = score(y, p).auc
    y[0] = 2
    assert score(y, np.c_[p, np.zeros(600)]).auc == pytest.approx(expected, abs=0.01)


def test_thousands_of_classes_need_no_square_matrix():
    y, p, _ = draw(20, 4000)
    tracemalloc.start()
    evaluator = Evaluator(range(4000))
    evaluator.add(y, p)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4000 * 4000
    assert figures_of(evaluator.result())["confusion"] is None


def test_copies_in_a_group_count_as_one_row():
    y, p, _ = draw(300, 2)
    evaluator = Evaluator(range(2))
    evaluator.add(
        y.repeat(10), p.repeat(10, axis=0), groups=np.arange(10, 3010, dtype=np.uint64) // 10
    )
    found, once = evaluator.result(), score(y, p)
    for name in ("brier_margin", "skill_margin", "auc_interval", "calibration_slope_interval"):
        assert getattr(found, name) == pytest.approx(getattr(once, name), rel=0.02)
