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
from pusu.metrics import evaluation
from pusu.metrics.evaluation import Evaluator
from tests.metrics.forecasts import draw


def score(y, p, weights=None, costs=None, batch=97):
    card = Evaluator(range(p.shape[1]), costs)
    for start in range(0, len(y), batch):
        rows = slice(start, start + batch)
        card.add(y[rows], p[rows], None if weights is None else weights[rows])
    return card.result()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 4])
def test_batches_give_the_figures_of_the_whole(classes, weighted):
    y, p, weights = draw(600, classes, weighted)
    p = p.round(2)
    p /= p.sum(axis=1, keepdims=True)
    found, options = score(y, p, weights), {"sample_weight": weights}
    base = np.tile(np.average(np.eye(classes)[y], axis=0, weights=weights), (600, 1))
    auc = oracle.roc_auc_score(y, p[:, 1] if classes == 2 else p, multi_class="ovr", **options)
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
    assert_allclose(found.confusion, oracle.confusion_matrix(y, p.argmax(axis=1), **options))
    whole = metrics.brier_decomposition(y, p, **options)
    assert_allclose(astuple(found.decomposition), astuple(whole))
    assert_allclose(astuple(found.reliability()), astuple(metrics.reliability(y, p, **options)))
    assert (found.rows, found.sampled) == (600, False)


def test_interval_is_the_normal_one_and_follows_the_weights():
    y, p, _ = draw(300, 2)
    errors = (p[:, 1] - y) ** 2
    expected = stats.norm.interval(0.95, errors.mean(), stats.sem(errors))
    assert_allclose(score(y, p).brier_interval, expected)
    assert_allclose(score(y, p, np.full(300, 1e-9)).brier_interval, expected)
    tripled = score(y.repeat(3), p.repeat(3, axis=0))
    assert_allclose(score(y, p, np.full(300, 3.0)).brier_interval, tripled.brier_interval)
    assert score(y[:1], p[:1]).brier_interval == (0, 1)


def test_costs_decide_the_confusion_matrix():
    stated = np.array([0.1, 0.3, 0.3, 0.1])
    found = score(np.array([0, 0, 1, 1]), np.c_[1 - stated, stated], costs=np.array([1.0, 3.0]))
    assert found.confusion.tolist() == [[1, 1], [1, 1]]
    figures = found.threshold, found.cost, found.expected_cost, found.base_cost
    assert figures == pytest.approx((0.25, 1, 0.5, 0.5))


def test_a_long_stream_is_sampled_alike_in_any_batches(monkeypatch):
    y, p, weights = draw(20_000, 2, weighted=True)
    whole = score(y, p, weights, batch=20_000)
    monkeypatch.setattr(evaluation, "SAMPLE_CELLS", 8000)
    found = score(y, p, weights, batch=333)
    assert found.sampled
    assert len(found.codes) == len(found.weights) == 4000
    assert_array_equal(found.probabilities, score(y, p, weights, batch=7000).probabilities)
    assert found.brier == pytest.approx(whole.brier)
    assert found.auc == pytest.approx(whole.auc, abs=0.02)
    assert_allclose(astuple(found.decomposition), astuple(whole.decomposition), atol=0.005)
    parts = found.decomposition
    assert parts.miscalibration - parts.discrimination + parts.uncertainty == pytest.approx(
        found.brier
    )


def test_memory_is_bounded_with_many_classes(monkeypatch):
    monkeypatch.setattr(evaluation, "SAMPLE_CELLS", 100_000)
    y, p, _ = draw(200, 500)
    card = Evaluator(range(500))
    tracemalloc.start()
    for _ in range(100):
        card.add(y, p)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10 * p.nbytes
    assert card.result().brier == pytest.approx(metrics.brier_score(y, p, labels=range(500)))


def test_one_class():
    found = score(np.zeros(5, np.int32), np.ones((5, 1)))
    assert (found.brier, found.log_loss, found.accuracy) == (0, 0, 1)
    assert found.auc is found.skill is found.threshold is None
    assert found.reliability().observed.tolist() == [1]


def test_json_is_plain_and_finite():
    card = Evaluator([np.int64(3), datetime.date(2020, 1, 2), np.inf], np.array([1.0, 2, 3]))
    card.add(np.array([0, -1, 1]), np.eye(3)[::-1], np.array([1.0, 1, 0]))
    card.unlabelled += 1
    card.unknown[np.int64(9)] += np.int64(2)
    figures = card.result().as_json()
    assert json.loads(json.dumps(figures, allow_nan=False)) == figures
    assert figures["classes"] == [3, "2020-01-02", "inf"]
    assert (figures["rows"], figures["unlabelled"], figures["unknown"]) == (1, 1, {"9": 2})


def test_an_empty_scorecard_says_why():
    card = Evaluator(["no", "yes"])
    card.add(np.zeros(0, np.int32), np.zeros((0, 2)))
    with pytest.raises(DataError, match="none has both a label"):
        card.result()
    card.unknown["Y"] += 1
    with pytest.raises(DataError, match=r"'Y'.*'no', 'yes'"):
        card.result()
