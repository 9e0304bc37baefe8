"""The decomposition and the reliability curve, against scikit-learn's isotonic regression."""

from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.isotonic import IsotonicRegression

from pusu.metrics import brier_decomposition, brier_score, reliability
from tests.metrics.forecasts import draw


def recalibrate(stated, happened, weights=None):
    return IsotonicRegression().fit(stated, happened, sample_weight=weights).predict


@pytest.mark.parametrize("decimals", [2, 12])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("classes", [2, 3])
def test_decomposition_agrees_with_isotonic_regression(classes, weighted, decimals):
    y, p, weights = draw(400, classes, weighted)
    p = p.round(decimals)
    recalibrated = base = 0
    for k in [1] if classes == 2 else range(classes):
        happened = 1.0 * (y == k)
        fitted = recalibrate(p[:, k], happened, weights)(p[:, k])
        recalibrated += np.average((fitted - happened) ** 2, weights=weights)
        base += np.average((np.average(happened, weights=weights) - happened) ** 2, weights=weights)
    score = brier_score(y, p, sample_weight=weights)
    found = brier_decomposition(y, p, sample_weight=weights)
    assert_allclose(astuple(found), [score, score - recalibrated, base - recalibrated, base])


@pytest.mark.parametrize("function", [brier_decomposition, reliability])
@pytest.mark.parametrize("classes", [2, 3])
def test_whole_weights_equal_repeated_rows(function, classes):
    y, p, _ = draw(60, classes)
    repeats = np.arange(60) % 4
    weighted = function(y, p, sample_weight=repeats)
    assert_allclose(astuple(weighted), astuple(function(y.repeat(repeats), p.repeat(repeats, 0))))


def test_the_scale_of_fractional_weights_has_no_bearing():
    y, p, _ = draw(2000, 2)
    tiny = reliability(y, p, sample_weight=np.full(2000, 1e-9))
    assert_allclose(astuple(tiny), astuple(reliability(y, p)), atol=1e-9)


def test_minus_zero_ties_with_zero():
    curve = reliability([0, 1, 1], [-0.0, 0.0, 1.0])
    assert curve.observed.tolist() == [0.5, 1]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "tolerance"), [(300, 1e-12), (50_000, 1e-3)])
def test_curve_is_the_isotonic_regression(rows, tolerance, weighted):
    y, p, weights = draw(rows, 2, weighted)
    curve = reliability(y, p, sample_weight=weights)
    assert len(curve.stated) <= 1000
    assert (np.diff(curve.stated) > 0).all()
    expected = recalibrate(p[:, 1], y, weights)(curve.stated)
    assert np.abs(curve.observed - expected).mean() < tolerance


def test_many_classes_share_a_curve_unless_one_is_named():
    y, p, _ = draw(100, 3)
    assert_array_equal(
        astuple(reliability(y, p)), astuple(reliability(np.eye(3)[y].ravel(), p.ravel()))
    )
    assert_array_equal(
        astuple(reliability(y, p, pos_label=1)), astuple(reliability(y == 1, p[:, 1]))
    )


@pytest.mark.parametrize("weighted", [False, True])
def test_band_holds_a_calibrated_curve_and_not_an_overconfident_one(weighted):
    def share_inside(seed, power):
        y, p, weights = draw(20_000, 2, weighted, seed)
        curve = reliability(y, p[:, 1] ** power / (p**power).sum(axis=1), sample_weight=weights)
        return np.mean((curve.low <= curve.observed) & (curve.observed <= curve.high))

    assert 0.85 < np.mean([share_inside(seed, 1) for seed in range(8)]) < 0.95
    assert share_inside(0, 2) < 0.2
