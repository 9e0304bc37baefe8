"""The variance of a class in which a number does not vary."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits
from sklearn.naive_bayes import GaussianNB

import pusu
from pusu import ClassicNB
from pusu.training import Trained

X, Y = load_digits(return_X_y=True)
FLAGS, LABELS = np.array([[0.0]] * 14 + [[1.0]] * 5), ["a"] * 9 + ["b"] * 10


def variances(model):
    return [fit["sd"] ** 2 for fit in model.likelihood("x0").values()]


def test_digits_are_read_at_least_as_well_as_by_scikit_learn():
    ours, theirs = (
        make().fit(X[::2], Y[::2]).score(X[1::2], Y[1::2]) for make in (ClassicNB, GaussianNB)
    )
    assert ours > theirs


@pytest.mark.parametrize("distribution", ["gaussian", "kernel"])
def test_a_pixel_that_is_hardly_ever_set_matters_little(distribution):
    rare = np.flatnonzero(np.count_nonzero(X, axis=0) <= 4)
    clf = ClassicNB({f"x{at}": distribution for at in rare}).fit(X, Y)
    assert clf.feature_importances_[rare].max() < np.median(clf.feature_importances_)


@pytest.mark.parametrize("scale", [1, 1e-6, -255])
@pytest.mark.parametrize(("alpha", "expected"), [(1, 1 / 10), ([0.5], 1 / 19), (100, 1 / 4)])
def test_it_is_as_if_alpha_more_rows_had_strayed(scale, alpha, expected):
    model = ClassicNB(alpha=alpha).fit(3 + scale * FLAGS, LABELS).model_
    assert_allclose(variances(model), np.array([expected, 1 / 4]) * scale**2)


def test_with_no_smoothing_it_is_next_to_nothing():
    model = ClassicNB(alpha=0).fit(FLAGS, LABELS).model_
    assert_allclose(variances(model), [1e-9 * FLAGS.var(), 1 / 4])


def test_classes_that_are_each_constant_are_told_apart():
    values = np.repeat([0, 1, 2], 50)
    found = ClassicNB().fit(values[:, None], values).predict_proba([[0], [1], [2]])
    assert np.diag(found).min() > 0.75


def test_a_model_of_format_1_keeps_its_floor_and_still_merges():
    new = ClassicNB().fit(FLAGS, LABELS).model_
    (family,) = new._fitted.families
    old = pusu.Model(Trained(new._fitted.estimated(families=(replace(family, alpha=0.0),))))
    assert_allclose(variances(pusu.merge(old, new)), [1e-9 * FLAGS.var(), 1 / 4])
